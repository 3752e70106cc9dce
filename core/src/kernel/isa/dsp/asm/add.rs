//! Adds two lines of int8, in 11 cycles an element.
//!
//! ```text
//! r0, r1  coarse and fine input    r3  the output's end    r5, r6, r7  mantissa, addend, shift
//! r2      output                   r4  table               r8 - r11    two elements of each input
//! ```

use core::arch::naked_asm;

/// In the order of the registers.
#[repr(C)]
pub(crate) struct Frame {
    pub(crate) coarse: *const i8,
    pub(crate) fine: *const i8,
    pub(crate) output: *mut i8,
    pub(crate) end: *mut i8,
    pub(crate) table: *const [i32; 256],
    pub(crate) mantissa: i32,
    pub(crate) addend: i32,
    pub(crate) shift: u32,
}

/// `COARSE` is the sign of that input's term.
///
/// # Safety
/// The output is a positive multiple of four bytes, and each input has as many.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn add<const COARSE: i32, const HEADROOM: u32>(frame: &Frame) {
    naked_asm!(
        enable_dsp!(),
        "push {{r4-r11, lr}}",
        "ldm r0, {{r0-r7}}",
        "2:",
        ".irp at, 0, 2",
        r"ldrb r8, [r1, #\at]",
        r"ldrb r9, [r1, #\at + 1]",
        r"ldrsb r10, [r0, #\at]",
        r"ldrsb r11, [r0, #\at + 1]",
        "ldr r8, [r4, r8, lsl #2]",
        "ldr r9, [r4, r9, lsl #2]",
        ".if {coarse} > 0",
        "add r8, r8, r10, lsl #{HEADROOM}",
        "add r9, r9, r11, lsl #{HEADROOM}",
        ".else",
        "sub r8, r8, r10, lsl #{HEADROOM}",
        "sub r9, r9, r11, lsl #{HEADROOM}",
        ".endif",
        ".irp sum, r8, r9",
        r"smmlar r10, \sum, r5, r6",
        r"add \sum, r10, \sum, asr #31",
        r"asr \sum, r7",
        r"ssat \sum, #8, \sum",
        r"strb \sum, [r2], #1",
        ".endr",
        ".endr",
        "adds r0, #4",
        "adds r1, #4",
        "cmp r2, r3",
        "bne 2b",
        "pop {{r4-r11, pc}}",
        coarse = const COARSE,
        HEADROOM = const HEADROOM,
    );
}
