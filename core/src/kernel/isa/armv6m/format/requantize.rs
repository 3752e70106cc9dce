//! Exact requantisation, nearly always with one 32-bit multiplication.
//!
//! Let `factor = mantissa >> shift`, the multiplier cut to 22 fraction bits. An accumulator of magnitude
//! `n >= 2^shift` is 256 steps or more from zero, and saturates. For any other, `n * factor` fits a
//! word. It falls short of the true product by less than `n`, and the first of TFLite's two roundings
//! moves the point where the second one tips by at most `factor`, always towards zero. So if
//! `n * factor` and `n * factor + n + factor` agree down to the half bit, rounding either gives
//! TFLite's output. The few accumulators where they differ take the long multiplication.

use super::scaling::{FRACTION_BITS, SHIFT_BITS, multiplier};
use crate::kernel::nest::int8::format::Header;

/// A layer's output range. The zero point lies from `min` to `max`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Range {
    pub(crate) zero_point: i32,
    pub(crate) max: i32,
    /// Accumulators below this give the zero point.
    pub(crate) floor: i32,
    pub(crate) min: i32,
}

impl Range {
    #[inline(always)]
    pub(crate) fn new(Header { output_zero_point, clamp, .. }: Header) -> Self {
        let floor = if clamp.min == output_zero_point { 0 } else { i32::MIN };
        Self { zero_point: output_zero_point.into(), max: clamp.max.into(), floor, min: clamp.min.into() }
    }
}

/// Requantises any accumulator, bias included. The assembly calls it for those that its estimate leaves.
pub(crate) extern "C" fn requantize(bias_and_shift: u32, mantissa: u32, acc: i32, range: &Range) -> i32 {
    let shift = bias_and_shift % (1 << SHIFT_BITS);
    let (magnitude, factor) = (acc.unsigned_abs(), mantissa.wrapping_shr(shift));
    let estimate = magnitude.wrapping_mul(factor);
    let bound = estimate.wrapping_add(magnitude).wrapping_add(factor);
    let steps = if shift >= u32::BITS {
        long_steps(shift, mantissa, acc)
    } else if magnitude >> shift != 0 {
        256
    } else if (estimate ^ bound) >> (FRACTION_BITS - 1) == 0 {
        (estimate >> (FRACTION_BITS - 1)).div_ceil(2) as i32
    } else {
        long_steps(shift, mantissa, acc)
    };
    if acc < 0 {
        range.zero_point.wrapping_sub(steps).max(range.min)
    } else {
        range.zero_point.wrapping_add(steps).min(range.max)
    }
}

/// How far the scaled accumulator is from zero.
#[cold]
#[inline(never)]
fn long_steps(shift: u32, mantissa: u32, acc: i32) -> i32 {
    multiplier(mantissa as i32, shift).apply(acc).wrapping_abs()
}

#[cfg(test)]
mod tests {
    use super::super::scaling::prove;
    use super::*;
    use crate::quant::{Clamp, Multiplier};

    /// An estimate can only go wrong beside an accumulator where the output changes.
    #[test]
    fn outputs_equal_the_reference_around_every_step() {
        let mantissas = [1 << 30, (1 << 30) + 1, 0x5555_5555, 0x6000_0000, 0x7a3c_91e7, i32::MAX];
        for (exponent, mantissa) in
            (-31..0).flat_map(|exponent| mantissas.map(|mantissa| (exponent, mantissa)))
        {
            let multiplier = Multiplier { mantissa, exponent };
            let shift = u32::from(prove(0, multiplier).unwrap().shift);
            let half_step = |count: i128| (count << (30 - exponent)) / i128::from(mantissa);
            let accs = (-520..=520).flat_map(|count| (-3..=3).map(move |near| half_step(count) + near));
            for acc in accs.filter_map(|acc| i32::try_from(acc).ok()).chain([i32::MIN, i32::MAX]) {
                for output_zero_point in [i8::MIN, 5, i8::MAX] {
                    let range =
                        Range::new(Header { input_zero_point: 0, output_zero_point, clamp: Clamp::ALL });
                    let expected = (multiplier.apply(acc) + range.zero_point).clamp(-128, 127);
                    assert_eq!(
                        requantize(shift, mantissa as u32, acc, &range),
                        expected,
                        "{acc} by {multiplier:?}"
                    );
                    assert!(acc >= range.floor || expected == range.zero_point);
                }
            }
        }
    }
}
