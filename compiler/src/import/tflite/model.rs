//! Imports a whole model: its inputs, its operators and its outputs.

use super::decode::importer::Importer;
use super::decode::signatures;
use super::{lower, ports};
use crate::Options;
use crate::build::{self, DeclaredInput, Signatures, batch};
use crate::error::Cause;
use crate::graph::{Bytes, Graph};

pub(crate) fn import(file: &Bytes, options: &Options) -> Result<Graph, Cause> {
    let is_batched = is_batched(file, options)?;
    read(Importer::new(file, options, lower::find)?, options, is_batched)
}

/// The inputs as the file declares them, even if the model cannot run.
pub(crate) fn declared_inputs(file: &Bytes, options: &Options) -> Result<Vec<DeclaredInput>, Cause> {
    Ok(inputs(file, options, is_batched(file, options)?)?)
}

pub(crate) fn signatures(file: &Bytes) -> Result<Signatures, Cause> {
    Ok(signatures::list(file)?)
}

fn inputs(file: &Bytes, options: &Options, is_batched: bool) -> build::Result<Vec<DeclaredInput>> {
    let inputs = ports::declared_inputs(&Importer::new(file, options, lower::find)?, options, is_batched)?;
    Ok(inputs.into_iter().map(|(_, input)| input).collect())
}

fn read(mut importer: Importer<'_>, options: &Options, is_batched: bool) -> Result<Graph, Cause> {
    let outcome = add_all(&mut importer, options, is_batched);
    importer.builder.finish(outcome)
}

fn add_all(importer: &mut Importer<'_>, options: &Options, is_batched: bool) -> build::Result<()> {
    ports::add_inputs(importer, options, is_batched)?;
    importer.add_operators()?;
    // After a refusal, whatever is wrong with an output most likely follows from it.
    if importer.builder.refusals() == 0 { ports::add_outputs(importer) } else { Ok(()) }
}

/// Whether the open first axes of the inputs are a batch. The shapes in the file may be placeholders, so this
/// imports the model at trial lengths.
fn is_batched(file: &Bytes, options: &Options) -> build::Result<bool> {
    let inputs = inputs(file, options, true)?;
    let open: Vec<_> = inputs.iter().filter(|input| input.has_open_batch).collect();
    if options.batch.is_some() || open.is_empty() {
        return Ok(true);
    }
    let graph_at = |first: usize| {
        let mut options = options.clone();
        for (position, input) in inputs.iter().enumerate() {
            let given = options.input_shapes.remove(&position).filter(|given| input.allows(given));
            let mut shape = given.unwrap_or_else(|| input.shape.clone());
            if input.has_open_batch {
                shape[0] = first;
            }
            options.input_shapes.insert(position, shape);
        }
        let mut importer = Importer::new(file, &options, lower::find).ok()?;
        importer.is_trial = true;
        read(importer, &options, true).ok()
    };
    // A trial fails if the model fixes its batch at 1 within, or if a waveform, which has one axis, is too short.
    Ok(batch::is_batch(graph_at).unwrap_or_else(|| open.iter().any(|input| input.shape.len() > 1)))
}
