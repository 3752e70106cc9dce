//! Which int8 layers the set takes, and what memory they need.

use super::pack::{PIXELS, Panels, TILE_QUAD_WORDS, format, pack_tap};
use crate::call::Overlap;
use crate::kernel::nest::int8;
use crate::kernel::nest::int8::{LANES, gemm, patch, requantize, scaling};
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Nest, OutputStage, Scales, Spec};
use crate::op::{BoundConv, CheckedWeights};
use crate::quant::Clamp;

pub(super) struct Int8;

impl Int8 {
    pub(super) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        let is_depthwise = spec.nest == Nest::Depthwise;
        // `ssat` is all the clamping that there is.
        let can_requantize = (!is_depthwise || problem.conv.op().group_filters == 1)
            && problem.writes_all_adjacent()
            && problem.weights.clamp() == Clamp::ALL;
        let suits_stage = match spec.stage {
            OutputStage::Accumulators => true,
            OutputStage::Requantize => can_requantize,
            OutputStage::RequantizeRelu => can_requantize && problem.weights.output_zero_point() == i8::MIN,
        };
        let suits = suits_stage && int8::takes(spec, problem) && problem.reads_adjacent()
// Two filters' weights share a halfword, where -128 has no room.
&& (is_depthwise || !problem.has_lowest_weight());
        suits.then(|| match spec.stage {
            OutputStage::Accumulators => Some(problem.scales()),
            _ => scaling::prove::<Panels>(spec.nest, problem),
        })?
    }

    pub(super) const fn attach(spec: &Spec, conv: BoundConv) -> BoundConv {
        // After the tile is room to line up patches that do not come in whole words.
        let lined_up = if patch::comes_in_words(&conv) { 0 } else { PIXELS };
        let scratch_words = match spec.nest {
            Nest::Gemm => (TILE_QUAD_WORDS + lined_up) * conv.op().depth().div_ceil(4),
            Nest::Gemv => gemm::single_words(&conv),
            Nest::Depthwise => 0,
        };
        // The last few channels take a second pass over a row segment.
        let has_second_pass = matches!(spec.nest, Nest::Depthwise)
            && !matches!(spec.stage, OutputStage::Accumulators)
            && !conv.op().groups.is_multiple_of(LANES);
        let overlap = if has_second_pass { Overlap::Never } else { int8::overlap(spec.nest, &conv) };
        format(spec, conv.op()).attach(conv, scratch_words, overlap)
    }

    pub(super) fn pack(
        spec: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        let (format, layer) = (format(spec, conv.op()), (conv.op(), weights));
        match spec.stage {
            OutputStage::Accumulators => requantize::pack(format, spec, layer, words, |taps, at, weight| {
                pack_tap(spec, taps, at, weight)
            }),
            _ => scaling::pack::<Panels>(format, spec, layer, words),
        }
    }

    #[cfg(kernels = "dsp")]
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
