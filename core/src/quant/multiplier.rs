//! Scaling integers by a real factor, without floats.

use super::fixed::{multiply, shift_right};
use crate::{Error, ErrorKind};

/// The factor `mantissa / 2^31 * 2^exponent`. A new one's mantissa is zero or at least `2^30`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Multiplier {
    pub mantissa: i32,
    pub exponent: i32,
}

impl Multiplier {
    pub(crate) const HALF: Self = Self { mantissa: 1 << 30, exponent: 0 };

    /// The nearest multiplier to `factor`; below `2^-32` that is zero. `None` if the factor is
    /// negative or not finite.
    pub const fn new(factor: f64) -> Option<Self> {
        if !factor.is_finite() || factor < 0.0 {
            return None;
        }
        let bits = factor.abs().to_bits();
        let significand = bits & ((1 << 52) - 1) | 1 << 52;
        let rounded = (significand + (1 << 21)) >> 22;
        let carry = (rounded >> 31) as i32;
        match (bits >> 52) as i32 - 1022 + carry {
            ..-31 => Some(Self { mantissa: 0, exponent: 0 }),
            exponent => Some(Self { mantissa: (rounded >> carry) as i32, exponent }),
        }
    }

    /// As [`new`](Self::new), with an error that names `op`.
    pub(crate) const fn checked(op: &'static str, factor: f64) -> Result<Self, Error> {
        let Some(multiplier) = Self::new(factor) else {
            let (what, rule) = ("the factor that the scales make", "be finite and not negative");
            return Err(Error::new(op, ErrorKind::Scale { what, found: factor as f32, rule }));
        };
        Ok(multiplier)
    }

    /// The factor over a positive `count`, truncated as TFLite Micro's mean does.
    pub(crate) const fn divided_by(self, count: usize) -> Self {
        let Some(shift) = count.checked_ilog2() else { return self };
        let room = if self.exponent > 0 { 32 } else { 31 + self.exponent };
        let shift = if (shift as i32) < room { shift as i32 } else { room };
        Self {
            mantissa: (((self.mantissa as u64) << shift) / count as u64) as i32,
            exponent: self.exponent - shift,
        }
    }

    /// The factor over `2^bits`.
    pub(crate) const fn shifted_right(self, bits: u32) -> Self {
        match self.exponent - bits as i32 {
            exponent @ -31.. if self.mantissa != 0 => Self { exponent, ..self },
            _ => Self { mantissa: 0, exponent: 0 },
        }
    }

    /// `value` times the factor, rounded twice as TFLite Micro does. It wraps where
    /// [`can_overflow`](Self::can_overflow) says so.
    #[inline(always)]
    pub const fn apply(self, value: i32) -> i32 {
        if self.exponent >= 0 {
            multiply(value.wrapping_shl(self.exponent as u32), self.mantissa)
        } else {
            shift_right(multiply(value, self.mantissa), self.exponent.unsigned_abs())
        }
    }

    /// A 64-bit `value` times the factor's leading 15 bits, rounded once as TFLite Micro does. It wraps
    /// where [`can_overflow_wide`](Self::can_overflow_wide) says so.
    #[inline(always)]
    pub(crate) const fn apply_wide(self, value: i64) -> i32 {
        let (mantissa, bits, half) = self.wide_parts();
        value.wrapping_mul(mantissa as i64).wrapping_add(half).wrapping_shr(bits) as i32
    }

    /// What [`apply_wide`](Self::apply_wide) multiplies by, the bits that it drops, and half of those.
    #[inline(always)]
    pub(crate) const fn wide_parts(self) -> (i32, u32, i64) {
        let mantissa = if self.mantissa < 0x7FFF_0000 { (self.mantissa + (1 << 15)) >> 16 } else { 0x7FFF };
        let bits = 15_i32.wrapping_sub(self.exponent) as u32;
        (mantissa, bits, 1_i64.wrapping_shl(bits.wrapping_sub(1)))
    }
}

#[cfg(test)]
mod tests {
    use super::Multiplier;

    fn parts(factor: f64) -> Option<(i32, i32)> {
        Multiplier::new(factor).map(|it| (it.mantissa, it.exponent))
    }

    #[test]
    fn splits_a_factor_into_mantissa_and_exponent() {
        assert_eq!(parts(1.0), Some((1 << 30, 1)));
        assert_eq!(parts(0.375), Some((3 << 29, -1)));
        assert_eq!(parts(1.0 - 1e-12), Some((1 << 30, 1)), "rounding carries into the exponent");
        assert_eq!(parts(2_f64.powi(-32)), Some((1 << 30, -31)));
        for tiny in [2_f64.powi(-33), 0.0, -0.0] {
            assert_eq!(parts(tiny), Some((0, 0)));
        }
        assert_eq!(parts(2_f64.powi(140)), Some((1 << 30, 141)));
        for bad in [-1.0, f64::NAN, f64::INFINITY] {
            assert_eq!(parts(bad), None);
        }
    }

    #[test]
    fn division_truncates_and_keeps_the_exponent_in_range() {
        let divided = |mantissa, exponent, count| {
            let Multiplier { mantissa, exponent } = Multiplier { mantissa, exponent }.divided_by(count);
            (mantissa, exponent)
        };
        assert_eq!(divided(1 << 30, 1, 3), (715_827_882, 0));
        assert_eq!(divided(1 << 30, -29, 64), (1 << 26, -31));
    }

    #[test]
    fn rounds_twice() {
        let quarter = Multiplier::new(0.25).unwrap();
        // 5 / 4 is 1.25, but 5 / 2 rounds to 3, and 3 / 2 to 2.
        assert_eq!([5, -5, -6, 4].map(|value| quarter.apply(value)), [2, -1, -2, 1]);
    }
}
