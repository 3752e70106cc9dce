//! Removes the nodes that no output and no state depends on.

use std::collections::HashSet;

use super::uses::written;
use crate::graph::Graph;

pub(super) fn remove_dead_nodes(graph: &mut Graph) {
    let mut live: HashSet<_> = graph.outputs.iter().map(|output| output.value.buffer).collect();
    let mut nodes = std::mem::take(&mut graph.nodes);
    nodes.reverse();
    nodes.retain(|node| {
        let is_live = live.contains(&node.output.buffer)
            || written(node).any(|value| live.contains(&value.buffer) || graph.is_state(value));
        live.extend(node.inputs.iter().filter(|_| is_live).map(|input| input.buffer));
        is_live
    });
    nodes.reverse();
    graph.nodes = nodes;
}
