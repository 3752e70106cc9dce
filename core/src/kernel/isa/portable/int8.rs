//! Which int8 layers the set takes, and what memory they need.
//!
//! A panel has a word for each tap: the weights of its four lanes.

use super::kernels::PIXELS;
use crate::kernel::nest::int8;
use crate::kernel::nest::int8::format::{Format, pack_by_tap, weight_words};
use crate::kernel::nest::int8::{gemm, requantize};
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Nest, Scales, Spec};
use crate::op::{BoundConv, CheckedWeights, ConvGeometry};

#[inline(always)]
const fn format(spec: &Spec, conv: &ConvGeometry) -> Format {
    let table_words = requantize::table_words(conv.filters(), spec.scales);
    Format::new(spec.nest, conv, table_words, weight_words(spec.nest, conv.depth()))
}

pub(super) struct Int8;

impl Int8 {
    pub(super) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        (int8::takes(spec, problem) && problem.weights.stored() == spec.weights).then(|| problem.scales())
    }

    pub(super) const fn attach(spec: &Spec, conv: BoundConv) -> BoundConv {
        let scratch_words = match spec.nest {
            // A tile is its patches one after the other, as bytes.
            Nest::Gemm => PIXELS * conv.op().depth().div_ceil(4),
            Nest::Gemv => gemm::single_words(&conv),
            Nest::Depthwise => 0,
        };
        format(spec, conv.op()).attach(conv, scratch_words, int8::overlap(spec.nest, &conv))
    }

    pub(super) fn pack(
        spec: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        requantize::pack(format(spec, conv.op()), spec, (conv.op(), weights), words, pack_by_tap)
    }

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
