//! Rewrites of a graph that change none of its results.

mod afresh;
mod channels;
mod columns;
mod copies;
mod padding;
mod relocation;
mod rolling;
mod state;
mod tables;
#[cfg(test)]
mod tests;
mod updates;
mod uses;

use std::collections::HashSet;

use tensorlet::hook::Overlap;

pub(crate) use self::afresh::start_afresh;
pub(crate) use self::rolling::roll_loops;
use crate::graph::{Graph, Node};

pub(crate) fn optimize(graph: &mut Graph) {
    remove_dead_nodes(graph);
    copies::read_sources(graph);
    padding::fold_into_convolutions(graph);
    tables::tabulate(graph);
    remove_dead_nodes(graph);
    // Those two leave new copies, and new readers of old ones.
    copies::read_sources(graph);
    let reworks_weights = channels::is_affordable(graph);
    if reworks_weights {
        channels::prune(graph);
    }
    copies::write_destinations(graph);
    if reworks_weights {
        channels::multipliers::split(graph);
    }
    state::store_early(graph);
    columns::turn_into_rows(graph);
    updates::update_in_place(graph);
}

fn remove_dead_nodes(graph: &mut Graph) {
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

/// The node's output, and any inputs that it updates.
fn written(node: &Node) -> impl Iterator<Item = &crate::graph::Value> {
    let overlaps = node.bind().map(|bound| bound.overlaps()).unwrap_or_default();
    let updated = node.inputs.iter().zip(overlaps).filter(|&(_, overlap)| overlap == Overlap::Updated);
    updated.map(|(input, _)| input).chain([&node.output])
}
