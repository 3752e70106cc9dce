//! Which int8 layers the set takes, and what memory they need.

use super::format::TILE_QUAD_WORDS;
use super::format::pack::{Panels, format};
use crate::kernel::nest::int8;
use crate::kernel::nest::int8::{gemm, scaling};
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Nest, Scales, Spec};
use crate::op::{BoundConv, CheckedWeights};

pub(super) struct Int8;

impl Int8 {
    pub(super) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        let (clamp, zero_point) = (problem.weights.clamp(), problem.weights.output_zero_point());
        let suits = int8::takes(spec, problem)
&& problem.reads_adjacent()
&& (problem.writes_adjacent() || spec.nest == Nest::Depthwise)
// Kernels clamp only on the side that an accumulator's sign points to.
&& (clamp.min..=clamp.max).contains(&zero_point)
// Twice -128 * -128 has no room in half a word.
&& !(spec.nest == Nest::Gemm && problem.has_lowest_weight());
        suits.then(|| scaling::prove::<Panels>(spec.nest, problem))?
    }

    pub(super) const fn attach(spec: &Spec, conv: BoundConv) -> BoundConv {
        let depth = conv.op().depth();
        let scratch_words = match spec.nest {
            // The tile, then room to line up one patch.
            Nest::Gemm => (TILE_QUAD_WORDS + 1) * depth.div_ceil(4),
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
    #[inline(never)]
    pub(super) fn run(
        spec: &Spec,
        scales: Scales,
        call: crate::op::ConvCall<'_, crate::Host>,
        nest: int8::LayerFn,
    ) -> Option<()> {
        let format = format(&spec.with_scales(scales), call.bound().op());
        nest(&mut int8::Layer::open(format, call)?)
    }
}
