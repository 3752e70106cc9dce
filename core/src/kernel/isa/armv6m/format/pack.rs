//! A panel is its taps, a word of bias and shift for each lane, then a mantissa for each unless the
//! table holds those.
//!
//! A depthwise word holds one tap of four lanes. A matrix product has a word for each lane in turn,
//! which holds four of its taps.

use super::scaling::{self, SHIFT_BITS};
use crate::kernel::nest::int8::LANES;
use crate::kernel::nest::int8::format::{Format, weight_words};
use crate::kernel::nest::int8::scaling::{Channel, Packer, Requantization, Scaling};
use crate::kernel::nest::spec::{Nest, Scales, Spec};
use crate::op::{CheckedWeights, ConvGeometry};

/// Where a word keeps each of its four weights. Thumb-1 takes either end byte in one instruction,
/// and `rev16` brings the other two to the ends.
const BYTE_OF: [usize; 4] = [0, 3, 1, 2];

/// The mantissas that end each panel. Shared ones are the table instead.
const fn own_mantissas(scales: Scales) -> usize {
    if matches!(scales, Scales::Shared) { 0 } else { LANES }
}

#[inline(always)]
pub(crate) const fn format(spec: &Spec, conv: &ConvGeometry) -> Format {
    let own = own_mantissas(spec.scales);
    Format::new(spec.nest, conv, LANES - own, weight_words(spec.nest, conv.depth()) + LANES + own)
}

pub(crate) struct Panels;

impl Packer for Panels {
    fn prove(channel: &Requantization) -> Option<Scaling> {
        scaling::prove(channel.bias, channel.multiplier)
    }

    /// Kernels clamp only on the side that an accumulator's sign points to.
    fn takes_range(weights: &CheckedWeights<'_>) -> bool {
        (weights.clamp().min..=weights.clamp().max).contains(&weights.output_zero_point())
    }

    /// A tile adds one to the value of each odd tap, since twice -128 * -128 has no room in half a word.
    fn bias(nest: Nest, weights: &CheckedWeights<'_>, channel: usize) -> i32 {
        let odd = weights.filter(channel).skip(1).step_by(2).filter(|_| nest == Nest::Gemm);
        odd.fold(weights.folded_bias(channel), |bias, weight| bias.wrapping_sub(weight.into()))
    }

    /// Each channel keeps its own shift, beside its bias.
    fn can_share(first: Scaling, other: Scaling) -> bool {
        first.mantissa == other.mantissa
    }

    fn pack_shared(scaling: Scaling, table: &mut [i32]) -> Option<()> {
        table.fill(scaling.mantissa);
        Some(())
    }

    fn pack_channel(spec: &Spec, panel: &mut [i32], lane: usize, channel: &Channel) -> Option<()> {
        let (rest, mantissas) =
            panel.split_at_mut_checked(panel.len().checked_sub(own_mantissas(spec.scales))?)?;
        *rest.last_chunk_mut::<LANES>()?.get_mut(lane)? =
            channel.bias << SHIFT_BITS | i32::from(channel.scaling.shift);
        if let Some(slot) = mantissas.get_mut(lane) {
            *slot = channel.scaling.mantissa;
        }
        Some(())
    }

    fn pack_weight(spec: &Spec, panel: &mut [i32], [lane, tap]: [usize; 2], weight: i8) -> Option<()> {
        let (word, place) = match spec.nest {
            Nest::Gemm | Nest::Gemv => (tap / 4 * LANES + lane, tap % 4),
            Nest::Depthwise => (tap, lane),
        };
        *bytemuck::must_cast_slice_mut(panel).get_mut(4 * word + BYTE_OF.get(place)?)? = weight;
        Some(())
    }
}
