//! Says whether a node's work may move into the node that reads its result.

use std::mem;
use std::ops::Range;

use crate::graph::{Graph, Node, Value};
use crate::passes::uses::written;

pub(super) struct Dataflow {
    /// For each buffer, the nodes that write it, in order.
    writers: Vec<Vec<usize>>,
    /// For each buffer, how many nodes and ports use it, less those that only write it.
    readers: Vec<usize>,
    is_absorbed: Vec<bool>,
}

impl Dataflow {
    pub(super) fn of(graph: &Graph) -> Self {
        let mut flow = Self {
            writers: vec![Vec::new(); graph.buffers.len()],
            readers: vec![0; graph.buffers.len()],
            is_absorbed: vec![false; graph.nodes.len()],
        };
        for (index, node) in graph.nodes.iter().enumerate() {
            written(node).for_each(|value| flow.writers[value.buffer.0].push(index));
            buffers(&node.inputs).for_each(|buffer| flow.readers[buffer] += 1);
        }
        graph.inputs.iter().chain(&graph.outputs).for_each(|port| flow.readers[port.value.buffer.0] += 1);
        flow
    }

    /// The node that writes the whole buffer of `value`, for `reader` alone.
    pub(super) fn sole_writer(&self, graph: &Graph, reader: usize, value: &Value) -> Option<usize> {
        let &[writer] = &self.writers.get(value.buffer.0)?[..] else { return None };
        let Node { output, unrolled, .. } = &graph.nodes[writer];
        let is_private = graph.is_computed(value) && self.readers[value.buffer.0] == 1;
        let is_whole = output.elements() == graph[value.buffer].elements && output.dtype() == value.dtype();
        (is_private && is_whole && writer < reader && *unrolled == graph.nodes[reader].unrolled)
            .then_some(writer)
    }

    /// The same, if an elementwise `reader` with these `inputs` takes each element once, and only as `value`.
    pub(super) fn elementwise_source(
        &self,
        graph: &Graph,
        reader: usize,
        inputs: &[Value],
        value: &Value,
    ) -> Option<usize> {
        let is_only_view = inputs.iter().all(|input| input.buffer != value.buffer || input == value);
        let elements = [value, &graph.nodes[reader].output].map(Value::elements);
        self.sole_writer(graph, reader, value)
            .filter(|_| is_only_view && elements == [graph[value.buffer].elements; 2])
    }

    /// The nodes that write the buffer of `value`, if no other node comes between them.
    pub(super) fn consecutive_writers(&self, value: &Value) -> Option<Range<usize>> {
        let writers = &self.writers[value.buffer.0];
        Some(*writers.first()?..writers.last()? + 1).filter(|range| range.len() == writers.len())
    }

    /// Whether no node after `earlier` and before `later` writes the buffer of `value`.
    pub(super) fn stays(&self, value: &Value, earlier: usize, later: usize) -> bool {
        let writers = self.writers.get(value.buffer.0).map_or(&[][..], Vec::as_slice);
        writers.get(writers.partition_point(|&writer| writer <= earlier)).is_none_or(|&next| next >= later)
    }

    /// Notes that a node has taken over the work of node `absorbed`. The two had these inputs.
    pub(super) fn absorb(&mut self, absorbed: usize, its_inputs: &[Value], others: &[Value]) {
        self.is_absorbed[absorbed] = true;
        for buffer in buffers(its_inputs).filter(|&it| others.iter().any(|other| other.buffer.0 == it)) {
            self.readers.get_mut(buffer).into_iter().for_each(|readers| *readers -= 1);
        }
    }

    pub(super) fn remove_absorbed(self, graph: &mut Graph) {
        let nodes = mem::take(&mut graph.nodes).into_iter().zip(self.is_absorbed);
        graph.nodes =
            nodes.filter_map(|(node, is_absorbed): (Node, _)| (!is_absorbed).then_some(node)).collect();
    }
}

/// The index of each buffer, once.
fn buffers(values: &[Value]) -> impl Iterator<Item = usize> {
    let mut buffers: Vec<_> = values.iter().map(|value| value.buffer.0).collect();
    buffers.sort_unstable();
    buffers.dedup();
    buffers.into_iter()
}
