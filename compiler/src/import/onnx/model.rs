//! Imports a whole model: its inputs, its nodes and its outputs.

use std::path::Path;

use super::batch::{self, Tensors};
use super::decode::importer::Importer;
use super::decode::syntax::Model;
use super::{decode, lower, ports};
use crate::Options;
use crate::build::{self, Builder, DeclaredInput, Folding, unsupported};
use crate::error::Cause;
use crate::graph::{Bytes, Graph};

/// `path` is the file's, unless it was given as bytes.
pub(crate) fn import(file: &Bytes, path: Option<&Path>, options: &Options) -> Result<Graph, Cause> {
    let model = decode::read(file)?;
    lower_all(&model, path, &inputs(&model, path, options)?, options).map(|(graph, _)| graph)
}

/// The inputs as the file declares them, even if the model cannot run.
pub(crate) fn declared_inputs(
    file: &Bytes,
    path: Option<&Path>,
    options: &Options,
) -> Result<Vec<DeclaredInput>, Cause> {
    Ok(inputs(&decode::read(file)?, path, options)?)
}

fn inputs(model: &Model, path: Option<&Path>, options: &Options) -> build::Result<Vec<DeclaredInput>> {
    if let Some(name) = &options.signature {
        return Err(unsupported!("an ONNX model has no signatures, so there is no {name:?}"));
    }
    let is_batched = |inputs: &[DeclaredInput]| {
        batch::is_batched(model, inputs, options, |options| lower_all(model, path, inputs, options).ok())
    };
    ports::declared_inputs(model, options, is_batched)
}

/// Large results of constants are left to run time, unless the model cannot run without knowing them.
fn lower_all(
    model: &Model,
    path: Option<&Path>,
    inputs: &[DeclaredInput],
    options: &Options,
) -> Result<(Graph, Tensors), Cause> {
    let attempt = |folding| {
        let mut importer = Importer::new(model, path, lower::find);
        importer.builder = Builder::new(options);
        importer.builder.folding = folding;
        importer.builder.meters.allow_for_stored(model.file_bytes);
        let outcome = ports::add_inputs(&mut importer, inputs, options)
            .and_then(|()| importer.add_nodes())
            .and_then(|()| ports::add_outputs(&mut importer));
        (importer, outcome)
    };
    let (mut importer, outcome) = attempt(Folding::Small);
    if outcome.is_ok()
        && importer.builder.refusals() > 0
        && importer.builder.folding == Folding::LeftSome
        && let (thorough, Ok(())) = attempt(Folding::All)
    {
        importer = thorough;
    }
    let tensors = batch::tensors(&importer);
    importer.builder.describe_ports();
    let products = importer.builder.graph.nodes.iter().filter(|node| node.multiplies_matrices());
    let mut are_half = products.map(|node| importer.half_operators.contains(&node.origin.1)).peekable();
    importer.builder.graph.is_float16 = are_half.peek().is_some() && are_half.all(|is_half| is_half);
    importer.builder.graph.ports_are_positional = true;
    importer.builder.graph.external_files = importer.folder.used.into_iter().collect();
    Ok((importer.builder.finish(outcome)?, tensors))
}
