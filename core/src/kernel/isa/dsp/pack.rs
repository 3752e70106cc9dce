//! Panels for the DSP kernels. One that requantises reads `[biases, taps, scalings]`, and an `acc32`
//! kernel just taps.
//!
//! `smlad` multiplies the two halves of a word by those of another, and `sxtb16` splits four bytes
//! into the even and the odd pair. So everything is ordered `0, 2, 1, 3`.
//!
//! A matrix product's halfword holds two filters' weights as `a + 256 * b`. Used as it is, it adds
//! up to `A + 256 * B`, and after one `sxtb16` to `A`. The difference is `B << 8`, so the second
//! filter's weights are never unpacked.

use super::scaling::ACC_SHIFT;
use crate::kernel::nest::int8::format::{Format, weight_words};
use crate::kernel::nest::int8::scaling::{Channel, Packer, Requantization, Scaling, own_words, table_words};
use crate::kernel::nest::int8::{LANES, requantize};
use crate::kernel::nest::spec::{Nest, OutputStage, Spec};
use crate::op::{CheckedWeights, ConvGeometry};

/// The pixels in a tile.
pub(super) const PIXELS: usize = 2;

/// A tile holds four values of each patch in turn, widened to 16 bits: this many words a quad.
pub(super) const TILE_QUAD_WORDS: usize = 2 * PIXELS;

pub(super) const BIAS_WORDS: usize = LANES;

#[inline(always)]
pub(super) const fn format(spec: &Spec, conv: &ConvGeometry) -> Format {
    let depth = conv.depth();
    let taps = if matches!(spec.nest, Nest::Depthwise) { 2 * depth } else { weight_words(spec.nest, depth) };
    let (table_words, panel_words) = match spec.stage {
        OutputStage::Accumulators => (requantize::table_words(conv.filters(), spec.scales), taps),
        _ => (table_words(spec.scales), BIAS_WORDS + taps + own_words(spec.scales)),
    };
    Format::new(spec.nest, conv, table_words, panel_words)
}

/// The panels of a kernel that requantises.
pub(super) struct Panels;

impl Packer for Panels {
    fn prove(channel: &Requantization) -> Option<Scaling> {
        super::scaling::prove(channel)
    }

    fn bias(nest: Nest, weights: &CheckedWeights<'_>, channel: usize) -> i32 {
        requantize::bias(nest, weights, channel)
    }

    /// Biases start the accumulators, so they take the same form: `A` and `A + (B << 8)` in a matrix product.
    fn pack_channel(spec: &Spec, panel: &mut [i32], lane: usize, channel: &Channel) -> Option<()> {
        if spec.nest != Nest::Depthwise && lane.is_multiple_of(2) {
            panel.get_mut(lane..lane + 2)?.fill(channel.bias);
        } else {
            let slot = panel.get_mut(lane)?;
            *slot = slot.wrapping_add(channel.bias << ACC_SHIFT);
        }
        channel.scaling.pack_own(spec.scales, lane, panel)
    }

    fn pack_weight(spec: &Spec, panel: &mut [i32], at: [usize; 2], weight: i8) -> Option<()> {
        pack_tap(spec, panel.get_mut(BIAS_WORDS..)?, at, weight)
    }
}

pub(super) fn pack_tap(spec: &Spec, taps: &mut [i32], [lane, tap]: [usize; 2], weight: i8) -> Option<()> {
    let (word, half, is_shifted) = match spec.nest {
        Nest::Gemm | Nest::Gemv => (tap / 4 * 4 + tap % 2 * 2 + lane / 2, tap % 4 / 2, lane % 2 == 1),
        Nest::Depthwise => (tap * 2 + lane % 2, lane / 2, spec.stage != OutputStage::Accumulators),
    };
    let slot: &mut i16 = bytemuck::must_cast_slice_mut(taps).get_mut(2 * word + half)?;
    *slot = slot.checked_add(i16::from(weight) << if is_shifted { ACC_SHIFT } else { 0 })?;
    Some(())
}
