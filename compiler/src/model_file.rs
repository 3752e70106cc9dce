//! What a model file declares, which the command needs before it can settle the options.

use std::path::{Path, PathBuf};

use crate::build::{DeclaredInput, Signatures};
use crate::error::Cause;
use crate::graph::Bytes;
use crate::import::file::{self, Format};
#[cfg(feature = "onnx")]
use crate::import::onnx;
use crate::import::tflite;
use crate::{Error, Model, Options};

/// A file that has been read once, since it may be a pipe.
pub struct ModelFile {
    path: Option<PathBuf>,
    format: Format,
    bytes: Bytes,
}

impl ModelFile {
    /// Fails if it cannot be read, or is some other kind of file.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = file::read(path).map_err(Error::from).and_then(Self::from_bytes);
        Ok(Self { path: Some(path.to_owned()), ..file.map_err(|error| error.in_file(path))? })
    }

    /// As [`open`](Self::open), from the file's bytes.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        let format = file::check(&bytes, bytes.len() as u64)?;
        Ok(Self { path: None, format, bytes: bytes.into() })
    }

    /// Whether it takes the `onnx` feature to read.
    pub fn is_onnx(&self) -> bool {
        !matches!(self.format, Format::Tflite)
    }

    /// None, for ONNX or an older TFLite file.
    pub fn signatures(&self) -> Result<Signatures, Error> {
        match self.format {
            Format::Tflite => self.located(tflite::signatures(&self.bytes)),
            #[cfg(feature = "onnx")]
            Format::Onnx => Ok(Signatures { names: Vec::new(), default: None }),
        }
    }

    /// Those of the signature that `options` choose, in the order of [`Model::inputs`].
    pub fn inputs(&self, options: &Options) -> Result<Vec<DeclaredInput>, Error> {
        self.located(match self.format {
            Format::Tflite => tflite::declared_inputs(&self.bytes, options),
            #[cfg(feature = "onnx")]
            Format::Onnx => onnx::declared_inputs(&self.bytes, self.path.as_deref(), options),
        })
    }

    /// As [`Model::load_with`].
    pub fn load(&self, options: &Options) -> Result<Model, Error> {
        let graph = self.located(match self.format {
            Format::Tflite => tflite::import(&self.bytes, options),
            #[cfg(feature = "onnx")]
            Format::Onnx => onnx::import(&self.bytes, self.path.as_deref(), options),
        })?;
        let external = graph
            .external_files
            .iter()
            .filter_map(|file| self.path.as_ref()?.with_file_name(file).metadata().ok());
        let file_bytes = self.bytes.len() + external.map(|file| file.len() as usize).sum::<usize>();
        let mut model = self.located(Model::new(graph, options, file_bytes))?;
        model.graph.let_go_of(&self.bytes);
        Ok(model)
    }

    fn located<T>(&self, outcome: Result<T, Cause>) -> Result<T, Error> {
        outcome.map_err(|cause| self.path.iter().fold(cause.into(), |error: Error, path| error.in_file(path)))
    }
}
