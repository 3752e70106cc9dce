//! Ranks each convolution's kernels among those that the backend offers.

use tensorlet::hook::{BoundFusedConv, Candidate, Kernels};

use crate::graph::{AnyBound, Node};

/// Every kernel for a node that is a valid convolution and no fused one, with the fewest estimated cycles first. Of
/// several, the one that is offered first leads.
pub(crate) fn ranked_convs<K: Kernels>(kernels: &K, node: &Node) -> Vec<Candidate<K::ConvKernel>> {
    let mut candidates = Vec::new();
    if let Ok(AnyBound::Conv(conv)) = node.bind()
        && let Ok(weights) = node.weights(&conv)
    {
        kernels.offer_convs(&conv, &weights, &mut |candidate| candidates.push(candidate));
    }
    candidates.sort_by_key(|it| it.cycles);
    candidates
}

/// The kernel for a node that is a fused convolution, if the node is valid and the backend has one.
pub(crate) fn choose_fused_conv<K: Kernels>(
    kernels: &K,
    node: &Node,
) -> Option<(K::ConvKernel, BoundFusedConv)> {
    let Ok(AnyBound::FusedConv(conv)) = node.bind() else { return None };
    kernels.choose_fused_conv(&conv, &node.weights(&conv.unfused().ok()?).ok()?)
}

/// Whether the backend gains by a node that is a fused convolution or a chain.
pub(super) type Accepts<'a> = &'a dyn Fn(&Node) -> bool;
