//! Requantisation in four instructions, and the proof that it is exact for a channel.
//!
//! TFLite rounds twice: `h = (acc * mantissa + 2^30) >> 31`, then `(h + 2^(s-1) - (h < 0)) >> s`.
//! Both are floors, so they merge into one. With `high` the top word of `(acc << 8) * mantissa`:
//!
//! ```text
//! output = (((high + 2^6 - (acc < 0) * 2^7) >> (s+6)) + 2 * zero_point + 1) >> 1
//! ```
//!
//! That is `smmla`, `asr`, `add` and `ssat`. The sign term is dropped when the zero point is the lowest
//! output. It all holds while nothing overflows, which the weights decide: they bound the accumulator for
//! every input.

use crate::kernel::nest::int8::scaling::{Requantization, Scaling};
use crate::quant::Multiplier;

/// The assembly holds accumulators shifted left by this many bits.
pub(super) const ACC_SHIFT: u32 = 8;

/// The fraction bits that `high` has beyond `h`.
const EXTRA_BITS: i32 = ACC_SHIFT as i32 - 1;

/// The scaling, if nothing overflows. Its shift is `s + 6`.
pub(super) fn prove(
    &Requantization { multiplier, zero_point, range, .. }: &Requantization,
) -> Option<Scaling> {
    let Multiplier { mantissa, exponent } = multiplier;
    // With no right shift, TFLite rounds only once.
    if exponent >= 0 {
        return None;
    }
    let shift = EXTRA_BITS - 1 - exponent;
    // Kernels that round negative accumulators add everything before they shift.
    let addend = (1 << (EXTRA_BITS - 1)) + ((2 * i64::from(zero_point) + 1) << shift);
    for acc in range {
        let shifted = i32::try_from(acc.checked_mul(1 << ACC_SHIFT)?).ok()?;
        let total = ((i64::from(shifted) * i64::from(mantissa)) >> 32) + addend;
        // The addend alone may wrap, if the total does not.
        i32::try_from(total).and(i32::try_from(total - (1 << EXTRA_BITS))).ok()?;
    }
    Some(Scaling { mantissa, shift: shift as u8 })
}
