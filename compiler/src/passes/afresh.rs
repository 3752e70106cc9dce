//! Makes each run start from the first values of the state, which then shares the arena with everything else.

use std::mem;

use super::dead_nodes::remove_dead_nodes;
use crate::graph::{Content, Graph, Node, Value};

/// This comes after the other passes, which count on a computed element being written only once. Scheduling, which
/// comes later still, must not.
pub(crate) fn start_afresh(graph: &mut Graph) {
    for node in mem::take(&mut graph.nodes) {
        for value in node.inputs.iter().chain([&node.output]) {
            if let Some((first_values, state)) = release(graph, value) {
                graph.nodes.push(Node::copy(node.origin, first_values, state));
            }
        }
        graph.nodes.push(node);
    }
    // What was stored for the next run now has no reader.
    remove_dead_nodes(graph);
}

/// Turns the buffer of `value` from state into a computed one, and gives its first values and all of it.
fn release(graph: &mut Graph, value: &Value) -> Option<(Value, Value)> {
    let buffer = &mut graph.buffers[value.buffer.0];
    let Content::State(bytes) = buffer.content.clone() else { return None };
    buffer.content = Content::Computed;
    let elements = buffer.elements;
    let first_values = graph.add(value.dtype(), &[elements], value.quantization(), Content::Constant(bytes));
    Some((first_values, value.with_axes([(elements, 1)], 0)))
}
