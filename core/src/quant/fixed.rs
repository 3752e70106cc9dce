//! Fixed-point arithmetic that gives gemmlowp's bits. `Qn` has `n` integer bits in an `i32`.

/// `a * b / 2^31`, with ties rounded up. No caller has both at `i32::MIN`, which would wrap.
#[inline(always)]
pub(crate) const fn multiply(a: i32, b: i32) -> i32 {
    ((a as i64 * b as i64 + (1 << 30)) >> 31) as i32
}

/// `value / 2^bits` for `bits` below 32, with ties rounded away from zero.
#[inline(always)]
pub const fn shift_right(value: i32, bits: u32) -> i32 {
    let half = 1_u32.wrapping_shl(bits) >> 1;
    let magnitude = (value.unsigned_abs() + half).wrapping_shr(bits) as i32;
    if value < 0 { magnitude.wrapping_neg() } else { magnitude }
}

/// `e^(-2^k)` for `k` from -2 to 4.
const EXP_OF_BIT: [i32; 7] = [1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242];

/// `e^x` in Q0, for `x <= 0` in Q5.
pub(crate) fn exp_of_negative(x: i32) -> i32 {
    exp_of_negative_in::<5>(x)
}

/// `e^x` in Q0, for `x <= 0` with up to 5 integer bits.
#[inline(always)]
pub fn exp_of_negative_in<const BITS: u32>(x: i32) -> i32 {
    if x == 0 {
        return i32::MAX;
    }
    let quarter = 1 << (29 - BITS);
    let remainder = (x & (quarter - 1)) - quarter;
    let mut quarters = (remainder - x) / quarter;
    let mut result = exp_within_a_quarter(remainder << BITS);
    while let Some(&factor) = EXP_OF_BIT.get(quarters.trailing_zeros() as usize) {
        result = multiply(result, factor);
        quarters &= quarters - 1;
    }
    result
}

/// As [`exp_of_negative`], for a loop that is to be vectorised.
#[cfg(int8_vectors)]
#[inline(always)]
pub(crate) fn exp_of_negative_without_branches(x: i32) -> i32 {
    const QUARTER_BIT: usize = 24;
    let remainder = x | -1 << QUARTER_BIT;
    let mut result = exp_within_a_quarter(remainder << 5);
    each!(bit < EXP_OF_BIT.len() => {
        let is_set = remainder.wrapping_sub(x) & 1 << (QUARTER_BIT + bit) != 0;
        result = if is_set { multiply(result, EXP_OF_BIT[bit]) } else { result };
    });
    if x == 0 { i32::MAX } else { result }
}

/// `e^x` for `x` in `-1/4..0`, both in Q0: four terms of the Taylor series around -1/8.
#[cfg_attr(int8_vectors, inline(always))]
fn exp_within_a_quarter(x: i32) -> i32 {
    const EXP_OF_MINUS_EIGHTH: i32 = 1895147668;
    const THIRD: i32 = 715827883;

    let d = x + (1 << 28);
    let d2 = multiply(d, d);
    let (d3, d4) = (multiply(d2, d), multiply(d2, d2));
    let higher_terms = shift_right(multiply(shift_right(d4, 2) + d3, THIRD) + d2, 1);
    EXP_OF_MINUS_EIGHTH.wrapping_add(multiply(EXP_OF_MINUS_EIGHTH, d + higher_terms))
}

/// `1 / (1 + x)` for `x` in `0..1`, both in Q0: three Newton steps in Q2.
pub fn reciprocal_of_one_plus(x: i32) -> i32 {
    const ONE: i32 = 1 << 29;
    const FORTY_EIGHT_SEVENTEENTHS: i32 = 1515870810;
    const MINUS_THIRTY_TWO_SEVENTEENTHS: i32 = -1010580540;

    let half_denominator = (x >> 1) + (1 << 30);
    let mut guess = FORTY_EIGHT_SEVENTEENTHS + multiply(half_denominator, MINUS_THIRTY_TWO_SEVENTEENTHS);
    for _ in 0..3 {
        guess += multiply(guess, ONE - multiply(half_denominator, guess)) * 4;
    }
    guess.saturating_add(guess)
}

#[cfg(test)]
mod tests {
    use super::*;

    const Q0: f64 = (1_u32 << 31) as f64;

    #[test]
    fn shifts_round_ties_away_from_zero() {
        assert_eq!([3, -3, 5, -5, -1].map(|value| shift_right(value, 1)), [2, -2, 3, -3, -1]);
        assert_eq!([i32::MAX, i32::MIN].map(|value| shift_right(value, 31)), [1, -1]);
        assert_eq!(shift_right(i32::MIN, 0), i32::MIN);
    }

    #[test]
    fn exp_and_reciprocal_follow_the_real_functions() {
        for step in (0..i32::MAX).step_by(100_003) {
            let real = f64::from(step) / Q0;
            assert!((f64::from(exp_of_negative(-step)) / Q0 - (-32.0 * real).exp()).abs() < 3e-7);
            assert!((f64::from(reciprocal_of_one_plus(step)) / Q0 - 1.0 / (1.0 + real)).abs() < 1e-8);
        }
    }
}
