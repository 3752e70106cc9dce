//! Copies the rows of a patch.

use super::format::RiscV;
use crate::kernel::nest::int8::patch::CopyRows;
use crate::tensor::Grid;

impl CopyRows for RiscV {
    /// Copies words where both sides are aligned, since a misaligned access may trap.
    #[inline(always)]
    fn copy_rows(block: Grid<'_, i8, 2>, to: &mut [i8], pitch: usize) -> Option<()> {
        let ([rows, len], [row_step, step]) = (block.dims(), block.strides());
        if rows == 0 || len == 0 {
            return Some(());
        }
        if step != 1 && len > 1 {
            return None;
        }
        let to = to.get_mut(..(rows - 1) * pitch + len)?;
        let (mut from, mut to) = (block.as_ptr().cast_const(), to.as_mut_ptr());
        let in_words = (from.addr() | to.addr() | row_step as usize | pitch | len).is_multiple_of(4);
        for _ in 0..rows {
            // SAFETY: each row of the block has `len` values, and `to` was just measured for them.
            unsafe {
                if in_words { copy::<u32>(from.cast(), to.cast(), len / 4) } else { copy(from, to, len) }
            }
            (from, to) = (from.wrapping_offset(row_step), to.wrapping_add(pitch));
        }
        Some(())
    }
}

/// # Safety
/// Both have `count` aligned elements.
#[inline(always)]
unsafe fn copy<T>(mut from: *const T, mut to: *mut T, count: usize) {
    // SAFETY: the two loops move `count` elements between them. Volatile reads keep them from becoming
    // `memcpy`.
    unsafe {
        let (fours_end, end) = (to.add(count & !3), to.add(count));
        while to != fours_end {
            each!(index < 4 => { to.add(index).write(from.add(index).read_volatile()) });
            (from, to) = (from.add(4), to.add(4));
        }
        while to != end {
            to.write(from.read_volatile());
            (from, to) = (from.add(1), to.add(1));
        }
    }
}
