//! Chooses each convolution's kernel among those that the backend offers.

use tensorlet::hook::{BoundConv, Candidate, CheckedWeights, Kernels};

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
