//! The ways in which TFLite takes a convolution's sum to the steps of its output.

use super::Multiplier;

/// How a sum is scaled by a factor that is held in two words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Rounding {
    /// TFLite's sum has 32 bits. The words are a [`Multiplier`]'s mantissa and exponent.
    Twice,
    /// The sum has 64 bits, and the words are the same.
    Once,
    /// The words are an `f64`, low half first, and the product is rounded as one.
    F64,
}

impl Rounding {
    /// The inverse of `as`.
    #[inline(always)]
    pub(crate) const fn from_code(code: i32) -> Self {
        match code {
            0 => Self::Twice,
            1 => Self::Once,
            _ => Self::F64,
        }
    }

    /// Unless `SATURATES`, the layer must be one that cannot overflow.
    #[inline(always)]
    pub(crate) fn apply<const SATURATES: bool>(
        self,
        factor @ [mantissa, exponent]: [i32; 2],
        sum: i64,
    ) -> i32 {
        let multiplier = Multiplier { mantissa, exponent };
        match self {
            Self::Twice if SATURATES => multiplier.apply_saturating(sum),
            Self::Twice => multiplier.apply(sum as i32),
            Self::Once => multiplier.scale_wide::<SATURATES>(sum),
            Self::F64 => round_as_f64(factor, sum),
        }
    }
}

/// `(sum as f64 * factor).round() as i32` in integers, for a factor that is not negative.
#[inline(never)]
fn round_as_f64([low, high]: [i32; 2], sum: i64) -> i32 {
    const DIGITS: u32 = f64::MANTISSA_DIGITS;
    let significand =
        u64::from(high.cast_unsigned() & 0xF_FFFF | 1 << 20) << 32 | u64::from(low.cast_unsigned());
    // A sum of over 53 bits loses its lowest 11, which leaves a number that an `f64` holds exactly.
    let lost = if sum.unsigned_abs() >> DIGITS == 0 { 0 } else { 0x7FF };
    let product = u128::from(sum.unsigned_abs() & !lost) * u128::from(significand);

    // The leading 64 bits, the last of which also says whether any after them is set.
    let Some(top) = product.checked_ilog2() else { return 0 };
    let aligned = product << (127 - top);
    let leading = (aligned >> 64) as u64 | u64::from(aligned as u64 != 0);
    let (digits, rest) = (leading >> 11, leading & 0x7FF);
    let digits = digits + u64::from(rest + (digits & 1) > 0x400);

    let magnitude = match 1075 + 52 - (high >> 20 & 0x7FF) - top as i32 {
        ..1 => u64::MAX,
        bits @ 1..64 => (digits + (1 << (bits - 1))) >> bits,
        64.. => 0,
    };
    let magnitude = i32::try_from(magnitude).unwrap_or(i32::MAX);
    if sum < 0 { -magnitude } else { magnitude }
}

#[cfg(test)]
mod tests {
    use super::round_as_f64;

    #[test]
    fn integers_round_as_f64_does() {
        let sums =
            (0..4000_i64).flat_map(|n| [n, n * n * 12_347, n << 40, n << 51]).flat_map(|sum| [sum, -sum]);
        for (index, sum) in sums.enumerate() {
            // Products beside a tie are where the rounding to 53 bits shows.
            let tie = (index as f64 + 0.5) / sum.abs().max(1) as f64;
            for factor in [tie, tie.next_down(), tie.next_up(), 0.0, 1e-300, 0.5, 0.3, 2e9] {
                let words = [factor.to_bits() as i32, (factor.to_bits() >> 32) as i32];
                let expected = ((sum as f64 * factor).round() as i32).max(-i32::MAX);
                assert_eq!(round_as_f64(words, sum), expected, "{sum} * {factor}");
            }
        }
    }
}
