//! Chooses each convolution's kernel among those that the backend offers.

use tensorlet::hook::{BoundConv, BoundFusedConv, Candidate, CheckedWeights, Kernels};

use crate::graph::{AnyBound, Node};

/// The kernel with the fewest estimated cycles. Of several, the one that is offered first.
pub(crate) fn choose_conv<K: Kernels>(
    kernels: &K,
    conv: &BoundConv,
    weights: &CheckedWeights<'_>,
) -> Candidate<K::ConvKernel> {
    let mut candidates = Vec::new();
    kernels.offer_convs(conv, weights, &mut |candidate| candidates.push(candidate));
    candidates.into_iter().min_by_key(|it| it.cycles).expect("a backend has a kernel for every layer")
}

/// The kernel for a node that is a fused convolution, if the node is valid and the backend has one.
pub(crate) fn choose_fused_conv<K: Kernels>(
    kernels: &K,
    node: &Node,
) -> Option<(K::ConvKernel, BoundFusedConv)> {
    let Ok(AnyBound::FusedConv(conv)) = node.bind() else { return None };
    kernels.choose_fused_conv(&conv, &node.weights(&conv.unfused().ok()?).ok()?)
}

/// Whether the backend can run a node that is a fused convolution.
pub(super) type Accepts<'a> = &'a dyn Fn(&Node) -> bool;
