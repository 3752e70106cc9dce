//! Runs what depends on no input while the model is read, such as shape arithmetic and a loop's counter.

use std::collections::HashSet;

use super::importer::Importer;
use super::refusal::Result;
use crate::graph::{AnyBound, Content, Node};
use crate::interpreter::Interpreter;

/// A constant result stays a run-time one if it would be this much larger than what it is made from.
const MAX_GROWTH: usize = 1024;

/// Runs the nodes from `first` on now, if they read only constants and each other.
pub(super) fn fold(importer: &mut Importer<'_>, first: usize) -> Result<()> {
    let Importer { graph, spent, variables, .. } = importer;
    let (mut written, mut read) = (HashSet::new(), HashSet::new());
    for node in &graph.nodes[first..] {
        for input in node.inputs.iter().filter(|input| !written.contains(&input.buffer)) {
            if !graph.is_constant(input) {
                return Ok(());
            }
            read.insert(input.buffer);
        }
        if graph.is_state(&node.output) {
            return Ok(());
        }
        written.insert(node.output.buffer);
    }
    let given: usize = read.iter().map(|&id| graph[id].elements).sum();
    // A variable's first value is stored whatever its size.
    if !variables.are_starting && written.iter().any(|&id| graph[id].elements > given + MAX_GROWTH) {
        return Ok(());
    }
    written.iter().try_for_each(|&id| spent.made_bytes.add(graph[id].bytes()))?;
    graph.nodes[first..].iter().try_for_each(|node| spent.folded.add(operations(node)?))?;
    let mut interpreter = Interpreter::default();
    graph.nodes.split_off(first).iter().try_for_each(|node| interpreter.run(graph, node))?;
    for (id, bytes) in interpreter.0 {
        graph.buffers[id.0].content = Content::Constant(bytes.into());
    }
    Ok(())
}

/// About how much work the interpreter has with a node.
fn operations(node: &Node) -> Result<usize> {
    // It copies all that an operand spans, which is far quicker than computing.
    const COPIED_BYTES_PER_OPERATION: usize = 4;
    let bound = node.bind()?;
    let for_each_output = match &bound {
        AnyBound::Pool(pool) => pool.op().axes.iter().map(|axis| axis.size).product(),
        _ => node.macs_for_each_output(&bound),
    };
    let visits = node.inputs.iter().chain([&node.output]).map(|value| {
        value.elements().max(value.span().len() * value.dtype().size() / COPIED_BYTES_PER_OPERATION)
    });
    Ok(visits.fold(node.output.elements().saturating_mul(for_each_output), usize::saturating_add))
}
