//! Four filters by two pixels: 15 cycles for 16 multiply-adds, and about 9 for each output.
//!
//! ```text
//! r0  weights      r2, r3  two values of pixel 0, 1      r6 - r9        accs of pixel 0
//! r1  tile         r4, r5  two taps of lanes 0-1, 2-3    r10 - r12, lr  accs of pixel 1
//! ```

use core::arch::naked_asm;
use core::mem::offset_of;

use super::{ACC32, RELU, SAVED, SIGNED};

/// The quads in one turn of the inner loop. The first turn jumps in part way, so there is no loop
/// for the remainder.
const UNROLL: usize = 8;

/// The bytes of code for one quad.
const QUAD_CODE: usize = 96;

#[repr(C)]
struct Frame {
    weights: *const i32,
    /// These three are moved back by the skipped quads: a pointer, and bytes of weights and of code.
    tile: *const i32,
    skipped_bytes: usize,
    skipped_code: usize,
    tile_end: *const i32,
    outputs: [*mut i8; 2],
    first_output_end: *mut i8,
    rounding: i32,
}

/// [`routine`] in some mode.
#[derive(Clone, Copy)]
pub(crate) struct Routine(unsafe extern "C" fn(Frame));

impl Routine {
    pub(crate) const fn of<const MODE: u8>() -> Self {
        Self(routine::<MODE>)
    }
}

/// Multiplies a tile by `panels` panels.
///
/// # Safety
/// `quads` and `panels` are positive. `tile` has `4 * quads` words, and `weights` has that many
/// panels for the mode, with scalings of their own. Each output has `4 * panels` bytes; for `ACC32`
/// there is one panel, and the first output has eight aligned words.
#[inline(always)]
pub(crate) unsafe fn multiply(
    Routine(routine): Routine,
    weights: *const i32,
    panels: usize,
    tile: *const i32,
    quads: usize,
    outputs: [*mut i8; 2],
    rounding: i32,
) {
    let skipped = quads.wrapping_neg() % UNROLL;
    // SAFETY: the caller promises what the routine asks.
    unsafe {
        routine(Frame {
            weights,
            tile: tile.wrapping_sub(4 * skipped),
            skipped_bytes: 16 * skipped,
            skipped_code: QUAD_CODE * skipped,
            tile_end: tile.add(4 * quads),
            outputs,
            first_output_end: outputs[0].add(4 * panels),
            rounding,
        });
    }
}

/// Requantises lanes `$even` and `$odd` of both pixels. The odd lane's accumulators include the even one's.
#[rustfmt::skip]
macro_rules! store_pair {
    ($even:literal, $odd:literal, $even0:literal, $odd0:literal, $even1:literal, $odd1:literal) => {
        concat!(
            load_scaling!("r0", $odd),
            "subs ", $odd0, ", ", $odd0, ", ", $even0, "\n",
            requantize!($odd0, "r1", $odd),
            "subs ", $odd1, ", ", $odd1, ", ", $even1, "\n",
            requantize!($odd1, "r5", $odd),
            load_scaling!("r0", $even),
            "lsls ", $even0, ", ", $even0, ", #8\n",
            requantize!($even0, "r1", $even),
            "lsls ", $even1, ", ", $even1, ", #8\n",
            requantize!($even1, "r5", $even),
        )
    };
}

#[unsafe(naked)]
unsafe extern "C" fn routine<const MODE: u8>(frame: Frame) {
    naked_asm!(
        enable_dsp!(),
        "push {{r0-r3}}",
        "push {{r4-r11, lr}}",
        "2:", // Each panel.
        ".if {mode} == {ACC32}",
        ".irp acc, r6, r7, r8, r9",
        r"mov \acc, #0",
        ".endr",
        ".else",
        "ldm r0!, {{r6-r9}}",
        ".endif",
        "ldr r1, [sp, #{tile}]",
        "ldr r2, [sp, #{skipped_bytes}]",
        "ldr r3, [sp, #{skipped_code}]",
        "mov r10, r6",
        "mov r11, r7",
        "mov r12, r8",
        "mov lr, r9",
        "subs r0, r2",
        "add pc, r3",
        "nop", // `pc` reads as the address after this.
        "3:", // Each turn.
        ".irp quad, 0, 1, 2, 3, 4, 5, 6, 7",
        ".irp pair, 0, 1",
        r"ldr.n r4, [r0, #16 * \quad + 8 * \pair]",
        r"ldr.n r5, [r0, #16 * \quad + 8 * \pair + 4]",
        r"ldr.n r2, [r1, #16 * \quad + 4 * \pair]",
        r"ldr.n r3, [r1, #16 * \quad + 4 * \pair + 8]",
        "smlad r7, r4, r2, r7",
        "smlad r11, r4, r3, r11",
        "smlad r9, r5, r2, r9",
        "smlad lr, r5, r3, lr",
        "sxtb16 r4, r4",
        "sxtb16 r5, r5",
        "smlad r6, r4, r2, r6",
        "smlad r10, r4, r3, r10",
        "smlad r8, r5, r2, r8",
        "smlad r12, r5, r3, r12",
        ".endr",
        ".endr",
        "ldr r2, [sp, #{tile_end}]",
        "adds r0, #16 * {UNROLL}",
        "adds r1, #16 * {UNROLL}",
        "cmp r1, r2",
        "bne 3b",
        "ldr r1, [sp, #{outputs}]",
        ".if {mode} == {ACC32}",
        "stm r1, {{r6-r12, lr}}",
        ".else",
        "ldr r5, [sp, #{outputs} + 4]",
        begin_requantize!(),
        store_pair!(0, 1, "r6", "r7", "r10", "r11"),
        store_pair!(2, 3, "r8", "r9", "r12", "lr"),
        "ldr r2, [sp, #{first_output_end}]",
        "adds r0, #20",
        "adds r1, #4",
        "adds r5, #4",
        "str r1, [sp, #{outputs}]",
        "str r5, [sp, #{outputs} + 4]",
        "cmp r1, r2",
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
        tile = const SAVED + offset_of!(Frame, tile),
        skipped_bytes = const SAVED + offset_of!(Frame, skipped_bytes),
        skipped_code = const SAVED + offset_of!(Frame, skipped_code),
        tile_end = const SAVED + offset_of!(Frame, tile_end),
        outputs = const SAVED + offset_of!(Frame, outputs),
        first_output_end = const SAVED + offset_of!(Frame, first_output_end),
    );
}
