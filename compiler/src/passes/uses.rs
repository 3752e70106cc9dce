//! Finds where each buffer is read and written.

use tensorlet::hook::Overlap;

use crate::graph::{Graph, Node, Value};

/// Where a graph holds a value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    /// A node, and which of its inputs.
    Read(usize, usize),
    Write(usize),
    Input(usize),
    Output(usize),
}

impl Use {
    pub(super) fn node(self) -> Option<usize> {
        match self {
            Self::Read(node, _) | Self::Write(node) => Some(node),
            Self::Input(_) | Self::Output(_) => None,
        }
    }

    pub(super) fn writes(self) -> bool {
        matches!(self, Self::Write(_) | Self::Input(_))
    }

    pub(super) fn value(self, graph: &mut Graph) -> &mut Value {
        match self {
            Self::Read(node, input) => &mut graph.nodes[node].inputs[input],
            Self::Write(node) => &mut graph.nodes[node].output,
            Self::Input(port) => &mut graph.inputs[port].value,
            Self::Output(port) => &mut graph.outputs[port].value,
        }
    }
}

/// By buffer, in no order.
pub(super) struct Uses(pub(super) Vec<Vec<Use>>);

impl Uses {
    pub(super) fn of(graph: &Graph) -> Self {
        let mut uses = vec![Vec::new(); graph.buffers.len()];
        let mut add = |value: &Value, it| uses[value.buffer.0].push(it);
        graph.inputs.iter().enumerate().for_each(|(index, port)| add(&port.value, Use::Input(index)));
        graph.outputs.iter().enumerate().for_each(|(index, port)| add(&port.value, Use::Output(index)));
        for (index, node) in graph.nodes.iter().enumerate() {
            node.inputs.iter().enumerate().for_each(|(input, value)| add(value, Use::Read(index, input)));
            add(&node.output, Use::Write(index));
        }
        Self(uses)
    }
}

/// The node's output, and any inputs that it updates.
pub(crate) fn written(node: &Node) -> impl Iterator<Item = &Value> {
    let overlaps = node.bind().map(|bound| bound.overlaps()).unwrap_or_default();
    let updated = node.inputs.iter().zip(overlaps).filter(|&(_, overlap)| overlap == Overlap::Updated);
    updated.map(|(input, _)| input).chain([&node.output])
}
