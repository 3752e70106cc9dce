//! Joins nodes, so that a backend makes fewer launches and fewer passes over memory.

pub(super) mod chains;
mod constants;
mod dataflow;
mod epilogues;
mod siblings;

use tensorlet::hook::{Fusion, Kernels};

use super::choose_fused_conv;
use super::kernels::Accepts;
use crate::graph::{AnyBound, Graph, Op};
use crate::passes::copies;

/// It comes before loops are rolled up.
pub(crate) fn fuse(graph: &mut Graph, kernels: &impl Kernels) {
    fuse_for(graph, kernels.fusion(), &|node| match node.op {
        Op::Chain(_) => matches!(node.bind(), Ok(AnyBound::Chain(chain)) if kernels.gains_by_chain(&chain)),
        _ => choose_fused_conv(kernels, node).is_some(),
    });
}

pub(crate) fn fuse_for(graph: &mut Graph, fusion: Fusion, accepts: Accepts<'_>) {
    graph.subgraphs_mut().for_each(|subgraph| fuse_for(subgraph, fusion, accepts));
    if fusion.constants {
        constants::precompute(graph);
    }
    if fusion.epilogues {
        epilogues::attach(graph, accepts);
    }
    if fusion.siblings {
        siblings::merge(graph, accepts);
    }
    if fusion.chains {
        chains::join(graph, accepts);
    }
    if fusion.epilogues {
        // A fused layer or a pool may read one part of a concatenation and write another.
        for node in &mut graph.nodes {
            if let Op::Pool(pool) = &mut node.op {
                pool.op = pool.op.interleaving();
            }
        }
        copies::write_destinations_where(graph, copies::between_settled_buffers(graph));
    }
}
