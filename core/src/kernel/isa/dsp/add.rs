//! Int8 addition, where `ssat` is all the clamping.

use super::asm::add::{Frame, add};
use crate::kernel::nest::add::{HEADROOM, HighProduct, Lines, LongMultiply, saturating_terms};
use crate::op::Add;

pub(super) struct ByFours;

impl HighProduct for ByFours {
    #[inline(always)]
    fn rounded_high(value: i32, mantissa: i32) -> i32 {
        LongMultiply::rounded_high(value, mantissa)
    }

    #[inline(always)]
    fn add_first<const COARSE: i32>(op: &Add, table: &[i32; 256], lines: &Lines<'_>) -> Option<usize> {
        let (len, (addend, shift)) = (lines.adjacent_len()? / 4 * 4, saturating_terms(op)?);
        (len > 0).then_some(())?;
        let Lines { coarse, fine, output } = lines;
        let frame = Frame {
            coarse: coarse.as_ptr(),
            fine: fine.as_ptr(),
            output: output.as_ptr(),
            end: output.as_ptr().wrapping_add(len),
            table,
            mantissa: op.to_output.mantissa,
            addend,
            shift,
        };
        // SAFETY: all three lines are adjacent bytes, and have `len`.
        unsafe { add::<COARSE, HEADROOM>(&frame) };
        Some(len)
    }
}
