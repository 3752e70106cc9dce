//! Stores what constants alone determine, such as a detector's grid. The import leaves that to run time if it is larger
//! than the constants that it is made from, to save flash.

use super::dataflow::Dataflow;
use crate::graph::{Content, Graph, Node, Op};
use crate::interpreter::Interpreter;

/// The most bytes of operands that are visited, which bounds both the time and the new constants.
const MAX_BYTES: usize = 64 << 20;

pub(super) fn precompute(graph: &mut Graph) {
    let (mut flow, mut bytes_left) = (Dataflow::of(graph), MAX_BYTES);
    for index in 0..graph.nodes.len() {
        let output = &graph.nodes[index].output;
        let Some(writers) = flow.consecutive_writers(output).filter(|writers| writers.start == index) else {
            continue;
        };
        let (buffer, nodes) = (output.buffer, &graph.nodes[writers.clone()]);
        let is_fixed = |node: &Node| {
            matches!(node.op, Op::Map(_) | Op::Gather(_))
                && node.unrolled.is_none()
                && node.inputs.iter().all(|input| graph.is_constant(input))
        };
        if !graph.is_computed(output)
            || !nodes.iter().all(is_fixed)
            || graph.inputs.iter().chain(&graph.outputs).any(|port| port.value.buffer == buffer)
        {
            continue;
        }
        let visited = nodes.iter().flat_map(Node::values).map(|value| graph[value.buffer].bytes());
        let Some(rest) = bytes_left.checked_sub(visited.fold(0, usize::saturating_add)) else { continue };
        bytes_left = rest;
        // A node that fails is left to report its fault when it runs.
        let mut interpreter = Interpreter::default();
        if nodes.iter().all(|node| interpreter.run(graph, node).is_ok())
            && let Some(bytes) = interpreter.0.remove(&buffer)
        {
            graph.buffers[buffer.0].content = Content::Constant(bytes.into());
            writers.for_each(|writer| flow.absorb(writer, &[], &[]));
        }
    }
    flow.remove_absorbed(graph);
}
