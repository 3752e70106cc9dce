//! A model and the samples to run it on.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tensorlet_compiler::Model;

use crate::input::Inputs;
use crate::model_options::ModelOptions;
use crate::samples::Samples;

/// A model and its inputs, already read and checked, so that bad ones cost no build.
pub struct Job {
    pub path: PathBuf,
    /// They leave nothing open, so another process or a firmware's build gets the same model from them.
    pub options: ModelOptions,
    pub model: Model,
    pub inputs: Samples,
}

impl Job {
    pub fn read(path: &Path, options: &ModelOptions, inputs: &Inputs) -> Result<Self> {
        let model = options.load(path)?;
        let inputs = inputs.read(&model)?;
        if inputs.count() > 1 {
            model.check_state_is_chosen()?;
        }
        Ok(Self { path: path.to_owned(), options: options.with_any_state(), model, inputs })
    }
}
