//! Four filters by one pixel, straight from its bytes: 20 cycles for 16 multiply-adds.
//!
//! ```text
//! r0  weights     r2, r3   even and odd values     r8 - r11  accs
//! r1  values      r4 - r7  a quad's weights        r12       end of the values     lr  output
//! ```

use core::arch::naked_asm;
use core::mem::offset_of;

use super::{ACC32, RELU, SAVED, SIGNED};

/// The quads in one turn of the inner loop, as in [`gemm`](super::gemm).
const UNROLL: usize = 4;

/// The bytes of code for one quad.
const QUAD_CODE: usize = 66;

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
    rounding: i32,
}

/// Multiplies `4 * quads` values by `panels` panels.
///
/// # Safety
/// `quads` and `panels` are positive, and `values` has that many bytes. `weights` has that many
/// panels for `MODE`, with scalings of their own if `shared` is null; if not, it points to one set.
/// `output` has `4 * panels` bytes; for `ACC32` there is one panel, and it has four aligned words.
#[inline(always)]
pub(crate) unsafe fn multiply<const MODE: u8>(
    weights: *const i32,
    panels: usize,
    shared: *const i32,
    values: *const i8,
    quads: usize,
    output: *mut i8,
    rounding: i32,
) {
    let skipped = quads.wrapping_neg() % UNROLL;
    // SAFETY: the caller promises what the routine asks.
    unsafe {
        routine::<MODE>(Frame {
            weights,
            output,
            values_end: values.add(4 * quads),
            values: values.wrapping_sub(4 * skipped),
            skipped_bytes: 16 * skipped,
            skipped_code: QUAD_CODE * skipped,
            shared,
            output_end: output.add(4 * panels),
            rounding,
        });
    }
}

/// Requantises lanes `$even` and `$odd`. The odd lane's accumulator includes the even one's.
#[rustfmt::skip]
macro_rules! store_pair {
    ($even:literal, $odd:literal, $even_acc:literal, $odd_acc:literal) => {
        concat!(
            load_scaling!("r5", $odd),
            "subs ", $odd_acc, ", ", $odd_acc, ", ", $even_acc, "\n",
            requantize!($odd_acc, "lr", $odd),
            load_scaling!("r5", $even),
            "lsls ", $even_acc, ", ", $even_acc, ", #8\n",
            requantize!($even_acc, "lr", $even),
        )
    };
}

#[unsafe(naked)]
unsafe extern "C" fn routine<const MODE: u8>(frame: Frame) {
    naked_asm!(
        enable_dsp!(),
        "push {{r0-r3}}",
        "push {{r4-r11, lr}}",
        "mov lr, r1",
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
        "smlad r9, r4, r2, r9",
        "smlad r11, r5, r2, r11",
        "smlad r9, r6, r3, r9",
        "smlad r11, r7, r3, r11",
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
        ".if {mode} == {ACC32}",
        "stm lr, {{r8-r11}}",
        ".else",
        "ldr r5, [sp, #{shared}]",
        "ldr r6, [sp, #{output_end}]",
        "cbnz r5, 4f",
        "mov r5, r0",
        "adds r0, #20",
        "4:",
        begin_requantize!(),
        store_pair!(0, 1, "r8", "r9"),
        store_pair!(2, 3, "r10", "r11"),
        "add lr, #4",
        "cmp lr, r6",
        "bne 2b",
        ".endif",
        "pop {{r4-r11, lr}}",
        "add sp, #16",
        "bx lr",
        mode = const MODE,
        ACC32 = const ACC32,
        SIGNED = const SIGNED,
        RELU = const RELU,
        rounding = const SAVED + offset_of!(Frame, rounding),
        UNROLL = const UNROLL,
        values = const SAVED + offset_of!(Frame, values),
        skipped_bytes = const SAVED + offset_of!(Frame, skipped_bytes),
        skipped_code = const SAVED + offset_of!(Frame, skipped_code),
        shared = const SAVED + offset_of!(Frame, shared),
        output_end = const SAVED + offset_of!(Frame, output_end),
    );
}
