//! A model that has been read and understood.

use std::path::Path;

use crate::error::Cause;
use crate::graph::Graph;
use crate::plan::Budgets;
use crate::{Error, Options, State, TensorInfo, passes, tflite};

/// A model whose every operator can run, with all its shapes inferred.
#[derive(Debug)]
pub struct Model {
    pub(crate) graph: Graph,
    pub(crate) budgets: Budgets,
    pub(crate) reuse_inputs: bool,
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

    /// As [`load`](Self::load), with answers to what the file leaves open.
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
        if options.state == Some(State::Reset) {
            passes::start_afresh(&mut graph);
        }
        graph.undecided_lstm = graph.undecided_lstm.filter(|_| options.state.is_none());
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

    /// Fails if a second run needs [`Options::state`], and that was not given.
    #[doc(hidden)]
    pub fn check_state_is_chosen(&self) -> Result<(), Error> {
        self.graph.undecided_lstm.map_or(Ok(()), |operator| Err(Cause::StateNotChosen { operator }.into()))
    }
}
