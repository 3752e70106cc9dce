//! A channel's bias and multiplier, in two words. `codes` has the arithmetic that they are for.

use crate::backend::cpu::conv::fused::{QUARTER, constant_sum};
use crate::op::CheckedWeights;
use crate::quant::Multiplier;

/// A channel's shift takes this many bits, below its bias.
pub(super) const SHIFT_BITS: u32 = 6;

/// The fraction bits of an estimate. The ten above them hold any code's distance from zero.
pub(super) const FRACTION_BITS: i32 = 22;

/// How a kernel computes one output channel.
pub(super) struct Channel {
    /// The shift is what leaves `mantissa` as the multiplier with [`FRACTION_BITS`].
    pub(super) bias_and_shift: i32,
    pub(super) mantissa: i32,
    /// The bias alone gives the code, and the weights are to be left at zero.
    pub(super) is_constant: bool,
}

impl Channel {
    /// `None` if the channel does not fit that form.
    pub(super) fn new(weights: &CheckedWeights<'_>, channel: usize) -> Option<Self> {
        Self::scaled(weights.folded_bias(channel), weights.multiplier(channel)?).or_else(|| {
            Some(Self { is_constant: true, ..Self::scaled(constant_sum(weights, channel)?, QUARTER)? })
        })
    }

    pub(super) fn scaled(bias: i32, Multiplier { mantissa, exponent }: Multiplier) -> Option<Self> {
        let bias_and_shift = bias.checked_mul(1 << SHIFT_BITS)? | (31 - FRACTION_BITS - exponent);
        (exponent < 0).then_some(Self { bias_and_shift, mantissa, is_constant: false })
    }
}
