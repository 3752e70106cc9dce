//! Winograd's transforms and products, for four tiles by two filters. A product takes a cycle, which is 7.1 for 16 of
//! the layer's multiply-adds, and an output 31 more. Transforming a tile takes 52 for each channel.
//!
//! ```text
//! r0  weights    r2, r3  two channels of two tiles      r6 - r9        sums of filter 0
//! r1  blocks     r4, r5  two channels of each filter    r10 - r12, lr  sums of filter 1
//! ```
//!
//! The sums run on from cell to cell, so none is ever cleared, and the output transform takes their differences.

use core::arch::naked_asm;
use core::mem::offset_of;

use super::{DUAL_ISSUE, SAVED};
use crate::kernel::isa::dsp::format::scaling::ACC_SHIFT;
use crate::kernel::isa::dsp::format::winograd::{BLOCK_WORDS, TILES};
use crate::kernel::nest::int8::winograd::{CELLS, GAIN_BITS};

/// The frame lies past the saved registers and two words of the routine's own.
const FRAME: usize = SAVED + 8;

/// The steps in one turn of the inner loop, as in [`gemm`](super::gemm), and the bytes of code for each.
const UNROLL: usize = 8;
const STEP_CODE: usize = 52;

const BLOCK_BYTES: usize = 4 * BLOCK_WORDS;

/// The bytes from a block's first cell to its last.
const LAST_CELL: usize = 4 * TILES * (CELLS - 1);

/// Loads row `$row` of the tile, widens the even or the odd channels, and transforms it into `$a` to `$d`.
#[rustfmt::skip]
macro_rules! transform_row {
    ($row:literal, $a:literal, $b:literal, $c:literal, $d:literal) => {
        concat!(
            "ldr ", $a, ", [r0, #16 * ", $row, "]\n",
            "ldr r3, [r0, #16 * ", $row, " + 4]\n",
            "ldr ", $c, ", [r0, #16 * ", $row, " + 8]\n",
            "ldr ", $d, ", [r0, #16 * ", $row, " + 12]\n",
            ".irp cell, ", $a, ", r3, ", $c, ", ", $d, "\n",
            "ldr \\cell, [\\cell, r2]\n",
            ".endr\n",
            ".irp cell, ", $a, ", r3, ", $c, ", ", $d, "\n",
            "sxtb16 \\cell, \\cell, ror #8 * \\half\n",
            ".endr\n",
            "ssub16 ", $a, ", ", $a, ", ", $c, "\n",
            "sadd16 ", $b, ", r3, ", $c, "\n",
            "ssub16 ", $c, ", ", $c, ", r3\n",
            "ssub16 ", $d, ", r3, ", $d, "\n",
        )
    };
}

/// Stores row `$row` of the transformed tile, each cell of which is `$combine` of two registers.
#[rustfmt::skip]
macro_rules! store_row {
    ($row:literal, $combine:literal, $($column:literal: $left:literal, $right:literal);*) => {
        concat!($(
            $combine, " r3, ", $left, ", ", $right, "\n",
            "str r3, [r1, #{BLOCK_BYTES} * \\half + 16 * (4 * ", $row, " + ", $column, ")]\n",
        )*)
    };
}

/// Transforms a tile into its words of `channels / 2` blocks, the first of which is at `to`.
///
/// # Safety
/// `channels` is a positive multiple of 4, each cell has that many bytes, and the blocks may be written.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn transform(cells: &[*const i8; CELLS], to: *mut i32, channels: usize) {
    naked_asm!(
        enable_dsp!(),
        "push {{r4-r11, lr}}",
        "mov r12, r2",
        "movs r2, #0",
        "2:", // Each four channels.
        ".irp half, 0, 1",
        transform_row!(0, "r4", "r5", "r6", "r7"),
        transform_row!(2, "r8", "r9", "r10", "r11"),
        store_row!(0, "ssub16", 0: "r4", "r8"; 1: "r5", "r9"; 2: "r6", "r10"; 3: "r7", "r11"),
        transform_row!(1, "r4", "r5", "r6", "r7"),
        store_row!(1, "sadd16", 0: "r4", "r8"; 1: "r5", "r9"; 2: "r6", "r10"; 3: "r7", "r11"),
        store_row!(2, "ssub16", 0: "r8", "r4"; 1: "r9", "r5"; 2: "r10", "r6"; 3: "r11", "r7"),
        transform_row!(3, "r8", "r9", "r10", "r11"),
        store_row!(3, "ssub16", 0: "r4", "r8"; 1: "r5", "r9"; 2: "r6", "r10"; 3: "r7", "r11"),
        ".endr",
        "add r1, #2 * {BLOCK_BYTES}",
        "adds r2, #4",
        "cmp r2, r12",
        "bne 2b",
        "pop {{r4-r11, pc}}",
        BLOCK_BYTES = const BLOCK_BYTES,
    );
}

