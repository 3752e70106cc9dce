//! Turns a kernel's sums into codes, for any weights. The table is every bias, then the multipliers.

use super::format::Header;
use super::{Nest, Scales};
use crate::op::CheckedWeights;
use crate::quant::Multiplier;

pub(super) const fn table_words(filters: usize, scales: Scales) -> usize {
    match scales {
        Scales::PerChannel => filters + 2 * filters,
        Scales::Shared => filters + 2,
    }
}

pub(super) fn pack(
    nest: Nest,
    filters: usize,
    weights: &CheckedWeights<'_>,
    table: &mut [i32],
) -> Option<()> {
    let (biases, multipliers) = table.split_at_mut_checked(filters)?;
    for (channel, bias) in biases.iter_mut().enumerate() {
        *bias = nest.bias(weights, channel);
    }
    for (channel, slot) in multipliers.as_chunks_mut().0.iter_mut().enumerate() {
        let multiplier = weights.multiplier(channel)?;
        *slot = [multiplier.mantissa, multiplier.exponent];
    }
    Some(())
}

impl Nest {
    /// What a channel's sum starts from. Depthwise kernels skip padding, so they must take the zero
    /// point off each input themselves.
    pub(in crate::backend::cpu) fn bias(self, weights: &CheckedWeights<'_>, channel: usize) -> i32 {
        match self {
            Self::Gemm | Self::Gemv => weights.folded_bias(channel),
            Self::Depthwise => weights.bias(channel),
        }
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
    pub(super) fn code(&self, channel: usize, sum: i32) -> Option<i8> {
        let &[mantissa, exponent] = self.multipliers.get(channel).or(self.multipliers.first())?;
        let scaled = Multiplier { mantissa, exponent }.apply(sum.wrapping_add(*self.biases.get(channel)?));
        Some(self.header.clamp.apply(scaled.saturating_add(self.header.output_zero_point.into())))
    }
}
