//! Int8 addition, where `ssat` is all the clamping.

use super::asm::add::{Frame, add};
use crate::kernel::nest::add::{HEADROOM, HighProduct, Lines, LongMultiply};
use crate::op::Add;

/// A scaled sum is below `2^28` and a zero point at most `2^7`, so up to this shift both fit in a word.
const MAX_SHIFT: u32 = 23;

pub(super) struct ByFours;

impl HighProduct for ByFours {
    #[inline(always)]
    fn rounded_high(value: i32, mantissa: i32) -> i32 {
        LongMultiply::rounded_high(value, mantissa)
    }

    #[inline(always)]
    fn add_first<const COARSE: i32>(op: &Add, table: &[i32; 256], lines: &Lines<'_>) -> Option<usize> {
        let (coarse, fine, output) =
            (lines.coarse.contiguous()?, lines.fine.contiguous()?, lines.output.contiguous()?);
        let (len, shift) =
            (output.len().min(coarse.len()).min(fine.len()) / 4 * 4, op.to_output.exponent.unsigned_abs());
        let is_unlimited = [i8::MIN, i8::MAX].map(i32::from).iter().all(|&end| op.limits.apply(end) == end);
        (len > 0 && shift <= MAX_SHIFT && is_unlimited).then_some(())?;
        let frame = Frame {
            coarse: coarse.as_ptr(),
            fine: fine.as_ptr(),
            output: output.as_ptr(),
            end: output.as_ptr().wrapping_add(len),
            table,
            mantissa: op.to_output.mantissa,
            addend: (2 * i32::from(op.output_zero_point) + 1) << shift >> 1,
            shift,
        };
        // SAFETY: all three lines are adjacent bytes, and have `len`.
        unsafe { add::<COARSE, HEADROOM>(&frame) };
        Some(len)
    }
}