#[repr(C)]
struct Frame {
    weights: *const i32,
    /// The next filter.
    filter: usize,
    filters: usize,
    /// These three are moved back by the skipped steps: a pointer, and bytes of weights and of code.
    blocks: *mut i32,
    skipped_bytes: usize,
    skipped_code: usize,
    sums: *mut i32,
    /// The bytes from one cell's sums back to the next cell's `blocks`.
    rewind: usize,
    /// The cell, in bytes, up to which the next may start at the top of the loop.
    direct_until: usize,
    outputs: *const [*mut i8; 4],
    outputs_end: *const [*mut i8; 4],
}

/// Multiplies transformed tiles by every filter, and stores the outputs of the first `outputs.len()` of them.
///
/// # Safety
/// No count is zero, and there are four tiles at most. `blocks` has a block for each step and then two more, `weights`
/// has the filters' panels, and each output has a byte for each filter.
#[inline(always)]
pub(crate) unsafe fn multiply(
    (weights, filters): (*const i32, usize),
    (blocks, steps): (*mut i32, usize),
    outputs: &[[*mut i8; 4]],
) {
    let skipped = steps.wrapping_neg() % UNROLL;
    let frame = Frame {
        weights: weights.wrapping_sub(1),
        filter: 0,
        filters,
        blocks: blocks.wrapping_sub(skipped * BLOCK_WORDS),
        skipped_bytes: 8 * skipped,
        skipped_code: STEP_CODE * skipped,
        sums: blocks.wrapping_add(steps * BLOCK_WORDS),
        rewind: (steps + skipped) * BLOCK_BYTES - 4 * TILES,
        direct_until: if skipped == 0 { LAST_CELL } else { 0 },
        outputs: outputs.as_ptr(),
        outputs_end: outputs.as_ptr_range().end,
    };
    // SAFETY: the caller's promise.
    unsafe { routine(frame) }
}

/// Loads the running sums after these cells.
macro_rules! load_sums {
    ($($register:literal = $cell:literal),*) => {
        concat!($("ldr ", $register, ", [r1, #16 * ", $cell, "]\n"),*)
    };
}

/// Adds the start in r10 to the lower output in r6 and the upper one in r5, and stores them at r7 and r0.
#[rustfmt::skip]
macro_rules! store_column {
    () => {
        concat!(
            "adds r6, r10, r6, lsl #{gain}\n",
            requantize!("r6"),
            "strb r6, [r7, lr]\n",
            "adds r5, r10, r5, lsl #{gain}\n",
            requantize!("r5"),
            "strb r5, [r0, lr]\n",
        )
    };
}

