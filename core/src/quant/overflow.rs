//! Scaling where TFLite Micro's integers overflow, and the proofs that an op never gets there.
//!
//! The saturating functions round as TFLite Micro does, so they give its bits wherever it does not overflow.
//! They are slower, so an op uses them only if some input can make it overflow.

use super::Multiplier;
use crate::DType;

/// The greatest exponent that leaves [`Multiplier::apply_wide`] a bit to round.
const MAX_WIDE_EXPONENT: i32 = 14;

/// A 64-bit accumulator up to this size has a product with a 15-bit mantissa that fits. Any larger one
/// scales to at least `2^16`, or is multiplied by zero.
const MAX_WIDE_ACCUMULATOR: i64 = 1 << 48;

impl Multiplier {
    /// Whether [`apply`](Self::apply) is wrong for some value from `-magnitude` to `magnitude`.
    #[inline(always)]
    pub const fn can_overflow(self, magnitude: u64) -> bool {
        let left = if self.exponent > 0 { self.exponent } else { 0 };
        left > 30 || magnitude > (i32::MAX >> left) as u64
    }

    /// The same for [`apply_wide`](Self::apply_wide).
    #[inline(always)]
    pub(crate) const fn can_overflow_wide(self, magnitude: u64) -> bool {
        self.exponent > MAX_WIDE_EXPONENT
            || magnitude > MAX_WIDE_ACCUMULATOR as u64
            || magnitude > ((i32::MAX as u64) << 31).wrapping_shr((31 + self.exponent) as u32)
    }

    /// As [`apply`](Self::apply), for any value and exponent. It is exact up to `2^59`, and any larger result
    /// is at least that. An `i32` can be added to it without overflow.
    #[inline(never)]
    pub(crate) const fn apply_unbounded(self, value: i64) -> i64 {
        let (left, right) = match self.exponent {
            62.. => (62, 0),
            left @ 0.. => (left as u32, 0),
            exponent => (0, exponent.unsigned_abs()),
        };
        let (shifted, mantissa) = (within(value, i64::MAX >> left) << left, self.mantissa as i64);
        // The product has up to 94 bits, so it is made in two halves. Only junk for packed weights wraps.
        let product = (shifted >> 31)
            .wrapping_mul(mantissa)
            .wrapping_add(((shifted & i32::MAX as i64) * mantissa + (1 << 30)) >> 31);
        let magnitude =
            product.unsigned_abs().wrapping_add(1_u64.wrapping_shl(right) >> 1).wrapping_shr(right) as i64;
        if product < 0 { magnitude.wrapping_neg() } else { magnitude }
    }

    /// As [`apply`](Self::apply), for any value and exponent.
    #[inline(always)]
    pub const fn apply_saturating(self, value: i64) -> i32 {
        saturated(self.apply_unbounded(value))
    }

    /// As [`apply_wide`](Self::apply_wide), for any value and exponent, and an output of int16.
    #[inline(never)]
    pub(crate) const fn apply_wide_saturating(self, value: i64) -> i32 {
        if self.exponent > MAX_WIDE_EXPONENT {
            return self.apply_saturating(value);
        }
        let (mantissa, bits, half) = self.wide_parts();
        saturated(
            (within(value, MAX_WIDE_ACCUMULATOR) * mantissa as i64).wrapping_add(half).wrapping_shr(bits),
        )
    }

    /// [`apply_saturating`](Self::apply_saturating) if `SATURATES`, and else [`apply`](Self::apply).
    #[inline(always)]
    pub(crate) const fn scale<const SATURATES: bool>(self, value: i32) -> i32 {
        if SATURATES { self.apply_saturating(value as i64) } else { self.apply(value) }
    }

    /// The same choice for [`apply_wide`](Self::apply_wide).
    #[inline(always)]
    pub(crate) const fn scale_wide<const SATURATES: bool>(self, value: i64) -> i32 {
        if SATURATES { self.apply_wide_saturating(value) } else { self.apply_wide(value) }
    }
}

/// The furthest that a quantised value of `dtype`, which has 8 or 16 bits, can be from `zero_point`.
#[inline(always)]
pub(crate) const fn max_steps(dtype: DType, zero_point: i32) -> u64 {
    let (lowest, highest) = match dtype {
        DType::I8 => (i8::MIN as i32, i8::MAX as i32),
        DType::U8 => (0, u8::MAX as i32),
        _ => (i16::MIN as i32, i16::MAX as i32),
    };
    let (below, above) = (zero_point.abs_diff(lowest), zero_point.abs_diff(highest));
    (if below > above { below } else { above }) as u64
}

/// The nearest `i32`.
#[inline(always)]
pub(crate) const fn saturated(value: i64) -> i32 {
    if value as i32 as i64 == value { value as i32 } else { (value >> 63) as i32 ^ i32::MAX }
}

#[inline(always)]
const fn within(value: i64, limit: i64) -> i64 {
    if value.unsigned_abs() > limit as u64 { value.signum() * limit } else { value }
}

#[cfg(test)]
mod tests {
    use super::Multiplier;

    /// Factors from `2^-33` to `2^69`, each with values beside every power of two.
    fn samples() -> impl Iterator<Item = (f64, Multiplier, i64)> {
        let factors = (-33..70).flat_map(|power| [1.0, 1.37, 1.999_999].map(|it| it * 2_f64.powi(power)));
        factors.flat_map(|factor| {
            let values = (0..63).flat_map(|power| [(1 << power) - 1, 1 << power, (1 << power) / 3 * 4 + 1]);
            let values = values.flat_map(|value: i64| [value, -value]).chain([i64::MIN, i64::MAX]);
            values.map(move |value| (factor, Multiplier::new(factor).unwrap(), value))
        })
    }

    #[test]
    fn saturating_changes_no_result_that_cannot_overflow() {
        let mut compared = [0; 2];
        for (factor, multiplier, value) in samples() {
            if !multiplier.can_overflow(value.unsigned_abs()) {
                assert_eq!(
                    multiplier.apply_saturating(value),
                    multiplier.apply(value as i32),
                    "{value} * {factor}"
                );
                compared[0] += 1;
            }
            if !multiplier.can_overflow_wide(value.unsigned_abs()) {
                assert_eq!(
                    multiplier.apply_wide_saturating(value),
                    multiplier.apply_wide(value),
                    "{value} * {factor}"
                );
                compared[1] += 1;
            }
        }
        assert!(compared.iter().all(|&count| count > 20_000), "{compared:?}");
    }

    #[test]
    fn saturating_gives_the_true_product() {
        for (factor, multiplier, value) in samples().filter(|(_, multiplier, _)| multiplier.mantissa != 0) {
            let product = value as f64 * factor;
            let error = f64::from(multiplier.apply_saturating(value))
                - product.clamp(i32::MIN.into(), i32::MAX.into());
            assert!(error.abs() <= 0.75 + product.abs().min(3e9) * 1e-9, "{value} * {factor}");
            // The mantissa has only 15 bits here.
            let wide = multiplier.apply_wide_saturating(value).clamp(-65536, 65536);
            assert!((f64::from(wide) - product.clamp(-65536.0, 65536.0)).abs() <= 2.5, "{value} * {factor}");
        }
    }
}
