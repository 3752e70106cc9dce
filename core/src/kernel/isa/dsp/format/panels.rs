//! Panels of four filters. A kernel that requantises reads `[biases, taps, scalings]`, and an `acc32`
//! kernel just taps.
//!
//! `smlad` multiplies the two halves of a word by those of another, which makes two taps a *step*. `sxtb16` splits
//! four bytes into the even and the odd pair, so each four values are ordered `0, 2, 1, 3`.
//!
//! A matrix product's halfword holds two filters' weights. *Summed* as `a + 256 * b` and used as it is, it adds up to
//! `A + 256 * B`, and after one `sxtb16` to `A`. The difference is `B << 8`, so the second filter's weights are never
//! unpacked. That leaves no room for -128, so a `full` kernel keeps a byte for each and unpacks both.

use super::scaling::{ACC_SHIFT, Lane, SCALING_WORDS, prove_layer};
use crate::call::Overlap;
use crate::kernel::nest::axis::is_padded;
use crate::kernel::nest::int8::format::{Format, weight_words};
use crate::kernel::nest::int8::linear::Shifts;
use crate::kernel::nest::int8::{self, LANES, gemm, requantize};
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Nest, OutputStage, Scales, Spec};
use crate::op::{BoundConv, CheckedWeights, ConvGeometry};

/// The pixels that a matrix product takes at once. In a tile, such a pair is its two outputs' addresses, and
/// then for each step a word of each pixel.
pub(crate) const PIXELS: usize = 2;

pub(crate) const BIAS_WORDS: usize = LANES;
pub(crate) const PANEL_SCALING_WORDS: usize = LANES * SCALING_WORDS;

/// The shift after a `relu` kernel's multiplication, for an accumulator that is not shifted. The multiplier must be
/// below `2^-(this + 1)`, and each bit less costs the mantissa one. Depthwise filters are short, so theirs are larger.
pub(crate) const GEMM_SHIFT: u32 = 4;
pub(crate) const DEPTHWISE_SHIFT: u32 = 2;

/// A tile of several pairs spreads the cost of a call, and of refilling the code cache. It takes no more words than
/// this, nor more than an eighth of the output's bytes.
const MAX_TILE_WORDS: usize = 264;

/// The steps of a patch. The assembly takes the first before its loop, which then needs another.
#[inline(always)]
pub(crate) const fn steps(conv: &ConvGeometry) -> usize {
    if conv.depth() < 4 { 2 } else { conv.depth().div_ceil(2) }
}

#[inline(always)]
pub(crate) const fn pair_words(steps: usize) -> usize {
    PIXELS * (1 + steps)
}

/// The scratch in which a patch is lined up, if its rows are not whole in the input.
#[inline(always)]
pub(crate) const fn lined_up_words(conv: &ConvGeometry) -> usize {
    let [rows, columns] = &conv.axes;
    let is_one_cell = rows.size * columns.size == 1 && !is_padded(rows) && !is_padded(columns);
    if is_one_cell { 0 } else { conv.depth().div_ceil(4) }
}

#[inline(always)]
pub(crate) const fn format(spec: &Spec, conv: &ConvGeometry) -> Format {
    let taps = match (spec.nest, spec.stage) {
        (Nest::Depthwise, _) => 2 * conv.depth(),
        (Nest::Gemv, _) | (_, OutputStage::Accumulators) => weight_words(spec.nest, conv.depth()),
        (Nest::Gemm, _) => 2 * steps(conv),
    };
    let (table_words, panel_words) = match (spec.stage, spec.scales) {
        (OutputStage::Accumulators, scales) => (requantize::table_words(conv.filters(), scales), taps),
        (_, Scales::Shared) => (PANEL_SCALING_WORDS, BIAS_WORDS + taps),
        (_, Scales::PerChannel) => (0, BIAS_WORDS + taps + PANEL_SCALING_WORDS),
    };
    Format::new(spec.nest, conv, table_words, panel_words)
}

pub(crate) const fn attach(spec: &Spec, conv: BoundConv) -> BoundConv {
    let (geometry, quads) = (conv.op(), conv.op().depth().div_ceil(4));
    let scratch_words = match (spec.nest, spec.stage) {
        (Nest::Gemm, OutputStage::Accumulators) => pair_words(2 * quads) + quads,
        (Nest::Gemm, _) => {
            let (pair, room) = (pair_words(steps(geometry)), conv.output().layout().len() / 32);
            let pairs = if room < MAX_TILE_WORDS { room } else { MAX_TILE_WORDS } / pair;
            lined_up_words(geometry) + if pairs > 1 { pairs * pair } else { pair }
        }
        (Nest::Gemv, _) => gemm::single_words(&conv),
        (Nest::Depthwise, _) => 0,
    };
    // The last few channels take a second pass over a row segment.
    let has_second_pass = matches!(spec.nest, Nest::Depthwise)
        && !matches!(spec.stage, OutputStage::Accumulators)
        && !geometry.groups.is_multiple_of(LANES);
    let overlap = if has_second_pass { Overlap::Never } else { int8::overlap(spec.nest, &conv) };
    format(spec, geometry).attach(conv, scratch_words, overlap)
}

