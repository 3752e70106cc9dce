//! When each buffer of the unrolled graph is in use.

use std::collections::HashMap;

use crate::graph::{BufferId, Graph, Node};

/// Times are the indices of nodes. The model's inputs are always in use, and its outputs to the end.
pub(super) struct Lives {
    first: Vec<usize>,
    last: Vec<usize>,
    /// The last node of each loop.
    loop_ends: HashMap<usize, usize>,
}

impl Lives {
    pub(super) fn of(graph: &Graph) -> Self {
        let (mut first, mut last) = (vec![usize::MAX; graph.buffers.len()], vec![0; graph.buffers.len()]);
        let mut loop_ends = HashMap::new();
        for (time, node) in graph.nodes.iter().enumerate() {
            for &BufferId(index) in node.values().map(|value| &value.buffer) {
                (first[index], last[index]) = (first[index].min(time), time);
            }
            loop_ends.extend(node.unrolled.map(|unrolled| (unrolled.loop_id, time)));
        }
        graph.inputs.iter().for_each(|port| first[port.value.buffer.0] = 0);
        graph.inputs.iter().chain(&graph.outputs).for_each(|port| last[port.value.buffer.0] = usize::MAX);
        Self { first, last, loop_ends }
    }

    pub(super) fn first_use(&self, buffer: BufferId) -> usize {
        self.first[buffer.0]
    }

    pub(super) fn last_use(&self, buffer: BufferId) -> usize {
        self.last[buffer.0]
    }

    /// Whether `buffer` is still needed after the loop that `node` is in.
    pub(super) fn outlasts_loop(&self, buffer: BufferId, node: &Node) -> bool {
        node.unrolled.is_none_or(|unrolled| self.last_use(buffer) > self.loop_ends[&unrolled.loop_id])
    }
}
