//! The greatest of a window's cells: 8 cycles a cell for four channels.
//!
//! ```text
//! r0  cells     r2      channels left    r5, r6  steps          r9       a cell                r11      maxima
//! r1  output    r3, r4  rows, columns    r7      lower limit    r10, lr  rows, columns left    r8, r12  spare
//! ```

use core::arch::naked_asm;

use crate::kernel::nest::max_pool::Window;

pub(crate) const LEAST_CHANNELS: usize = 4;

/// The last quad moves back to end with the channels.
///
/// # Safety
/// The window has [`LEAST_CHANNELS`].
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn maxima(window: &Window) {
    naked_asm!(
        enable_dsp!(),
        "push {{r4-r11, lr}}",
        "ldm r0, {{r0-r8}}",
        "push {{r8}}",
        "2:", // Each quad.
        "mov r9, r0",
        "mov r10, r3",
        "mov r11, r7",
        "3:", // Each row.
        "mov lr, r4",
        "4:", // Each cell.
        "ldr r12, [r9]",
        "ssub8 r8, r12, r11",
        "sel r11, r12, r11",
        "add r9, r5",
        "subs lr, #1",
        "bne 4b",
        "add r9, r6",
        "subs r10, #1",
        "bne 3b",
        "ldr r8, [sp]", // The highest output.
        "ssub8 r12, r11, r8",
        "sel r11, r8, r11",
        "str r11, [r1]",
        "subs r2, #4",
        "beq 5f",
        "movs r12, #4",
        "cmp r2, #4",
        "itt lo",
        "movlo r12, r2",
        "movlo r2, #4",
        "add r0, r12",
        "add r1, r12",
        "b 2b",
        "5:",
        "add sp, #4",
        "pop {{r4-r11, pc}}",
    );
}
