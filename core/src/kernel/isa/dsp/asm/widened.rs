//! Eight filters by one widened pixel: 18.5 cycles for 16 multiply-adds, and 11 for each output.
//!
//! ```text
//! r0  weights     r2 - r5       values and weights, in turn
//! r1  values      r6 - r12, lr  accs
//! ```
//!
//! As in [`gemm`](super::gemm), a pointer is at the last word that was read.

use core::arch::{asm, naked_asm};
use core::mem::offset_of;

use super::{DUAL_ISSUE, SAVED};
use crate::kernel::isa::dsp::format::scaling::{ACC_SHIFT, SCALING_WORDS};

/// The quads in half a turn of the inner loop, which is as far as a short load reaches.
const HALF: usize = 3;

/// The bytes of code for one quad. The load that moves r0 at the end of a half has two more.
const QUAD_CODE: usize = 116;

#[repr(C)]
struct Frame {
    weights: *const i32,
    output: *mut i8,
    output_end: *mut i8,
    /// These three are moved back by the skipped quads: a pointer, and bytes of weights and of code.
    values: *const i32,
    skipped_bytes: usize,
    skipped_code: usize,
    values_end: *const i32,
    excess: i32,
    /// A mantissa, an addend and a shift. The shift is zero if each panel has its own.
    shared: [i32; 3],
}

/// Widens `quads` words into twice as many, in 2.5 cycles a value. It gives the values' sum.
///
/// # Safety
/// `quads` is positive, and those words may be read and written.
#[inline(always)]
pub(crate) unsafe fn widen(from: *const i8, to: *mut i32, quads: usize) -> i32 {
    let mut sum = 0;
    // SAFETY: it reads and writes just what the caller promised.
    unsafe {
        asm!(
            "2:",
            "ldr {odd}, [{from}], #4",
            "sxtb16 {even}, {odd}",
            "sxtb16 {odd}, {odd}, ror #8",
            "str {odd}, [{to}, #4]",
            "str {even}, [{to}], #8",
            "smlad {sum}, {even}, {ones}, {sum}",
            "smlad {sum}, {odd}, {ones}, {sum}",
            "subs {quads}, #1",
            "bne 2b",
            from = inout(reg) from => _,
            to = inout(reg) to => _,
            quads = inout(reg) quads => _,
            sum = inout(reg) sum,
            ones = in(reg) 0x0001_0001,
            even = out(reg) _,
            odd = out(reg) _,
            options(nostack),
        );
    }
    sum
}

/// Multiplies widened `values`, whose sum is `sum`, by `panels` panels.
///
/// # Safety
/// There is a panel, and `values` is whole quads, one at least. `weights` has those panels at that depth, with scalings
/// of their own unless there is a `shared` one. `output` has eight bytes for each.
#[inline(always)]
pub(crate) unsafe fn multiply(
    (weights, panels): (*const i32, usize),
    shared: Option<&[i32; SCALING_WORDS]>,
    (values, sum): (&[i32], i32),
    output: *mut i8,
) {
    let skipped = 2 * HALF - 1 - (values.len() / 2 - 1) % (2 * HALF);
    let frame = Frame {
        weights,
        output,
        output_end: output.wrapping_add(8 * panels),
        values: values.as_ptr().wrapping_sub(2 * skipped + 1),
        skipped_bytes: 32 * (skipped % HALF) + 4,
        skipped_code: QUAD_CODE * skipped + 2 * (skipped / HALF),
        values_end: values.as_ptr_range().end.wrapping_sub(1),
        excess: sum.wrapping_mul(-128 << ACC_SHIFT),
        // `asr` ignores bit 8, which keeps the shift from zero even in junk weights.
        shared: shared.map_or([0; 3], |&[mantissa, addend]| [mantissa, addend & !31, addend & 31 | 256]),
    };
    // SAFETY: the caller's promise.
    unsafe { routine(frame) }
}

/// Adds a word of two filters' weights, times `$values`, to their accumulators.
#[rustfmt::skip]
macro_rules! multiply_pair {
    ($weights:literal, $values:literal, $even:literal, $odd:literal) => {
        concat!(
            "smlad ", $odd, ", ", $weights, ", ", $values, ", ", $odd, "\n",
            "uxtb16 ", $weights, ", ", $weights, "\n",
            "smlad ", $even, ", ", $weights, ", ", $values, ", ", $even, "\n",
        )
    };
}

