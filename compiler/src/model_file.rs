//! What a model file declares, which the command needs before it can settle the options.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::error::Cause;
use crate::graph::Bytes;
use crate::import::tflite;
use crate::{Error, Model, Options};

/// A file that has been read once, since it may be a pipe.
pub struct ModelFile {
    path: Option<PathBuf>,
    bytes: Bytes,
}

/// The functions of a model.
pub struct Signatures {
    /// In the file's order.
    pub names: Vec<String>,
    /// The one that runs if none is chosen.
    pub default: Option<String>,
}

/// An input as the file has it. It prints its shape, as `[?, ?, 3]`.
pub struct DeclaredInput {
    /// As [`TensorInfo::name`](crate::TensorInfo::name).
    pub name: String,
    /// An open batch has its length from the options. Any other open axis has what the file stores.
    pub shape: Vec<usize>,
    /// In ascending order.
    pub open_axes: Vec<usize>,
    /// Whether the first axis is open, and is a batch.
    pub has_open_batch: bool,
}

impl ModelFile {
    /// Fails if it cannot be read, or is some other kind of file.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = tflite::file::read(path).map_err(Error::from).and_then(Self::from_bytes);
        Ok(Self { path: Some(path.to_owned()), ..file.map_err(|error| error.in_file(path))? })
    }

    /// As [`open`](Self::open), from the file's bytes.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        tflite::file::check(&bytes, bytes.len() as u64)?;
        Ok(Self { path: None, bytes: bytes.into() })
    }

    /// None, for an older file.
    pub fn signatures(&self) -> Result<Signatures, Error> {
        self.located(tflite::signatures(&self.bytes))
    }

    /// Those of the signature that `options` choose, in the order of [`Model::inputs`].
    pub fn inputs(&self, options: &Options) -> Result<Vec<DeclaredInput>, Error> {
        self.located(tflite::declared_inputs(&self.bytes, options))
    }

    /// As [`Model::load_with`].
    pub fn load(&self, options: &Options) -> Result<Model, Error> {
        Ok(Model::new(self.located(tflite::import(&self.bytes, options))?, options))
    }

    fn located<T>(&self, outcome: Result<T, Cause>) -> Result<T, Error> {
        outcome.map_err(|cause| self.path.iter().fold(cause.into(), |error: Error, path| error.in_file(path)))
    }
}

impl DeclaredInput {
    /// The open axes but for a batch, which has a default.
    pub fn free_axes(&self) -> &[usize] {
        &self.open_axes[usize::from(self.has_open_batch)..]
    }

    /// Whether a free axis has no length. The converter stores 1 for those, but a file may hold a real one.
    pub fn needs_shape(&self) -> bool {
        self.free_axes().iter().any(|&axis| self.shape[axis] <= 1)
    }

    pub(crate) fn allows(&self, shape: &[usize]) -> bool {
        shape.len() == self.shape.len()
            && (0..shape.len()).all(|axis| shape[axis] == self.shape[axis] || self.is_open(axis))
    }

    fn is_open(&self, axis: usize) -> bool {
        self.open_axes.binary_search(&axis).is_ok()
    }
}

impl fmt::Display for DeclaredInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let length = |(axis, length): (usize, &usize)| {
            if self.is_open(axis) { "?".into() } else { length.to_string() }
        };
        write!(f, "[{}]", self.shape.iter().enumerate().map(length).collect::<Vec<_>>().join(", "))
    }
}
