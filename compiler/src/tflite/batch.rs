//! Tells an open batch from a first axis of time, such as that of a waveform. The file marks both alike.

use super::importer::Importer;
use super::refusal::Result;
use super::{limits, ports, read, schema};
use crate::Options;
use crate::graph::Bytes;

/// Whether the open first axes of the inputs may be taken for a batch.
pub(super) fn is_batched(file: &Bytes, options: &Options) -> Result<bool> {
    let importer = Importer::new(file, options)?;
    let inputs = ports::declared_inputs(&importer, options, true)?;
    let with_open_first_axis = || inputs.iter().map(|(_, input)| input).filter(|input| input.has_open_batch);
    if options.batch.is_some() || with_open_first_axis().next().is_none() {
        return Ok(true);
    }
    if with_open_first_axis().all(|input| input.shape.len() == 1) {
        return Ok(false);
    }
    let outputs = importer.scope.subgraph.outputs()?;
    limits::PORTS.check(schema::len(outputs))?;
    for index in schema::items(outputs) {
        if importer.stored(index)?.has_dynamic_axis() {
            return Ok(true);
        }
    }
    // The outputs' stored shapes may be placeholders, so try: a batch of two gives more results than one.
    let output_sizes = |first: usize| {
        let mut options = options.clone();
        for (position, (_, input)) in inputs.iter().enumerate() {
            let mut shape = input.shape.clone();
            if input.has_open_batch {
                shape[0] = first;
            }
            options.input_shapes.insert(position, shape);
        }
        let graph = read(file, &options, true).ok()?;
        Some(graph.outputs.iter().map(|output| output.info.elements()).collect::<Vec<_>>())
    };
    Ok(output_sizes(2).is_none_or(|of_two| output_sizes(1) != Some(of_two)))
}
