//! The greatest of a window's cells: 4 cycles a cell for sixteen channels.
//!
//! ```text
//! r0  cells     r2      channels left    r5, r6  steps     r9   a cell       q0  maxima
//! r1  output    r3, r4  rows, columns    r7, r8  limits    r12  rows left    q1  values
//! ```

use core::arch::naked_asm;

use crate::kernel::nest::max_pool::Window;

pub(crate) const LEAST_CHANNELS: usize = 2;

/// # Safety
/// The window is as its type describes.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn maxima(window: &Window) {
    naked_asm!(
        ".cpu cortex-m55",
        "push {{r4-r9, lr}}",
        "ldm r0, {{r0-r8}}",
        "2:", // Each vector.
        "vctp.8 r2",
        "mov r9, r0",
        "vdup.32 q0, r7",
        "mov r12, r3",
        "3:", // Each row.
        "dls lr, r4",
        "4:", // Each cell.
        "vpst",
        "vldrbt.u8 q1, [r9]",
        "add r9, r5",
        "vmax.s8 q0, q0, q1",
        "le lr, 4b",
        "add r9, r6",
        "subs r12, #1",
        "bne 3b",
        "vdup.32 q1, r8",
        "adds r0, #16",
        "vmin.s8 q0, q0, q1",
        "vpst",
        "vstrbt.8 q0, [r1], #16",
        "subs r2, #16",
        "bhi 2b",
        "pop {{r4-r9, pc}}",
    );
}
