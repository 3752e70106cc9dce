//! Turns sums into codes. Each way of rounding has its own kind of record for a panel.

use super::{MicroKernels, Value};
use crate::kernel::nest::int8::LANES;
use crate::quant::fixed::{multiply, shift_right};
use crate::quant::{Multiplier, Rounding};
use crate::tensor::GridMut;
use crate::{Cast, DType};

/// The output's zero point, then the least and the greatest number of steps from it.
pub(super) type Codes = [i32; 3];

/// The biases, a byte of left shift for each lane, the mantissas, and a byte of negative shift for each.
pub(super) type NarrowRecord = [i32; 2 * LANES + 2];

/// For each lane, a 64-bit addend and two words of factor.
type WideRecord = [[i32; 4]; LANES];

pub(super) const fn record_words(rounding: Rounding) -> usize {
    (if matches!(rounding, Rounding::Twice) { size_of::<NarrowRecord>() } else { size_of::<WideRecord>() })
        / 4
}

pub(super) fn pack(
    rounding: Rounding,
    bias: i64,
    factor: [i32; 2],
    lane: usize,
    record: &mut [i32],
) -> Option<()> {
    let [mantissa, exponent] = factor;
    let (addend, factor) = match rounding {
        Rounding::Twice => {
            (*record.get_mut(lane)?, *record.get_mut(LANES + 1 + lane)?) = (bias as i32, mantissa);
            let shifts: &mut [i8] = bytemuck::cast_slice_mut(record);
            // Some assembly needs the mantissa's top bit set. For a mantissa of zero, shift the accumulator away.
            *shifts.get_mut(4 * LANES + lane)? = if mantissa == 0 { 32 } else { exponent.max(0) as i8 };
            *shifts.get_mut(4 * (2 * LANES + 1) + lane)? = exponent.min(0) as i8;
            return Some(());
        }
        // All of it wraps at 64 bits, so the bias can be scaled beforehand.
        Rounding::Once => {
            let (mantissa, bits, half) = Multiplier { mantissa, exponent }.wide_parts();
            (bias.wrapping_mul(mantissa.into()).wrapping_add(half), [mantissa, bits.cast_signed()])
        }
        Rounding::F64 => (bias, factor),
    };
    *record.as_chunks_mut::<4>().0.get_mut(lane)? = bytemuck::cast([bytemuck::cast(addend), factor]);
    Some(())
}

/// The sums of neighbouring panels for one pixel, and where their codes go.
pub(crate) struct Line<'a, Y> {
    pub(super) records: &'a [i32],
    pub(super) codes: &'a Codes,
    /// Each panel's are `pitch` after those of the one before.
    pub(super) sums: &'a [[i32; LANES]],
    pub(super) pitch: usize,
    /// What is still to be taken off each sum.
    pub(super) offset: i32,
    pub(super) output: GridMut<'a, Y, 1>,
}

/// A way of rounding. `X` is the layer's input.
pub(super) trait Requantizer {
    const ROUNDING: Rounding;

    /// A lane's steps from the zero point.
    fn steps<X: Value>(record: &[i32], lane: usize, sum: i64) -> Option<i32>;

    #[inline(always)]
    fn write<S: MicroKernels, X: Value, Y: Value>(line: &Line<'_, Y>) -> Option<()> {
        write_each::<Self, X, Y>(line)
    }

    /// Writes as many lanes of one panel as `output` has.
    #[inline(always)]
    fn write_panel<X: Value, Y: Value>(
        record: &[i32],
        &[zero_point, min, max]: &Codes,
        sum: impl Fn(usize) -> i64,
        output: GridMut<'_, Y, 1>,
    ) -> Option<()> {
        let record = record.get(..record_words(Self::ROUNDING))?;
        for lane in 0..LANES.min(output.len()) {
            let steps = Self::steps::<X>(record, lane, sum(lane))?;
            output.set([lane], steps.max(min).min(max).wrapping_add(zero_point).cast_to())?;
        }
        Some(())
    }
}

#[inline(never)]
pub(super) fn write_each<F: Requantizer + ?Sized, X: Value, Y: Value>(line: &Line<'_, Y>) -> Option<()> {
    let (&Line { mut records, mut output, offset, .. }, mut panel) = (line, 0);
    loop {
        let (record, sums) = (records.split_off(..record_words(F::ROUNDING))?, line.sums.get(panel)?);
        F::write_panel::<X, Y>(record, line.codes, |lane| sums[lane].wrapping_sub(offset).into(), output)?;
        if output.len() <= LANES {
            return Some(());
        }
        (output, panel) = (output.narrow(0, LANES, output.len() - LANES)?, panel + line.pitch);
    }
}

/// [`Rounding::Twice`].
pub(super) struct Twice;
/// [`Rounding::Once`].
pub(super) struct Once;
/// [`Rounding::F64`].
pub(super) struct InF64;

impl Requantizer for Twice {
    const ROUNDING: Rounding = Rounding::Twice;

    #[inline(always)]
    fn steps<X: Value>(record: &[i32], lane: usize, sum: i64) -> Option<i32> {
        let shifts: &[i8] = bytemuck::must_cast_slice(record);
        let (left, right) = (*shifts.get(4 * LANES + lane)?, *shifts.get(4 * (2 * LANES + 1) + lane)?);
        let sum = (sum as i32).wrapping_add(*record.get(lane)?).wrapping_shl(left as u32);
        Some(shift_right(
            multiply(sum, *record.get(LANES + 1 + lane)?),
            i32::from(right).wrapping_neg() as u32,
        ))
    }

    #[inline(always)]
    fn write<S: MicroKernels, X: Value, Y: Value>(line: &Line<'_, Y>) -> Option<()> {
        S::round_twice::<X, Y>(line)
    }
}

impl Requantizer for Once {
    const ROUNDING: Rounding = Rounding::Once;

    #[inline(always)]
    fn steps<X: Value>(record: &[i32], lane: usize, sum: i64) -> Option<i32> {
        let &[low, high, mantissa, bits] = record.as_chunks().0.get(lane)?;
        let total = sum.wrapping_mul(mantissa.into()).wrapping_add(bytemuck::must_cast([low, high]));
        Some(total.wrapping_shr(bits as u32) as i32)
    }
}

impl Requantizer for InF64 {
    const ROUNDING: Rounding = Rounding::F64;

    #[inline(always)]
    fn steps<X: Value>(record: &[i32], lane: usize, sum: i64) -> Option<i32> {
        let &[low, high, ref factor @ ..] = record.as_chunks::<4>().0.get(lane)?;
        let sum = sum.wrapping_add(bytemuck::must_cast([low, high]));
        Some(
            Rounding::F64
                .apply::<false>(*factor, if X::DTYPE == DType::I8 { (sum as i32).into() } else { sum }),
        )
    }
}
