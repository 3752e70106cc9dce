//! Requantises a kernel's accumulators, for any weights. The table is every bias, then the multipliers.

use super::format::{Format, Header};
use crate::kernel::nest::spec::{Nest, Scales, Spec};
use crate::op::{CheckedWeights, ConvGeometry};
use crate::quant::Multiplier;

pub(crate) const fn table_words(filters: usize, scales: Scales) -> usize {
    match scales {
        Scales::PerChannel => filters + 2 * filters,
        Scales::Shared => filters + 2,
    }
}

/// Packs a layer for a kernel that hands back its accumulators. `pack_weight` stores the weight of a
/// `[lane, tap]` in a panel.
pub(crate) fn pack(
    format: Format,
    spec: &Spec,
    (conv, weights): (&ConvGeometry, &CheckedWeights<'_>),
    words: &mut [i32],
    pack_weight: impl Fn(&mut [i32], [usize; 2], i8) -> Option<()>,
) -> Option<()> {
    let (table, panels) = format.start_packing(weights, words)?;
    let (biases, multipliers) = table.split_at_mut_checked(conv.filters())?;
    for (channel, slot) in biases.iter_mut().enumerate() {
        *slot = bias(spec.nest, weights, channel);
    }
    for (channel, slot) in multipliers.as_chunks_mut().0.iter_mut().enumerate() {
        let multiplier = weights.multiplier(channel)?;
        *slot = [multiplier.mantissa, multiplier.exponent];
    }
    format.for_each_lane(spec.nest, conv, panels, &|panel, lane, channel| {
        weights
            .filter(channel)
            .enumerate()
            .try_for_each(|(tap, weight)| pack_weight(panel, [lane, tap], weight))
    })
}

/// What a channel's accumulator starts from. A depthwise kernel that skips the padding takes the zero point
/// off each input itself, so it cannot be folded into the bias.
pub(crate) fn bias(nest: Nest, weights: &CheckedWeights<'_>, channel: usize) -> i32 {
    match nest {
        Nest::Gemm | Nest::Gemv => weights.folded_bias(channel),
        Nest::Depthwise => weights.bias(channel),
    }
}

pub(super) struct Requantizer<'a> {
    header: Header,
    biases: &'a [i32],
    multipliers: &'a [[i32; 2]],
}

impl<'a> Requantizer<'a> {
    #[inline(always)]
    pub(super) fn new(header: Header, table: &'a [i32], filters: usize) -> Option<Self> {
        let (biases, multipliers) = table.split_at_checked(filters)?;
        Some(Self { header, biases, multipliers: multipliers.as_chunks().0 })
    }

    #[inline(always)]
    pub(super) fn apply(&self, channel: usize, acc: i32) -> Option<i8> {
        let &[mantissa, exponent] = self.multipliers.get(channel).or(self.multipliers.first())?;
        let scaled = Multiplier { mantissa, exponent }.apply(acc.wrapping_add(*self.biases.get(channel)?));
        Some(self.header.clamp.apply(scaled.saturating_add(self.header.output_zero_point.into())))
    }
}
