//! A model and the samples to run it on.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tensorlet_compiler::{DeclaredInput, Model, ModelFile};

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
    /// An input that `options` give no shape for takes its open lengths from its file, unless the model streams:
    /// the file then has frames, and says nothing of the window.
    pub fn read(path: &Path, options: &ModelOptions, inputs: &Inputs) -> Result<Self> {
        options.check_input_is_whole()?;
        let (file, mut options) = (ModelFile::open(path)?, options.clone());
        let declared = file.inputs(&options.options()?)?;
        let is_open = |(index, input): (usize, &DeclaredInput)| {
            index >= options.shape.len() && !input.free_axes().is_empty()
        };
        let (model, files) = if options.stream.is_none() && declared.iter().enumerate().any(is_open) {
            let files = inputs.open(&declared)?;
            options.complete_shapes(&declared, |index, input| files.shape(index, input))?;
            (file.load(&options.options()?)?, files)
        } else {
            // A model that cannot run says so before anything is asked of its inputs.
            (file.load(&options.options()?)?, inputs.open(&declared)?)
        };
        let inputs = files.read(&model)?;
        if inputs.count() > 1 {
            model.check_state_is_chosen()?;
        }
        Ok(Self { path: path.to_owned(), options: options.with_any_state(), model, inputs })
    }
}
