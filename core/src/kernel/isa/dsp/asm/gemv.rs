//! Four filters by one pixel, straight from its bytes: 20 cycles for 16 multiply-adds, or 24 with `FULL` weights.
//!
//! ```text
//! r0  weights     r2, r3   even and odd values     r8 - r11  accs
//! r1  values      r4 - r7  a quad's weights        r12       end of the values     lr  odd lanes' weights
//! ```

use core::arch::naked_asm;
use core::mem::offset_of;

use super::{ACC32, SAVED};

/// The quads in one turn of the inner loop, as in [`gemm`](super::gemm).
const UNROLL: usize = 4;

/// The bytes of code for one quad.
const fn quad_code(is_full: bool) -> usize {
    if is_full { 82 } else { 66 }
}

#[repr(C)]
struct Frame {
    weights: *const i32,
    output: *mut i8,
    values_end: *const i8,
    /// These three are moved back by the skipped quads: a pointer, and bytes of weights and of code.
    values: *const i8,
    skipped_bytes: usize,
    skipped_code: usize,
    shared: *const i32,
    output_end: *mut i8,
}

/// Multiplies `4 * quads` values by `panels` panels.
///
/// # Safety
/// `quads` and `panels` are positive, and `values` has that many bytes. `weights` has that many
/// panels for `MODE`, with scalings of their own if `shared` is null; if not, it points to one set.
/// `output` has `4 * panels` bytes; for `ACC32` there is one panel, and it has four aligned words.
#[inline(always)]
pub(crate) unsafe fn multiply<const MODE: u8, const FULL: bool>(
    weights: *const i32,
    panels: usize,
    shared: *const i32,
    values: *const i8,
    quads: usize,
    output: *mut i8,
) {
    let skipped = quads.wrapping_neg() % UNROLL;
    // SAFETY: the caller promises what the routine asks.
    unsafe {
        routine::<MODE, FULL>(Frame {
            weights,
            output,
            values_end: values.add(4 * quads),
            values: values.wrapping_sub(4 * skipped),
            skipped_bytes: 16 * skipped,
            skipped_code: quad_code(FULL) * skipped,
            shared,
            output_end: output.add(4 * panels),
        });
    }
}

/// Requantises lanes `$even` and `$odd`.
#[rustfmt::skip]
macro_rules! store_pair {
    ($even:literal, $odd:literal, $even_acc:literal, $odd_acc:literal) => {
        concat!(
            load_scaling!("r5", $odd, 0),
            unmix!($odd_acc, $even_acc),
            requantize!($odd_acc),
            "strb ", $odd_acc, ", [r1, #", $odd, "]\n",
            load_scaling!("r5", $even, 0),
            "lsls r7, ", $even_acc, ", #8\n",
            requantize!("r7"),
            "strb r7, [r1, #", $even, "]\n",
        )
    };
}

/// Adds two taps of an odd lane, whose weights are the high bytes of `$taps`.
#[rustfmt::skip]
macro_rules! multiply_odd {
    ($acc:literal, $taps:literal, $values:literal) => {
        concat!(
            ".if {full}\n",
            "sxtb16 lr, ", $taps, ", ror #8\n",
            "smlad ", $acc, ", lr, ", $values, ", ", $acc, "\n",
            ".else\n",
            "smlad ", $acc, ", ", $taps, ", ", $values, ", ", $acc, "\n",
            ".endif\n",
        )
    };
}

#[unsafe(naked)]
unsafe extern "C" fn routine<const MODE: u8, const FULL: bool>(frame: Frame) {
    naked_asm!(
        enable_dsp!(),
        "push {{r0-r3}}",
        "push {{r4-r11, lr}}",
        "mov r12, r2",
        "2:", // Each panel.
        ".if {mode} == {ACC32}",
        ".irp acc, r8, r9, r10, r11",
        r"mov \acc, #0",
        ".endr",
        ".else",
        "ldm r0!, {{r8-r11}}",
        ".endif",
        "ldr r1, [sp, #{values}]",
        "ldr r2, [sp, #{skipped_bytes}]",
        "ldr r3, [sp, #{skipped_code}]",
        "subs r0, r2",
        "add pc, r3",
        "nop", // `pc` reads as the address after this.
        "3:", // Each turn.
        ".irp quad, 0, 1, 2, 3",
        r"ldr.n r2, [r1, #4 * \quad]",
        r"ldr.n r4, [r0, #16 * \quad]",
        r"ldr.n r5, [r0, #16 * \quad + 4]",
        r"ldr.n r6, [r0, #16 * \quad + 8]",
        r"ldr.n r7, [r0, #16 * \quad + 12]",
        "sxtb16 r3, r2, ror #8",
        "sxtb16 r2, r2",
        multiply_odd!("r9", "r4", "r2"),
        multiply_odd!("r11", "r5", "r2"),
        multiply_odd!("r9", "r6", "r3"),
        multiply_odd!("r11", "r7", "r3"),
        ".irp taps, r4, r5, r6, r7",
        r"sxtb16 \taps, \taps",
        ".endr",
        "smlad r8, r4, r2, r8",
        "smlad r10, r5, r2, r10",
        "smlad r8, r6, r3, r8",
        "smlad r10, r7, r3, r10",
        ".endr",
        "adds r0, #16 * {UNROLL}",
        "adds r1, #4 * {UNROLL}",
        "cmp r1, r12",
        "bne 3b",
        "ldr r1, [sp, #{output}]",
        ".if {mode} == {ACC32}",
        "stm r1, {{r8-r11}}",
        ".else",
        "ldr r5, [sp, #{shared}]",
        "ldr r6, [sp, #{output_end}]",
        "cbnz r5, 4f",
        "mov r5, r0",
        "adds r0, #32",
        "4:",
        store_pair!(0, 1, "r8", "r9"),
        store_pair!(2, 3, "r10", "r11"),
        "adds r1, #4",
        "str r1, [sp, #{output}]",
        "cmp r1, r6",
        "bne 2b",
        ".endif",
        "pop {{r4-r11, lr}}",
        "add sp, #16",
        "bx lr",
        mode = const MODE,
        ACC32 = const ACC32,
        full = const FULL as u8,
        output = const SAVED + offset_of!(Frame, output),
        UNROLL = const UNROLL,
        values = const SAVED + offset_of!(Frame, values),
        skipped_bytes = const SAVED + offset_of!(Frame, skipped_bytes),
        skipped_code = const SAVED + offset_of!(Frame, skipped_code),
        shared = const SAVED + offset_of!(Frame, shared),
        output_end = const SAVED + offset_of!(Frame, output_end),
    );
}