#[unsafe(naked)]
unsafe extern "C" fn routine(frame: Frame) {
    naked_asm!(
        enable_dsp!(),
        "push {{r0-r3}}",
        "push {{r4-r11, lr}}",
        "sub sp, #8", // The filter's start and its sums.
        "2:", // Each panel. r0 is at the last word that was read.
        "ldr r1, [sp, #{blocks}]",
        ".irp sum, r6, r7, r8, r9, r10, r11, r12, lr",
        r"movs \sum, #0",
        ".endr",
        "3:", // A cell whose first turn is entered part way.
        "ldr r2, [sp, #{skipped_bytes}]",
        "ldr r3, [sp, #{skipped_code}]",
        "subs r0, r2",
        // With dual issue, a step that is jumped to has no products left over to make, and the first has no code for them.
        ".if {DUAL_ISSUE}; mov r2, r3; movs r3, #0; add pc, r2; .else; add pc, r3; .endif",
        "nop", // `pc` reads as the address after this.
        ".if {DUAL_ISSUE}; nop.w; nop.w; .endif",
        "4:", // Each turn.
        ".irp step, 0, 1, 2, 3, 4, 5, 6, 7",
        ".if {DUAL_ISSUE}",
        dual_winograd_step!(),
        ".else",
        r"ldr.w r2, [r1, #{BLOCK_BYTES} * \step]",
        r"ldr.w r3, [r1, #{BLOCK_BYTES} * \step + 4]",
        r"ldr.n r4, [r0, #8 * \step + 4]",
        r".if \step == 7",
        "ldr r5, [r0, #64]!",
        ".else",
        r"ldr.n r5, [r0, #8 * \step + 8]",
        ".endif",
        "smlad r6, r4, r2, r6",
        "smlad r7, r4, r3, r7",
        "smlad r10, r5, r2, r10",
        "smlad r11, r5, r3, r11",
        r"ldr.w r2, [r1, #{BLOCK_BYTES} * \step + 8]",
        r"ldr.w r3, [r1, #{BLOCK_BYTES} * \step + 12]",
        "smlad r8, r4, r2, r8",
        "smlad r9, r4, r3, r9",
        "smlad r12, r5, r2, r12",
        "smlad lr, r5, r3, lr",
        ".endif",
        ".endr",
        "ldr r2, [sp, #{sums}]",
        "ldr r3, [sp, #{rewind}]",
        "ldr r4, [sp, #{direct_until}]",
        "add r1, #{BLOCK_BYTES} * {UNROLL}",
        "subs r2, r1, r2",
        "blo 4b",
        "str r6, [r1]",
        "str r7, [r1, #4]",
        "str r8, [r1, #8]",
        "str r9, [r1, #12]",
        "str r10, [r1, #{BLOCK_BYTES}]",
        "str r11, [r1, #{BLOCK_BYTES} + 4]",
        "str r12, [r1, #{BLOCK_BYTES} + 8]",
        "str lr, [r1, #{BLOCK_BYTES} + 12]",
        "subs r1, r3",
        "cmp r2, r4",
        "blo 4b",
        "cmp r2, #{LAST_CELL}",
        "bne 3b",

        "ldr r1, [sp, #{sums}]",
        "ldr lr, [sp, #{filter}]",
        "5:", // Each filter, with its sums at r1 and its number in lr.
        "ldr r12, [sp, #{outputs}]",
        "ldr r2, [r0, #4]",
        "ldr r3, [r0, #8]",
        "ldr r5, [r0, #12]!",
        "and r4, r3, #31",
        "bic r3, #31",
        "str r0, [sp, #{weights}]",
        "str r5, [sp]",
        "str r1, [sp, #4]",
        "6:", // Each tile. In its right column, a row of sums `a b c d` gives `2b - a - d`.
        load_sums!("r0" = 0, "r5" = 1, "r7" = 3, "r8" = 4, "r6" = 5, "r9" = 7),
        "rsb r5, r0, r5, lsl #1",
        "subs r5, r7",
        "rsb r6, r8, r6, lsl #1",
        "sub r6, r9",
        load_sums!("r0" = 8, "r7" = 9, "r8" = 11, "r9" = 12, "r10" = 13, "r11" = 15),
        "rsb r7, r0, r7, lsl #1",
        "sub r7, r8",
        "rsb r10, r9, r10, lsl #1",
        "sub r10, r11",
        "add r5, r6",
        "add r5, r7",
        "subs r6, r7",
        "sub r6, r10",
        "ldr r10, [sp]",
        "ldr r0, [r12, #4]",
        "ldr r7, [r12, #12]",
        store_column!(),
        // In the left one, it gives `c` less the last row's `d`. That of row 2 is still in r8.
        load_sums!("r5" = 2, "r0" = 3, "r6" = 6, "r7" = 7, "r9" = 10, "r11" = 14),
        "subs r6, r0",
        "sub r9, r7",
        "sub r11, r8",
        "add r5, r6",
        "add r5, r9",
        "sub r6, r9",
        "sub r6, r11",
        "ldr r8, [sp, #{outputs_end}]",
        "ldr r7, [r12, #8]",
        "ldr r0, [r12], #16",
        store_column!(),
        "adds r1, #4",
        "cmp r12, r8",
        "bne 6b",
        "ldr r0, [sp, #{weights}]",
        "ldr r1, [sp, #4]",
        "ldr r2, [sp, #{filters}]",
        "add lr, #1",
        "cmp lr, r2",
        "beq 7f",
        "add r1, #{BLOCK_BYTES}",
        "tst lr, #1",
        "bne 5b",
        "str lr, [sp, #{filter}]",
        "b 2b",
        "7:",
        "add sp, #8",
        "pop {{r4-r11, lr}}",
        "add sp, #16",
        "bx lr",
        gain = const ACC_SHIFT - GAIN_BITS,
        DUAL_ISSUE = const DUAL_ISSUE,
        UNROLL = const UNROLL,
        BLOCK_BYTES = const BLOCK_BYTES,
        LAST_CELL = const LAST_CELL,
        weights = const FRAME + offset_of!(Frame, weights),
        filter = const FRAME + offset_of!(Frame, filter),
        filters = const FRAME + offset_of!(Frame, filters),
        blocks = const FRAME + offset_of!(Frame, blocks),
        skipped_bytes = const FRAME + offset_of!(Frame, skipped_bytes),
        skipped_code = const FRAME + offset_of!(Frame, skipped_code),
        sums = const FRAME + offset_of!(Frame, sums),
        rewind = const FRAME + offset_of!(Frame, rewind),
        direct_until = const FRAME + offset_of!(Frame, direct_until),
        outputs = const FRAME + offset_of!(Frame, outputs),
        outputs_end = const FRAME + offset_of!(Frame, outputs_end),
    );
}
