//! A 3x3 depthwise window that slides along a line of the image, one channel at a time.
//!
//! The scratch is a ring of three lines of four channels. A *record* holds two neighbouring cells of each line as a word
//! for each channel, with the values in the halfwords' top bytes, and then a word of two outputs for each channel.

use super::scaling::{ACC_SHIFT, Lane, SCALING_WORDS, prove_layer};
use crate::call::Overlap;
use crate::kernel::nest::int8::format::Format;
use crate::kernel::nest::int8::linear::Shifts;
use crate::kernel::nest::int8::sliding::{self, slides_down};
use crate::kernel::nest::int8::{self, LANES};
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Nest, OutputStage, Scales, Spec};
use crate::op::{Axis, BoundConv, CheckedWeights, ConvGeometry};

/// The three lines, and the outputs.
pub(crate) type Record = [[u32; LANES]; 4];

/// The shift after the `relu` kernel's multiplication. Each channel's weights are shifted to suit its multiplier.
pub(crate) const OUTPUT_SHIFT: u32 = 14;

/// A channel in a panel is its scaling and its start, then for each line three weights and their shift.
pub(crate) const CHANNEL_WORDS: usize = SCALING_WORDS + 1 + 3;

/// The assembly gives two outputs in each step, and a step moves by a record for each cell of the stride.
#[inline(always)]
pub(crate) const fn records(along: &Axis) -> usize {
    along.positions.div_ceil(2).saturating_mul(along.stride).saturating_add(1)
}

pub(crate) struct Sliding;

impl Sliding {
    #[inline(always)]
    pub(crate) const fn format(_: &Spec, conv: &ConvGeometry) -> Format {
        Format::new(Nest::Depthwise, conv, 0, LANES * CHANNEL_WORDS)
    }

    pub(crate) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        (sliding::suits(problem.conv.op()) && int8::takes(spec, problem)).then_some(())?;
        prove_layer(spec, problem, &|channel| Some(lane(spec, problem.weights, channel)?.0.scaling))
    }

    pub(crate) const fn attach(spec: &Spec, conv: BoundConv) -> BoundConv {
        let geometry = conv.op();
        let along = &geometry.axes[if slides_down(geometry) { 0 } else { 1 }];
        // A line of outputs lands on lines that the ring has had, and only on its own channels. But a last quad that
        // moves back reads some channels twice.
        let is_in_place = conv.inputs()[0].layout().is_contiguous()
            && conv.output().layout().is_contiguous()
            && geometry.groups.is_multiple_of(LANES);
        let records = if conv.output().layout().is_empty() { 0 } else { records(along) };
        let scratch_words = records.saturating_mul(size_of::<Record>()) / 4;
        let overlap = if is_in_place { Overlap::InPlace } else { Overlap::Never };
        Self::format(spec, geometry).attach(conv, scratch_words, overlap)
    }

    pub(crate) fn pack(
        spec: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        let (format, conv) = (Self::format(spec, conv.op()), conv.op());
        let (_, panels) = format.start_packing(weights, words)?;
        format.for_each_lane(spec.nest, conv, panels, &|panel, index, channel| {
            let (lane, shift) = lane(spec, weights, channel)?;
            let mut lines = [[0, 0, 0, (shift - ACC_SHIFT) as i8]; 3];
            for (tap, weight) in weights.filter(channel).enumerate().filter(|_| lane.has_weights) {
                let (line, cell) = if slides_down(conv) { (tap % 3, tap / 3) } else { (tap / 3, tap % 3) };
                *lines.get_mut(line)?.get_mut(cell)? = weight;
            }
            let parameters = [[lane.scaling[0], lane.scaling[1], lane.start(shift)], bytemuck::cast(lines)];
            *panel.as_chunks_mut::<CHANNEL_WORDS>().0.get_mut(index)? = bytemuck::cast(parameters);
            Some(())
        })
    }
}

/// A channel, and how far left its products are shifted.
fn lane(spec: &Spec, weights: &CheckedWeights<'_>, channel: usize) -> Option<(Lane, u32)> {
    // This leaves the mantissa all its bits. The values give the first eight, and weights have room for eight more.
    let whole = (OUTPUT_SHIFT as i32 + 1 + weights.multiplier(channel)?.exponent).clamp(8, 16);
    let shifts = Shifts { acc: whole as u32, output: OUTPUT_SHIFT };
    let shifts = (spec.stage == OutputStage::RequantizeRelu).then_some(shifts);
    let lane = Lane::new(weights, channel, weights.folded_bias(channel), shifts)?;
    Some((lane, shifts.map_or(ACC_SHIFT, |shifts| shifts.acc)))
}
