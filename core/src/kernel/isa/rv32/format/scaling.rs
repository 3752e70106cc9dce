//! Requantisation around one `mulh`, and the proof that it is exact for a channel.
//!
//! TFLite's two roundings merge into one, as for the DSP kernels. With `high` the top word of
//! `(acc << 2) * mantissa`, and a right shift `s` of at least one:
//!
//! ```text
//! output = (high + 1 + ((2 * zero_point + 1) << s) - (high < 0) * 2) >> (s + 1)
//! ```
//!
//! The addend follows from `s`, so a channel stores five bytes. It holds while nothing overflows.

use crate::kernel::nest::int8::scaling::{Requantization, Scaling};
use crate::quant::Multiplier;

/// Accumulators are shifted left by this, so that `high` keeps the bit that the first rounding looks at.
pub(crate) const ACC_SHIFT: u32 = 2;

/// The scaling, if nothing overflows. Its shift is `s`.
pub(super) fn prove(
    &Requantization { multiplier, zero_point, range, .. }: &Requantization,
) -> Option<Scaling> {
    let Multiplier { mantissa, exponent } = multiplier;
    let shift = u8::try_from(-exponent).ok().filter(|shift| (1..31).contains(shift))?;
    // The addend alone may wrap, since the total does not.
    let addend = 1 + ((2 * i64::from(zero_point) + 1) << shift);
    for acc in range {
        let shifted = i32::try_from(acc.checked_mul(1 << ACC_SHIFT)?).ok()?;
        let total = ((i64::from(shifted) * i64::from(mantissa)) >> 32) + addend;
        i32::try_from(total).and(i32::try_from(total - 2)).ok()?;
    }
    Some(Scaling { mantissa, shift })
}
