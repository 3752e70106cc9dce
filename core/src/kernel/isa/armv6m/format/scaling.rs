//! A channel's bias and multiplier, in two words. `requantize` has the arithmetic that they are for.

use crate::kernel::nest::int8::scaling::Scaling;
use crate::quant::Multiplier;

/// A channel's shift takes this many bits, below its bias.
pub(crate) const SHIFT_BITS: u32 = 6;

/// The fraction bits of an estimate. The ten above them hold any output's distance from zero.
pub(crate) const FRACTION_BITS: i32 = 22;

/// `None` unless the bias fits above the shift, and the multiplier is below a half. The shift is what leaves
/// the mantissa as the multiplier with [`FRACTION_BITS`]. `requantize` is exact for every accumulator.
pub(super) fn prove(bias: i32, Multiplier { mantissa, exponent }: Multiplier) -> Option<Scaling> {
    bias.checked_mul(1 << SHIFT_BITS)?;
    (exponent < 0).then_some(Scaling { mantissa, shift: (31 - FRACTION_BITS - exponent) as u8 })
}

/// The multiplier that [`prove`] was given.
#[inline(always)]
pub(super) fn multiplier(mantissa: i32, shift: u32) -> Multiplier {
    Multiplier { mantissa, exponent: (31 - FRACTION_BITS - shift as i32).clamp(-31, -1) }
}
