//! What a model file leaves open. `inspect` is where people find that out, so it shows the model all the same.

use std::path::Path;

use anyhow::{Error, Result};
use serde::Serialize;
use tensorlet_cli::model_options::ModelOptions;
use tensorlet_compiler::{DeclaredInput, Model, ModelFile, Signatures};

#[derive(Serialize)]
pub struct Choices {
    pub signatures: Vec<String>,
    /// The one that is shown.
    pub signature: Option<String>,
    /// Those that building the model needs, and that were not given.
    pub missing_options: Vec<Missing>,
    #[serde(skip)]
    pub inputs: Vec<DeclaredInput>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Missing {
    Signature,
    Shape,
    State,
}

/// With `may_assume`, the first signature stands in for a choice of one, and 1 for an open length.
pub fn load(path: &Path, given: &ModelOptions, may_assume: bool) -> Result<(Model, Choices)> {
    let (file, mut options, mut missing_options) = (ModelFile::open(path)?, given.clone(), Vec::new());
    let Signatures { names, default } = file.signatures()?;
    options.signature = options.signature.or(default);
    if may_assume && options.signature.is_none() && !names.is_empty() {
        options.signature = names.first().cloned();
        missing_options.push(Missing::Signature);
    }
    let (inputs, with_given_shapes) = (file.inputs(&options.options()?)?, options.options()?);
    if may_assume && inputs.iter().skip(options.shape.len()).any(DeclaredInput::needs_shape) {
        options.complete_shapes(&inputs, |_, input| Ok(input.shape.clone()))?;
        missing_options.push(Missing::Shape);
    }
    let model =
        file.load(&options.options()?).map_err(|error| match missing_options.contains(&Missing::Shape) {
            // A length of 1 may be too short for a layer, and then the question is what helps.
            true => Error::from(file.load(&with_given_shapes).err().unwrap_or(error)),
            false => error.into(),
        })?;
    missing_options.extend(model.check_state_is_chosen().is_err().then_some(Missing::State));
    Ok((model, Choices { signatures: names, signature: options.signature, missing_options, inputs }))
}

impl Choices {
    /// A sentence for each thing that the reader may want to choose.
    pub fn notes(&self) -> Vec<String> {
        let signatures = self
            .signature
            .iter()
            .filter(|_| self.signatures.len() > 1)
            .map(|shown| format!("This is the signature {shown:?}, of {:?}.", self.signatures));
        let open = self.inputs.iter().enumerate().filter(|(_, input)| !input.open_axes.is_empty());
        let open = open.map(|(index, input)| {
            let flag = if input.free_axes().is_empty() { "--batch" } else { "--shape" };
            format!("Input {index} has the open shape {input}, which {flag} sets.")
        });
        let missing = self.missing_options.iter().map(|missing| match missing {
            Missing::Signature => "No signature is the default, so building and running need --signature.",
            Missing::Shape => "These figures take each open length as 1. Building needs --shape.",
            Missing::State => {
                "An LSTM runs over several steps, so building needs --state keep or reset. These figures are for keep."
            }
        });
        signatures.chain(open).chain(missing.map(String::from)).collect()
    }
}
