//! A quick form of quantised addition, with one rounding in place of four, that knows when it is exact.
//!
//! In output steps, the exact rule's earlier roundings move the real sum by at most `1.5 * 2^-s`, where `s` is the
//! last one's shift. The estimate has `s + 2` fraction bits, so that is 6 of its units, and rounding its two factors
//! costs at most 255 more. So both give the same step unless the estimate is within that many units of a tie.

use super::LANES;
use super::vectors::Vectors;
use crate::kernel::nest::add::coarse_and_fine;
use crate::op::Add;
use crate::quant::Multiplier;

const MARGIN: i32 = 6 + 255 + 1;

#[derive(Clone, Copy)]
pub(super) struct Estimate {
    /// The coarse input's, then the fine one's.
    factors: [i32; 2],
    /// The zero points' share, a half and the margin.
    offset: i32,
    fraction_bits: u32,
}

impl Estimate {
    /// `None` where too many sums would be near a tie, or the fraction would not fit.
    #[inline(always)]
    pub(super) fn new(add: &Add) -> Option<Self> {
        let ((coarse, fine), Multiplier { mantissa, exponent }) = (coarse_and_fine(add), add.to_output);
        let from_fine = add.terms[fine].1;
        ((-28..=-14).contains(&exponent)
            && (from_fine.exponent < 0 || from_fine == Multiplier::HALF || from_fine.mantissa == 0))
            .then_some(())?;
        let rounded = |value: i64, shift: u32| ((value.checked_shr(shift - 1).unwrap_or(0) + 1) >> 1) as i32;
        // Neither is above 2^21, since no input is scaled by over a half. So every sum fits.
        let mut factors = [
            rounded(mantissa.into(), 10),
            rounded(
                i64::from(mantissa) * i64::from(from_fine.mantissa),
                40 + from_fine.exponent.unsigned_abs(),
            ),
        ];
        if add.subtracts {
            factors[usize::from(fine == 1)] *= -1;
        }
        let fraction_bits = exponent.unsigned_abs() + 2;
        let zero = factors[0] * add.terms[coarse].0 + factors[1] * add.terms[fine].0;
        Some(Self { factors, offset: (1 << fraction_bits >> 1) + MARGIN - zero, fraction_bits })
    }

    /// The output's steps, if they are sure to be the exact rule's.
    #[inline(always)]
    pub(super) fn steps<V: Vectors>(
        &self,
        vectors: V,
        [coarse, fine]: [[i8; LANES]; 2],
    ) -> Option<V::Accumulators> {
        let sums =
            vectors.add(vectors.widen(coarse, 0, self.factors[0]), vectors.widen(fine, 0, self.factors[1]));
        let sums = vectors.add(sums, vectors.load(&[self.offset; LANES]));
        vectors.whole_parts(sums, self.fraction_bits, 2 * MARGIN)
    }
}
