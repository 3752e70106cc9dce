//! Adds up a window for four channels: 4 cycles a cell.
//!
//! ```text
//! r0  the row's start     r2  a cell       r4  columns                    q0  accs
//! r1  totals              r3  rows left    r5, r12  row and cell steps    q1  values
//! ```

use core::arch::naked_asm;

use crate::kernel::nest::int8::LANES;
use crate::tensor::Grid;

/// Adds up the first channels of `[row, column, channel]`, if they are adjacent. Spare lanes get zero.
#[inline(always)]
pub(crate) fn sums(cells: Grid<'_, i8, 3>, totals: &mut [i32; LANES]) -> Option<()> {
    // SAFETY: the counts and steps are the grid's own.
    (cells.strides()[2] == 1)
        .then(|| unsafe { routine(cells.as_ptr(), totals, &cells.strides(), &cells.dims()) })
}

/// # Safety
/// `dims` and `strides` describe cells that can be read, with adjacent channels.
#[unsafe(naked)]
unsafe extern "C" fn routine(
    cells: *const i8,
    totals: &mut [i32; LANES],
    strides: &[isize; 3],
    dims: &[usize; 3],
) {
    naked_asm!(
        ".cpu cortex-m55",
        "push {{r4, r5, lr}}",
        "ldm r3, {{r3-r5}}",
        "vctp.32 r5",
        "ldrd r5, r12, [r2]",
        "vmov.i32 q0, #0",
        "b 4f",
        "2:", // Each row.
        "mov r2, r0",
        "add r0, r5",
        "wls lr, r4, 4f",
        "3:", // Each cell.
        "vpst",
        "vldrbt.s32 q1, [r2]",
        "add r2, r12",
        "vadd.i32 q0, q0, q1",
        "le lr, 3b",
        "4:",
        "subs r3, #1",
        "bcs 2b",
        "vstrw.32 q0, [r1]",
        "pop {{r4, r5, pc}}",
    );
}
