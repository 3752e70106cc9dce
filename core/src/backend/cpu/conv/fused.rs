//! What the sets that requantise for themselves share: a channel's scaling, and how it is packed.

use super::{LANES, Scales};
use crate::Code;
use crate::op::CheckedWeights;
use crate::quant::Multiplier;

/// A mantissa for each lane, then a byte of shift for each.
pub(in crate::backend::cpu) const SCALING_WORDS: usize = LANES + 1;

/// What a [`constant_sum`] is for.
pub(in crate::backend::cpu) const QUARTER: Multiplier = Multiplier { exponent: -1, ..Multiplier::HALF };

/// A multiplier in the form that one set's kernels read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::backend::cpu) struct Scaling {
    pub(in crate::backend::cpu) mantissa: i32,
    pub(in crate::backend::cpu) shift: u8,
}

/// Gives a set's scaling for a multiplier, if that is exact with this output zero point and range of sums.
pub(in crate::backend::cpu) type Proof = fn(Multiplier, i8, [i64; 2]) -> Option<Scaling>;

/// How a fused kernel computes one output channel.
pub(in crate::backend::cpu) struct Channel {
    pub(in crate::backend::cpu) scaling: Scaling,
    /// If every input gives one code: a sum that gives it too. The weights are then left at zero.
    pub(in crate::backend::cpu) constant_sum: Option<i32>,
}

impl Channel {
    /// `None` if some input would make the fused form differ from TFLite's.
    pub(in crate::backend::cpu) fn new(
        weights: &CheckedWeights<'_>,
        channel: usize,
        prove: Proof,
    ) -> Option<Self> {
        let zero_point = weights.output_zero_point();
        if let Some(scaling) = prove(weights.multiplier(channel)?, zero_point, weights.sum_range(channel)) {
            return Some(Self { scaling, constant_sum: None });
        }
        let sum = constant_sum(weights, channel)?;
        Some(Self { scaling: prove(QUARTER, zero_point, [sum.into(); 2])?, constant_sum: Some(sum) })
    }
}

/// If the channel has one code for all inputs, a small sum that [`QUARTER`] scales to it. Training leaves
/// dead channels with huge biases, which would otherwise spoil the whole layer.
pub(in crate::backend::cpu) fn constant_sum(weights: &CheckedWeights<'_>, channel: usize) -> Option<i32> {
    let (multiplier, zero_point) = (weights.multiplier(channel)?, i32::from(weights.output_zero_point()));
    // Scaling never decreases, since no layer that can overflow gets these kernels.
    let [least, greatest] = weights
        .sum_range(channel)
        .map(|sum| i8::saturate(multiplier.apply(sum as i32).saturating_add(zero_point)));
    (least == greatest).then(|| 4 * (i32::from(least) - zero_point))
}

/// A shared scaling is in the table, and not in the panels.
pub(in crate::backend::cpu) const fn table_words(scales: Scales) -> usize {
    match scales {
        Scales::PerChannel => 0,
        Scales::Shared => SCALING_WORDS,
    }
}

/// The words of scalings that each panel has of its own.
pub(in crate::backend::cpu) const fn own_words(scales: Scales) -> usize {
    SCALING_WORDS - table_words(scales)
}

pub(super) fn pack_table(weights: &CheckedWeights<'_>, prove: Proof, table: &mut [i32]) -> Option<()> {
    let scaling = Channel::new(weights, 0, prove)?.scaling;
    (0..LANES).try_for_each(|lane| scaling.pack(lane, table))
}

impl Scaling {
    /// Does nothing if `words` is empty, because the scalings are kept elsewhere.
    pub(in crate::backend::cpu) fn pack(self, lane: usize, words: &mut [i32]) -> Option<()> {
        if let Some((shifts, mantissas)) = words.split_last_mut() {
            *mantissas.get_mut(lane)? = self.mantissa;
            *bytemuck::bytes_of_mut(shifts).get_mut(lane)? = self.shift;
        }
        Some(())
    }
}
