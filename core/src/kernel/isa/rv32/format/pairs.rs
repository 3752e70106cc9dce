//! The matrix product of six pixels, in pairs, by two filters.
//!
//! A *step* is four taps, with one split. If either filter's weights could overflow half a word there, the step is *heavy*
//! and has two. Half a panel is two filters: their starts, blocks of up to [`BLOCK_STEPS`], their mantissas, and a word with a
//! byte of shift for each. A block starts with a word that has a bit for each step, down to bit 0, which is set if it is
//! heavy. A step is a word for each filter.

use super::pack::Panels;
use crate::call::Overlap;
use crate::kernel::nest::int8;
use crate::kernel::nest::int8::format::Format;
use crate::kernel::nest::int8::scalar::{HALF_OFFSET, Reach, pixel_pairs};
use crate::kernel::nest::int8::scaling::{self, Channel, Packer, Requantization, Scaling};
use crate::kernel::nest::overlap::overlap_in_order;
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Scales, Spec};
use crate::op::{BoundConv, CheckedWeights, ConvGeometry};

pub(crate) const PIXELS: usize = 6;
pub(crate) const FILTERS: usize = 2;

/// The kernel keeps a bit after the last to mark the end.
pub(crate) const BLOCK_STEPS: usize = 31;

const BLOCK_WORDS: usize = 1 + FILTERS * BLOCK_STEPS;
const SCALING_WORDS: usize = FILTERS + 1;

/// With fewer filters in a group, pairing the pixels costs more than it gains.
const MIN_FILTERS: usize = 5;

#[inline(always)]
pub(crate) const fn half_panel_words(steps: usize) -> usize {
    FILTERS + steps.div_ceil(BLOCK_STEPS) + FILTERS * steps + SCALING_WORDS
}

pub(crate) struct PixelPairs;

impl PixelPairs {
    #[inline(always)]
    const fn format(spec: &Spec, conv: &ConvGeometry) -> Format {
        Format::new(spec.nest, conv, 0, 2 * half_panel_words(conv.depth().div_ceil(4)))
    }

    pub(crate) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        let conv = problem.conv.op();
        let pixels = problem.conv.output().layout().len().checked_div(conv.filters())?;
        // The spare pixels of the last tile must not take all the gain.
        let spare = (PIXELS - pixels % PIXELS) % PIXELS;
        let suits = conv.group_filters >= MIN_FILTERS
            && 4 * spare <= pixels
            && int8::takes(spec, problem)
            && problem.reads_adjacent()
            && problem.writes_all_adjacent();
        suits.then(|| scaling::prove::<Self>(spec.nest, problem))?
    }

    pub(crate) const fn attach(spec: &Spec, conv: BoundConv) -> BoundConv {
        // A tile is written only once all its patches have been read.
        let overlap = if conv.op().groups == 1 { overlap_in_order(&conv, 0) } else { Overlap::Never };
        Self::format(spec, conv.op()).attach(conv, pixel_pairs::scratch_words(conv.op(), PIXELS), overlap)
    }

    pub(crate) fn pack(
        spec: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        let format = Self::format(spec, conv.op());
        scaling::pack::<Self>(format, spec, (conv.op(), weights), words)?;
        let mut panels = words.get_mut(1..)?;
        (0..2 * format.panels)
            .try_for_each(|_| mark_heavy_steps(panels.split_off_mut(..format.panel_words / 2)?))
    }

    #[cfg(kernels = "rv32")]
    #[inline(always)]
    pub(crate) fn run(
        spec: &Spec,
        _: Scales,
        call: crate::op::ConvCall<'_, crate::Host>,
        nest: int8::LayerFn,
    ) -> Option<()> {
        int8::Layer::run(&Self::format(spec, call.bound().op()), call, nest)
    }
}

impl Packer for PixelPairs {
    fn prove(channel: &Requantization) -> Option<Scaling> {
        Panels::prove(channel)
    }

    fn pack_channel(_: &Spec, panel: &mut [i32], lane: usize, channel: &Channel) -> Option<()> {
        let (starts, _, [mantissas @ .., shifts]) = parts(half(panel, lane)?)?;
        (starts[lane % FILTERS], mantissas[lane % FILTERS]) = (channel.bias, channel.scaling.mantissa);
        bytemuck::bytes_of_mut(shifts)[lane % FILTERS] = channel.scaling.shift;
        Some(())
    }

    fn pack_weight(_: &Spec, panel: &mut [i32], [lane, tap]: [usize; 2], weight: i8) -> Option<()> {
        let (blocks, step) = (parts(half(panel, lane)?)?.1, tap / 4);
        let word = blocks.get_mut(1 + step / BLOCK_STEPS + FILTERS * step + lane % FILTERS)?;
        bytemuck::bytes_of_mut(word)[tap % 4] = weight as u8;
        Some(())
    }
}

fn half(panel: &mut [i32], lane: usize) -> Option<&mut [i32]> {
    let words = panel.len() / 2;
    panel.get_mut(lane / FILTERS * words..)?.get_mut(..words)
}

/// The starts, the blocks and the scalings.
fn parts(half: &mut [i32]) -> Option<(&mut [i32; FILTERS], &mut [i32], &mut [i32; SCALING_WORDS])> {
    let (starts, rest) = half.split_first_chunk_mut()?;
    let (blocks, scalings) = rest.split_last_chunk_mut()?;
    Some((starts, blocks, scalings))
}

/// Sets each block's bits from its weights, and takes the offsets of all the splits out of the starts.
fn mark_heavy_steps(half: &mut [i32]) -> Option<()> {
    let (starts, blocks, _) = parts(half)?;
    let fits =
        |&word: &i32| bytemuck::cast::<_, [i8; 4]>(word).into_iter().fold(Reach::ZERO, Reach::with).fits();
    for block in blocks.chunks_mut(BLOCK_WORDS) {
        let (bits, taps) = block.split_first_mut()?;
        let steps = taps.as_chunks::<FILTERS>().0;
        *bits = steps.iter().fold(0, |bits, step| bits << 1 | i32::from(!step.iter().all(fits)));
        let offsets = (steps.len() as i32 + bits.count_ones() as i32) * HALF_OFFSET;
        *starts = starts.map(|start| start.wrapping_sub(offsets));
    }
    Some(())
}