/// Where a value goes among the halfwords of its steps.
pub(super) const fn in_quad_order(index: usize) -> usize {
    index / 4 * 4 + index % 2 * 2 + index % 4 / 2
}

/// A kernel's panels.
pub(crate) struct Panels<'a> {
    pub(crate) spec: &'a Spec,
    pub(crate) conv: &'a ConvGeometry,
    pub(crate) is_full: bool,
}

impl Panels<'_> {
    pub(crate) fn accepts(&self, problem: &Problem<'_, '_>) -> Option<Scales> {
        let is_depthwise = self.spec.nest == Nest::Depthwise;
        let suits = int8::takes(self.spec, problem)
            && problem.reads_adjacent()
            && (is_depthwise || problem.has_lowest_weight() == self.is_full);
        suits.then_some(())?;
        if self.spec.stage == OutputStage::Accumulators {
            return Some(problem.scales());
        }
        (!is_depthwise || self.conv.group_filters == 1).then_some(())?;
        let lane = |channel: usize| channel.checked_rem(self.conv.group_filters);
        prove_layer(self.spec, problem, &|channel| {
            Some(self.lane(problem.weights, lane(channel)?, channel)?.scaling)
        })
    }

    pub(crate) fn pack(&self, weights: &CheckedWeights<'_>, words: &mut [i32]) -> Option<()> {
        let Self { spec, conv, .. } = *self;
        let format = format(spec, conv);
        if spec.stage == OutputStage::Accumulators {
            let pack_tap = |taps: &mut [i32], at, weight| self.pack_tap(taps, at, weight);
            return requantize::pack(format, spec, (conv, weights), words, pack_tap);
        }
        let (table, panels) = format.start_packing(weights, words)?;
        table.as_chunks_mut().0.fill(self.lane(weights, 0, 0)?.scaling);
        format.for_each_lane(spec.nest, conv, panels, &|panel, index, channel| {
            let (lane, (biases, rest)) =
                (self.lane(weights, index, channel)?, panel.split_at_mut_checked(BIAS_WORDS)?);
            // An odd lane's accumulator includes the even one's, and so does its start.
            let included = if self.is_summed_in(index) { *biases.get(index - 1)? } else { 0 };
            *biases.get_mut(index)? = lane.start(self.acc_shift(index)).wrapping_add(included);
            if spec.scales == Scales::PerChannel {
                *rest.last_chunk_mut::<PANEL_SCALING_WORDS>()?.as_chunks_mut().0.get_mut(index)? =
                    lane.scaling;
            }
            let mut taps = weights.filter(channel).enumerate().filter(|_| lane.has_weights);
            taps.try_for_each(|(tap, weight)| self.pack_tap(rest, [index, tap], weight))
        })
    }

    fn is_summed_in(&self, lane: usize) -> bool {
        self.spec.nest != Nest::Depthwise && !self.is_full && lane % 2 == 1
    }

    /// How far left a lane's products are shifted.
    fn acc_shift(&self, lane: usize) -> u32 {
        let is_shifted = self.spec.nest == Nest::Depthwise && self.spec.stage != OutputStage::Accumulators;
        if is_shifted || self.is_summed_in(lane) { ACC_SHIFT } else { 0 }
    }

    fn lane(&self, weights: &CheckedWeights<'_>, lane: usize, channel: usize) -> Option<Lane> {
        let (nest, acc) = (self.spec.nest, self.acc_shift(lane));
        let output = acc + if nest == Nest::Depthwise { DEPTHWISE_SHIFT } else { GEMM_SHIFT };
        let shifts = (self.spec.stage == OutputStage::RequantizeRelu).then_some(Shifts { acc, output });
        Lane::new(weights, channel, requantize::bias(nest, weights, channel), shifts)
    }

    fn pack_tap(&self, taps: &mut [i32], [lane, tap]: [usize; 2], weight: i8) -> Option<()> {
        let (word, half) = match self.spec.nest {
            Nest::Depthwise => (tap * 2 + lane % 2, lane / 2),
            _ => self.place(tap).map(|place| (place / 2 * 2 + lane / 2, place % 2))?,
        };
        let slot: &mut i16 = bytemuck::must_cast_slice_mut(taps).get_mut(2 * word + half)?;
        *slot = match self.is_full {
            true => *slot | i16::from(weight.cast_unsigned()) << (lane % 2 * 8),
            false => slot.checked_add(i16::from(weight) << self.acc_shift(lane))?,
        };
        Some(())
    }

    /// Where a tap is among the halfwords of a widened patch. A product that requantises for itself widens the whole
    /// words of each row, and then what the rows have left over, from their ends.
    fn place(&self, tap: usize) -> Option<usize> {
        if self.spec.nest == Nest::Gemv || self.spec.stage == OutputStage::Accumulators {
            return Some(in_quad_order(tap));
        }
        let (rows, len) = (self.conv.axes[0].size, self.conv.axes[1].size * self.conv.group_channels);
        let (row, at, whole) = (tap.checked_div(len)?, tap.checked_rem(len)?, len / 4 * 4);
        Some(if at < whole { in_quad_order(row * whole + at) } else { rows * (whole + len - 1 - at) + row })
    }
}
