//! Lets a loop update a tensor in place.
//!
//! A loop that collects its results replaces one row in each iteration, and copies the other rows from the last
//! version of the tensor. Where nothing needs that version any more, both get one buffer and the copies go.

use std::collections::HashMap;

use super::uses::{Use, Uses};
use crate::graph::{BufferId, Graph, MapOp, Node, Op};

/// This comes after the passes that count on a computed element being written only once.
pub(super) fn update_in_place(graph: &mut Graph) {
    let uses = Uses::of(graph);
    let (mut homes, mut removed) = (HashMap::new(), vec![false; graph.nodes.len()]);
    let mut is_judged = vec![false; graph.buffers.len()];
    for node in &graph.nodes {
        if let Some([old, new]) = versions(graph, node)
            && !std::mem::replace(&mut is_judged[old.0], true)
            && !homes.contains_key(&new)
            && let Some(copies) = only_copies_remain(graph, &uses, [old, new])
        {
            homes.insert(new, *homes.get(&old).unwrap_or(&old));
            copies.into_iter().for_each(|copy| removed[copy] = true);
        }
    }
    let mut removed = removed.into_iter();
    graph.nodes.retain(|_| removed.next() == Some(false));
    graph.values_mut().for_each(|value| value.buffer = *homes.get(&value.buffer).unwrap_or(&value.buffer));
}

/// The two buffers, if a loop's node copies elements of one to the same positions in another of its size.
fn versions(graph: &Graph, node: &Node) -> Option<[BufferId; 2]> {
    let (Op::Map(MapOp::Copy), [from], to) = (&node.op, &node.inputs[..], &node.output) else { return None };
    let keeps_positions =
        from.offset() == to.offset() && from.shape() == to.shape() && from.long_axes().eq(to.long_axes());
    let is_update = node.unrolled.is_some()
        && [from, to].iter().all(|value| graph.is_computed(value))
        && from.buffer != to.buffer
        && graph[from.buffer].bytes() == graph[to.buffer].bytes();
    (keeps_positions && is_update).then_some([from.buffer, to.buffer])
}

/// The copies from `old` to `new`, if they are all that needs `old` once `new` is first written.
fn only_copies_remain(graph: &Graph, uses: &Uses, [old, new]: [BufferId; 2]) -> Option<Vec<usize>> {
    // The caller writes an input before any node runs.
    let birth = uses.0[new.0].iter().find(|it| it.writes())?.node()?;
    let mut copies = Vec::new();
    for &it in &uses.0[old.0] {
        let (time, node) = it.node().map(|time| (time, &graph.nodes[time]))?;
        match it {
            _ if time < birth => {}
            Use::Read(..) if versions(graph, node) == Some([old, new]) => copies.push(time),
            // The new row may be computed straight from the one before.
            Use::Read(_, input) if time == birth => {
                let (read, written) = (node.inputs[input].span(), node.output.span());
                (read.end <= written.start || written.end <= read.start).then_some(())?;
            }
            _ => return None,
        }
    }
    Some(copies)
}
