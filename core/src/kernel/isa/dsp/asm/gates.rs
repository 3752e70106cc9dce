//! An LSTM unit's four rows of plain int8 weights by the hidden state: 30 cycles for 16 multiply-adds.
//!
//! ```text
//! r0  values           r2, r3  one step between rows, and three    r5       the values' end    r10, r11  values
//! r1  the first row    r4      -zero point                         r6 - r9  totals             r12, lr   weights
//! ```

use core::arch::naked_asm;

/// In the order of the registers.
#[repr(C)]
pub(crate) struct Frame {
    pub(crate) values: *const i8,
    pub(crate) first_row: *const i8,
    pub(crate) steps: [isize; 2],
    /// Minus the zero point, in both halves.
    pub(crate) offsets: u32,
    pub(crate) end: *const i8,
}

/// # Safety
/// The values are whole words, one at least, and each row has as many weights. They need not be aligned.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn multiply(frame: &Frame, totals: &mut [i32; 4]) {
    naked_asm!(
        enable_dsp!(),
        ".macro gate total",
        "sxtb16 lr, r12",
        "sxtb16 r12, r12, ror #8",
        r"smlad \total, r10, lr, \total",
        r"smlad \total, r11, r12, \total",
        ".endm",
        "push {{r1, r4-r11, lr}}",
        "ldm r0, {{r0-r5}}",
        ".irp total, r6, r7, r8, r9",
        r"mov \total, #0",
        ".endr",
        "2:",
        "ldr r11, [r0], #4",
        "ldr r12, [r1, r3]",
        "sxtab16 r10, r4, r11",
        "sxtab16 r11, r4, r11, ror #8",
        "gate r9",
        "ldr r12, [r1, r2, lsl #1]",
        "gate r8",
        "ldr r12, [r1, r2]",
        "gate r7",
        "ldr r12, [r1], #4",
        "gate r6",
        "cmp r0, r5",
        "bne 2b",
        "ldr r1, [sp], #4",
        "stm r1, {{r6-r9}}",
        "pop {{r4-r11, pc}}",
        ".purgem gate",
    );
}