/// Requantises every lane by way of r7, with the even ones' excess in r5. `$load` says whether each has its own scaling.
#[rustfmt::skip]
macro_rules! store_lanes {
    ($load:literal) => {
        store_lanes!($load, 0, 1, "r6", "r7"; 2, 3, "r8", "r9"; 4, 5, "r10", "r11"; 6, 7, "r12", "lr")
    };
    ($load:literal, $($even:literal, $odd:literal, $even_acc:literal, $odd_acc:literal);*) => {
        concat!($(
            ".if ", $load, "\n", load_scaling!("r0", $odd, 4), ".endif\n",
            "subs r7, ", $odd_acc, ", ", $even_acc, "\n",
            requantize!("r7"),
            "strb r7, [r1, #", $odd, "]\n",
            ".if ", $load, "\n", load_scaling!("r0", $even, 4), ".endif\n",
            "adds r7, r5, ", $even_acc, ", lsl #8\n",
            requantize!("r7"),
            "strb r7, [r1, #", $even, "]\n",
        )*)
    };
}

#[unsafe(naked)]
unsafe extern "C" fn routine(frame: Frame) {
    naked_asm!(
        enable_dsp!(),
        "push {{r0-r3}}",
        "push {{r4-r11, lr}}",
        "2:", // Each panel.
        "ldm r0!, {{r6-r12, lr}}",
        "ldr r1, [sp, #{values}]",
        "ldr r2, [sp, #{skipped_bytes}]",
        "ldr r3, [sp, #{skipped_code}]",
        "subs r0, r2",
        "add pc, r3",
        "nop", // `pc` reads as the address after this.
        "3:", // Each turn. Four registers are free, so the loads come in fours and threes.
        ".irp quad, 0, 1, 2, 3, 4, 5",
        ".if {DUAL_ISSUE}",
        dual_widened_quad!(),
        ".else",
        r"ldr.n r2, [r1, #8 * \quad + 4]",
        r"ldr.n r3, [r0, #32 * (\quad % 3) + 4]",
        r"ldr.n r4, [r0, #32 * (\quad % 3) + 8]",
        r"ldr.n r5, [r0, #32 * (\quad % 3) + 12]",
        multiply_pair!("r3", "r2", "r6", "r7"),
        multiply_pair!("r4", "r2", "r8", "r9"),
        multiply_pair!("r5", "r2", "r10", "r11"),
        r"ldr.n r3, [r0, #32 * (\quad % 3) + 16]",
        r"ldr.n r5, [r0, #32 * (\quad % 3) + 20]",
        r".if \quad == 5",
        "ldr r4, [r1, #48]!",
        ".else",
        r"ldr.n r4, [r1, #8 * \quad + 8]",
        ".endif",
        multiply_pair!("r3", "r2", "r12", "lr"),
        multiply_pair!("r5", "r4", "r6", "r7"),
        r"ldr.n r2, [r0, #32 * (\quad % 3) + 24]",
        r"ldr.n r3, [r0, #32 * (\quad % 3) + 28]",
        r".if (\quad % 3) == 2",
        "ldr r5, [r0, #96]!",
        ".else",
        r"ldr.n r5, [r0, #32 * (\quad % 3) + 32]",
        ".endif",
        multiply_pair!("r2", "r4", "r8", "r9"),
        multiply_pair!("r3", "r4", "r10", "r11"),
        multiply_pair!("r5", "r4", "r12", "lr"),
        ".endif",
        ".endr",
        "ldr r2, [sp, #{values_end}]",
        "cmp r1, r2",
        "bne 3b",
        "ldr r1, [sp, #{output}]",
        "ldr r2, [sp, #{shared}]",
        "ldr r3, [sp, #{shared} + 4]",
        "ldr r4, [sp, #{shared} + 8]",
        "ldr r5, [sp, #{excess}]",
        "cmp r4, #0",
        "beq 5f",
        store_lanes!(0),
        "4:",
        "ldr r2, [sp, #{output_end}]",
        "adds r0, #4",
        "adds r1, #8",
        "str r1, [sp, #{output}]",
        "cmp r1, r2",
        "bne 2b",
        "pop {{r4-r11, lr}}",
        "add sp, #16",
        "bx lr",
        "5:",
        store_lanes!(1),
        "adds r0, #64",
        "b 4b",
        DUAL_ISSUE = const DUAL_ISSUE,
        output = const SAVED + offset_of!(Frame, output),
        output_end = const SAVED + offset_of!(Frame, output_end),
        values = const SAVED + offset_of!(Frame, values),
        skipped_bytes = const SAVED + offset_of!(Frame, skipped_bytes),
        skipped_code = const SAVED + offset_of!(Frame, skipped_code),
        values_end = const SAVED + offset_of!(Frame, values_end),
        excess = const SAVED + offset_of!(Frame, excess),
        shared = const SAVED + offset_of!(Frame, shared),
    );
}
