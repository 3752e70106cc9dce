//! Which int8 layers the set takes, and what memory they need.

use super::format::PIXELS;
use super::format::pack::{Panels, format};
use crate::kernel::nest::int8;
use crate::kernel::nest::int8::gemm;
use crate::kernel::nest::int8::scalar::pixel_pairs;
use crate::kernel::nest::int8::scaling::{self, Packer};
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Nest, Scales, Spec};
use crate::op::{BoundConv, CheckedWeights};

pub(super) struct Int8;

impl Int8 {
    pub(super) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        let suits = int8::takes(spec, problem)
            && problem.reads_adjacent()
            && (problem.writes_adjacent() || spec.nest == Nest::Depthwise)
            && Panels::takes_range(problem.weights);
        suits.then(|| scaling::prove::<Panels>(spec.nest, problem))?
    }

    pub(super) const fn attach(spec: &Spec, conv: BoundConv) -> BoundConv {
        let depth = conv.op().depth();
        let scratch_words = match spec.nest {
            Nest::Gemm => pixel_pairs::scratch_words(conv.op(), PIXELS),
            Nest::Gemv => gemm::single_words(&conv),
            // An address for each tap, then a cell of padding.
            Nest::Depthwise => depth + conv.op().groups.div_ceil(4),
        };
        format(spec, conv.op()).attach(conv, scratch_words, int8::overlap(spec.nest, &conv))
    }

    pub(super) fn pack(
        spec: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        scaling::pack::<Panels>(format(spec, conv.op()), spec, (conv.op(), weights), words)
    }

    #[cfg(kernels = "armv6m")]
    #[inline(always)]
    pub(super) fn run(
        spec: &Spec,
        scales: Scales,
        call: crate::op::ConvCall<'_, crate::Host>,
        nest: int8::LayerFn,
    ) -> Option<()> {
        int8::Layer::run(&format(&spec.with_scales(scales), call.bound().op()), call, nest)
    }
}
