//! A model that has been read and understood.

use std::collections::BTreeMap;
use std::path::Path;

use crate::graph::Graph;
use crate::plan::Budgets;
use crate::{Error, TensorInfo, passes, tflite};

/// A model whose every operator can run, with all its shapes inferred.
#[derive(Debug)]
pub struct Model {
    pub(crate) graph: Graph,
    pub(crate) budgets: Budgets,
    pub(crate) reuse_inputs: bool,
}

/// What a model file leaves open, and how much memory the model may take. Keras marks the batch of each
/// input as dynamic, and any axis given as `None`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(crate) batch: Option<usize>,
    pub(crate) input_shapes: BTreeMap<usize, Vec<usize>>,
    pub(crate) budgets: Budgets,
    pub(crate) reuse_inputs: bool,
    pub(crate) weights_section: Option<String>,
}

impl Options {
    /// Each dynamic axis has the length that the file stores for it, which is 1. There are no budgets.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the first axis of every input where that is dynamic.
    pub fn batch(self, batch: usize) -> Self {
        Self { batch: Some(batch), ..self }
    }

    /// Sets the whole shape of input `index`. Its fixed axes must keep their lengths.
    pub fn input_shape(mut self, index: usize, shape: &[usize]) -> Self {
        self.input_shapes.insert(index, shape.to_vec());
        self
    }

    /// Lets a run overwrite its inputs, for a smaller arena. Every input must then be filled before each run.
    pub fn reuse_inputs(self) -> Self {
        Self { reuse_inputs: true, ..self }
    }

    /// Puts the weights of generated code in this linker section, such as `.qspi`. The linker script must
    /// place it in memory that holds its bytes by the time that the model runs.
    pub fn weights_section(self, section: &str) -> Self {
        Self { weights_section: Some(section.to_owned()), ..self }
    }
}

impl Model {
    /// Reads a `.tflite` file.
    ///
    /// # Errors
    /// If it cannot be read, is not a whole TFLite file, or holds anything that cannot run. The last
    /// kind of error lists every reason.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load_with(path, &Options::new())
    }

    /// As [`load`](Self::load), with the shapes that the file leaves open.
    pub fn load_with(path: impl AsRef<Path>, options: &Options) -> Result<Self, Error> {
        let path = path.as_ref();
        let bytes = tflite::file::read(path).map_err(Error::from);
        bytes.and_then(|bytes| Self::from_tflite_with(bytes, options)).map_err(|error| error.in_file(path))
    }

    /// As [`load`](Self::load), from the file's bytes.
    pub fn from_tflite(bytes: impl Into<Vec<u8>>) -> Result<Self, Error> {
        Self::from_tflite_with(bytes, &Options::new())
    }

    /// As [`load_with`](Self::load_with), from the file's bytes.
    pub fn from_tflite_with(bytes: impl Into<Vec<u8>>, options: &Options) -> Result<Self, Error> {
        let mut graph = tflite::import(bytes.into(), options)?;
        passes::optimize(&mut graph);
        Ok(Self { graph, budgets: options.budgets, reuse_inputs: options.reuse_inputs })
    }

    /// The inputs, in the file's order.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = &TensorInfo> {
        self.graph.inputs.iter().map(|port| &port.info)
    }

    /// The outputs, in the file's order.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = &TensorInfo> {
        self.graph.outputs.iter().map(|port| &port.info)
    }
}
