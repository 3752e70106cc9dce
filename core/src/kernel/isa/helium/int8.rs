//! Which int8 layers the set takes, and what memory they need.

use super::pack::{self, format};
use super::shape::{OCTET, scratch_words};
use crate::kernel::nest::int8;
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Nest, OutputStage, Scales, Spec};
use crate::op::{BoundConv, CheckedWeights};

/// Whether every channel's multiplier shifts right, by `least` bits or more.
pub(super) fn shifts_right(problem: &Problem<'_, '_>, least: i32) -> bool {
    (0..problem.conv.op().filters())
        .all(|channel| problem.weights.multiplier(channel).is_some_and(|it| it.exponent <= -least))
}

pub(super) struct Int8;

impl Int8 {
    pub(super) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        let (conv, weights) = (problem.conv, problem.weights);
        let (input, output) = (conv.inputs()[0].layout().strides(), conv.output().layout().strides());
        let suits_layouts = match spec.nest {
            Nest::Gemm | Nest::Gemv => problem.reads_adjacent() && problem.writes_adjacent(),
            // Windows move forwards through the row of padding, and a scatter's offsets are halfwords.
            Nest::Depthwise => {
                output[3] == 1 && input[1] >= 0 && input[2] >= 0 && conv.op().group_filters * OCTET <= 1 << 16
            }
        };
        let is_relu = || weights.clamp().min >= weights.output_zero_point() && shifts_right(problem, 0);
        let suits = int8::takes(spec, problem)
            && suits_layouts
            && (spec.scales == Scales::PerChannel || problem.scales() == Scales::Shared)
            && (spec.stage != OutputStage::RequantizeRelu || is_relu());
        suits.then_some(spec.scales)
    }

    pub(super) const fn attach(spec: &Spec, conv: BoundConv) -> BoundConv {
        format(spec, conv.op()).attach(conv, scratch_words(spec.nest, &conv), int8::overlap(spec.nest, &conv))
    }

    pub(super) fn pack(
        spec: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        pack::pack(spec, conv.op(), weights, words)
    }

    #[cfg(kernels = "helium")]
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
