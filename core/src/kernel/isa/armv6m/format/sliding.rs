//! A 3x3 depthwise window that slides along a line of one channel, two outputs at a time.
//!
//! A word of the scratch holds a cell of the line's first half, and the cell at the same place in its second. Word `j` of
//! line `n` is at `3 * j + n`, so a window is nine words in a row, and a line replaces the third before it.

use super::pack::Panels;
use super::scaling::{SHIFT_BITS, multiplier};
use crate::call::Overlap;
use crate::kernel::nest::axis::extent;
use crate::kernel::nest::int8;
use crate::kernel::nest::int8::format::Format;
use crate::kernel::nest::int8::scaling::{Channel, Packer, Scaling};
use crate::kernel::nest::int8::sliding::{self, slides_down};
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{OutputStage, Scales, Spec};
use crate::op::{Axis, BoundConv, CheckedWeights, ConvGeometry};

/// A channel is a word of bias and shift, its mantissa, nine weights in a window's order, and three bytes of limit.
pub(crate) const CHANNEL_WORDS: usize = 5;

/// With fewer outputs in a line, starting it costs more than sliding gains.
pub(crate) const MIN_POSITIONS: usize = 4;

/// The axis across the lines, and the one along them.
#[inline(always)]
pub(crate) const fn axes(conv: &ConvGeometry) -> [&Axis; 2] {
    let [rows, columns] = &conv.axes;
    if slides_down(conv) { [columns, rows] } else { [rows, columns] }
}

/// The words of one line. If the outputs are odd, both halves have the middle one.
#[inline(always)]
pub(crate) const fn line_words(along: &Axis) -> usize {
    extent(along, along.positions.div_ceil(2))
}

#[inline(always)]
pub(crate) const fn scratch_words([across, along]: [&Axis; 2]) -> usize {
    line_words(along).saturating_mul(3).saturating_add(extent(across, across.positions))
}

pub(crate) struct Sliding;

impl Sliding {
    #[inline(always)]
    const fn format(conv: &ConvGeometry) -> Format {
        Format { table_words: 0, panel_words: CHANNEL_WORDS, panels: conv.groups }
    }

    pub(crate) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        let (conv, weights) = (problem.conv.op(), problem.weights);
        let suits = sliding::suits(conv)
            && axes(conv)[1].positions >= MIN_POSITIONS
            && int8::takes(spec, problem)
            && Panels::takes_range(weights)
            && (spec.stage != OutputStage::RequantizeRelu
                || weights.clamp().min == weights.output_zero_point())
            && (0..conv.groups).all(|channel| packed(conv, weights, channel).is_some());
        suits.then_some(Scales::PerChannel)
    }

    pub(crate) const fn attach(_: &Spec, conv: BoundConv) -> BoundConv {
        // A line of outputs lands on lines that the scratch has had, and only on its own channel.
        let is_in_place = conv.inputs()[0].layout().is_contiguous() && conv.output().layout().is_contiguous();
        let words = if conv.output().layout().is_empty() { 0 } else { scratch_words(axes(conv.op())) };
        Self::format(conv.op()).attach(
            conv,
            words,
            if is_in_place { Overlap::InPlace } else { Overlap::Never },
        )
    }

    pub(crate) fn pack(
        _: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        let channels = Self::format(conv.op()).start_packing(weights, words)?.1.as_chunks_mut().0;
        for channel in 0..conv.op().groups {
            *channels.get_mut(channel)? = packed(conv.op(), weights, channel)?;
        }
        Some(())
    }

    #[cfg(kernels = "armv6m")]
    #[inline(always)]
    pub(crate) fn run(
        _: &Spec,
        _: Scales,
        call: crate::op::ConvCall<'_, crate::Host>,
        nest: int8::LayerFn,
    ) -> Option<()> {
        int8::Layer::run(&Self::format(call.bound().op()), call, nest)
    }
}

/// `None` unless the kernel is exact for the channel.
fn packed(conv: &ConvGeometry, weights: &CheckedWeights<'_>, channel: usize) -> Option<[i32; CHANNEL_WORDS]> {
    let Channel { bias, scaling, is_constant } =
        Channel::proved(Panels::prove, weights, channel, weights.folded_bias(channel))?;
    let mut bytes = [0; 12];
    for (tap, weight) in weights.filter(channel).enumerate().filter(|_| !is_constant) {
        *bytes.get_mut(if slides_down(conv) { tap } else { tap % 3 * 3 + tap / 3 })? = weight;
    }
    // Twice -128 * -128 has no room in half a word.
    (!bytes.as_chunks().0.contains(&[i8::MIN; 2])).then_some(())?;
    let [first, second, last]: [i32; 3] = bytemuck::cast(bytes);
    let room = i32::from(weights.clamp().max) - i32::from(weights.output_zero_point());
    let head = bias << SHIFT_BITS | i32::from(scaling.shift);
    Some([head, scaling.mantissa, first, second, last | limit(scaling, room) << 8])
}

/// The estimate holds for accumulators from zero to below this, and they scale to `room` at most.
fn limit(Scaling { mantissa, shift }: Scaling, room: i32) -> i32 {
    let is_within = |acc| multiplier(mantissa, shift.into()).apply(acc) <= room;
    (0..shift.min(24)).rev().fold(0, |limit, bit| limit | i32::from(is_within((limit | 1 << bit) - 1)) << bit)
}
