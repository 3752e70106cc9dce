//! Four filters by two pixels: 15 cycles for 16 multiply-adds, or 18 with `FULL` weights. An output takes 8 more with
//! a ReLU, and otherwise 13.
//!
//! ```text
//! r0  weights      r2, r3  two values of pixel 0, 1      r6 - r9        accs of pixel 0
//! r1  tile         r4, r5  two taps of lanes 0-1, 2-3    r10 - r12, lr  accs of pixel 1
//! ```
//!
//! The last loads of a turn move the pointers, which so point at the last word that was read.

use core::arch::naked_asm;
use core::mem::offset_of;

use super::{ACC32, DUAL_ISSUE, RELU, SAVED, SIGNED};
use crate::kernel::isa::dsp::format::panels::{BIAS_WORDS, GEMM_SHIFT, PANEL_SCALING_WORDS, PIXELS};

/// The bytes from r0 to a panel's first taps as it starts: the last word read, the scalings and the biases. r1 is kept
/// as far before its first step, so that one number moves both.
const LEAD: usize = 4 * (1 + PANEL_SCALING_WORDS + BIAS_WORDS);

/// The steps in a turn of the inner loop: as many as leave the whole routine within a code cache of 1 KB. The first
/// turn jumps in part way, so there is no loop for the remainder.
const fn unroll(mode: u8, is_full: bool) -> usize {
    match (mode, is_full) {
        (SIGNED, false) => 12,
        (SIGNED, true) => 10,
        (_, false) => 15,
        (_, true) => 13,
    }
}

#[repr(C)]
struct Frame {
    /// Both are [`LEAD`] before the first step.
    weights: *const i32,
    tile: *const i32,
    /// Where r0 ends for the last panel, and r1 for this pair.
    weights_end: *const i32,
    tile_end: *const i32,
    /// What takes the pointers and the program from the first step into the loop.
    advance: usize,
    skipped_code: usize,
    pair_bytes: usize,
    pairs: usize,
    outputs: [*mut i8; 2],
}

/// [`routine`] in some mode.
pub(crate) struct Routine {
    entry: unsafe extern "C" fn(Frame),
    unroll: usize,
    step_code: usize,
}

impl Routine {
    pub(crate) const fn of<const MODE: u8, const FULL: bool>() -> Self {
        Self {
            entry: routine::<MODE, FULL>,
            unroll: unroll(MODE, FULL),
            step_code: if FULL { 56 } else { 48 },
        }
    }

    /// Multiplies each of a tile's `pairs` by `panels`, and stores pixel 1 before pixel 0.
    ///
    /// # Safety
    /// It requantises. There are two steps or more, a pair, and one whole panel or more of that depth. Each of the
    /// tile's outputs has four bytes for each panel.
    #[inline(always)]
    pub(crate) unsafe fn multiply(&self, panels: &[i32], tile: *const i32, steps: usize, pairs: usize) {
        let (taps, values) = (panels.as_ptr().wrapping_add(BIAS_WORDS), tile.wrapping_add(PIXELS));
        let weights_end = panels.as_ptr_range().end.wrapping_sub(PANEL_SCALING_WORDS + 1);
        // SAFETY: the caller's promise.
        unsafe { (self.entry)(Frame { weights_end, pairs, ..self.frame(taps, values, steps) }) };
    }

    /// The accumulators of each pixel.
    ///
    /// # Safety
    /// The mode is `ACC32`. There are two steps or more, and the taps and the values have two words for each.
    #[inline(always)]
    pub(crate) unsafe fn accs(&self, taps: *const i32, values: *const i32, steps: usize) -> [[i32; 4]; 2] {
        let mut accs = [[0; 4]; 2];
        let outputs = [accs.as_mut_ptr().cast(); 2];
        // SAFETY: the caller's promise, and `accs` is eight words.
        unsafe { (self.entry)(Frame { outputs, ..self.frame(taps, values, steps) }) };
        accs
    }

    #[inline(always)]
    fn frame(&self, taps: *const i32, values: *const i32, steps: usize) -> Frame {
        let skipped = self.unroll - 1 - (steps - 2).checked_rem(self.unroll).unwrap_or(0);
        Frame {
            weights: taps.wrapping_byte_sub(LEAD),
            tile: values.wrapping_byte_sub(LEAD),
            weights_end: taps,
            tile_end: values.wrapping_add(2 * steps - 1),
            advance: (LEAD + 4).wrapping_sub(8 * skipped),
            skipped_code: self.step_code * skipped,
            pair_bytes: 8 * (steps + 1),
            pairs: 1,
            outputs: [core::ptr::null_mut(); 2],
        }
    }
}

/// One step, whose first words are `$at` bytes past the pointers. Pixel 0 adds to the four `$from`. `$last` is `!` to
/// move the pointers, which takes the `.w` form.
#[rustfmt::skip]
macro_rules! step {
    (
        $is_first:literal, $at:literal, $width:literal, $last:literal,
        $from0:literal, $from1:literal, $from2:literal, $from3:literal
    ) => {
        concat!(
            ".if {DUAL_ISSUE}\n",
            dual_gemm_step!($is_first, $at, $width, $last, $from0, $from1, $from3),
            ".else\n",
            "ldr.n r4, [r0, #", $at, "]\n",
            "ldr.n r2, [r1, #", $at, "]\n",
            "ldr", $width, " r3, [r1, #", $at, " + 4]", $last, "\n",
            ".if {full}\n",
            "sxtb16 r5, r4, ror #8\n",
            "sxtb16 r4, r4\n",
            "smlad r6, r4, r2, ", $from0, "\n",
            "smlad r7, r5, r2, ", $from1, "\n",
            "smlad r10, r4, r3, r10\n",
            "smlad r11, r5, r3, r11\n",
            ".endif\n",
            "ldr", $width, " r5, [r0, #", $at, " + 4]", $last, "\n",
            ".if {full}\n",
            "sxtb16 r4, r5, ror #8\n",
            "smlad r9, r4, r2, ", $from3, "\n",
            "smlad lr, r4, r3, lr\n",
            ".else\n",
            "smlad r7, r4, r2, ", $from1, "\n",
            "smlad r11, r4, r3, r11\n",
            "smlad r9, r5, r2, ", $from3, "\n",
            "smlad lr, r5, r3, lr\n",
            "sxtb16 r4, r4\n",
            "smlad r6, r4, r2, ", $from0, "\n",
            "smlad r10, r4, r3, r10\n",
            ".endif\n",
            "sxtb16 r5, r5\n",
            "smlad r8, r5, r2, ", $from2, "\n",
            "smlad r12, r5, r3, r12\n",
            ".endif\n",
        )
    };
}

/// With a ReLU, scales an even and an odd lane of both pixels, whose scalings are in r2 to r5.
#[rustfmt::skip]
macro_rules! scale_lanes {
    ($($even:literal, $odd:literal);*) => {
        concat!($(
            ".if !{full}\n",
            "subs ", $odd, ", ", $odd, ", ", $even, "\n",
            ".endif\n",
            "smmla ", $even, ", ", $even, ", r2, r3\n",
            "smmla ", $odd, ", ", $odd, ", r4, r5\n",
            "ssat ", $even, ", #8, ", $even, ", asr #{GEMM_SHIFT}\n",
            "ssat ", $odd, ", #8, ", $odd, ", asr #{GEMM_SHIFT} + 8 * (1 - {full})\n",
        )*)
    };
}

/// With no ReLU, requantises lanes `$even` and `$odd` of pixel 1 and of pixel 0.
#[rustfmt::skip]
macro_rules! store_lanes {
    ($even:literal, $odd:literal, $even1:literal, $odd1:literal, $even0:literal, $odd0:literal) => {
        concat!(
            load_scaling!("r0", $odd, 4),
            unmix!($odd1, $even1),
            requantize!($odd1),
            "strb ", $odd1, ", [r5, #", $odd, "]\n",
            unmix!($odd0, $even0),
            requantize!($odd0),
            "strb ", $odd0, ", [r1, #", $odd, "]\n",
            load_scaling!("r0", $even, 4),
            "lsls ", $odd0, ", ", $even1, ", #8\n",
            requantize!($odd0),
            "strb ", $odd0, ", [r5, #", $even, "]\n",
            "lsls ", $odd0, ", ", $even0, ", #8\n",
            requantize!($odd0),
            "strb ", $odd0, ", [r1, #", $even, "]\n",
        )
    };
}

#[unsafe(naked)]
unsafe extern "C" fn routine<const MODE: u8, const FULL: bool>(frame: Frame) {
    naked_asm!(
        enable_dsp!(),
        "push {{r0-r3}}",
        "push {{r4-r11, lr}}",
        ".if {mode} == {ACC32}",
        ".irp acc, r10, r11, r12, lr",
        r"mov \acc, #0",
        ".endr",
        ".else",
        "2:", // Each pair.
        "ldr r0, [sp, #{weights}]",
        "ldr r2, [r1, #{LEAD} - 8]",
        "ldr r3, [r1, #{LEAD} - 4]",
        "str r2, [sp, #{outputs}]",
        "str r3, [sp, #{outputs} + 4]",
        "3:", // Each panel. The first step takes the biases to pixel 0.
        "ldr r1, [sp, #{tile}]",
        "ldr r10, [r0, #{LEAD} - 16]",
        "ldr r11, [r0, #{LEAD} - 12]",
        "ldr r12, [r0, #{LEAD} - 8]",
        "ldr lr, [r0, #{LEAD} - 4]",
        ".endif",
        step!(1, "{LEAD}", ".n", "", "r10", "r11", "r12", "lr"),
        ".if {DUAL_ISSUE}",
        "ldr r4, [sp, #{advance}]",
        "add r0, r4",
        "add r1, r4",
        "ldr r4, [sp, #{skipped_code}]",
        "add pc, r4",
        ".else",
        "ldr r2, [sp, #{advance}]",
        "ldr r3, [sp, #{skipped_code}]",
        "add r0, r2",
        "add r1, r2",
        "add pc, r3",
        ".endif",
        "nop", // `pc` reads as the address after this.
        "4:", // Each turn.
        ".irp index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13",
        r".if \index < {unroll} - 1",
        step!(0, r"8 * \index + 4", ".n", "", "r6", "r7", "r8", "r9"),
        ".endif",
        ".endr",
        step!(0, "8 * {unroll} - 4", "", "!", "r6", "r7", "r8", "r9"),
        "ldr r4, [sp, #{tile_end}]",
        "cmp r1, r4",
        "bne 4b",
        ".if {DUAL_ISSUE}; smlad r8, r5, r2, r8; smlad r12, r5, r3, r12; .endif",

        ".if {mode} == {ACC32}",
        "ldr r1, [sp, #{outputs}]",
        "stm r1, {{r6-r12, lr}}",
        ".else",
        ".if {mode} == {RELU}",
        "ldr r1, [sp, #{outputs} + 4]",
        "ldr r2, [r0, #20]",
        "ldr r3, [r0, #24]",
        "ldr r4, [r0, #28]",
        "ldr r5, [r0, #32]",
        scale_lanes!("r8", "r9"; "r12", "lr"),
        "strb r12, [r1, #2]",
        "strb lr, [r1, #3]",
        "ldr r2, [r0, #4]",
        "ldr r3, [r0, #8]",
        "ldr r4, [r0, #12]",
        "ldr r5, [r0, #16]",
        "ldr r12, [sp, #{outputs}]",
        "ldr lr, [sp, #{weights_end}]",
        scale_lanes!("r6", "r7"; "r10", "r11"),
        "strb r11, [r1, #1]",
        "strb r10, [r1], #4",
        "strb r9, [r12, #3]",
        "strb r8, [r12, #2]",
        "strb r7, [r12, #1]",
        "strb r6, [r12], #4",
        "str r1, [sp, #{outputs} + 4]",
        "str r12, [sp, #{outputs}]",
        "cmp r0, lr",
        ".else",
        "ldr r1, [sp, #{outputs}]",
        "ldr r5, [sp, #{outputs} + 4]",
        store_lanes!(0, 1, "r10", "r11", "r6", "r7"),
        store_lanes!(2, 3, "r12", "lr", "r8", "r9"),
        "ldr r2, [sp, #{weights_end}]",
        "adds r1, #4",
        "adds r5, #4",
        "str r1, [sp, #{outputs}]",
        "str r5, [sp, #{outputs} + 4]",
        "cmp r0, r2",
        ".endif",
        "bne 3b",
        "ldr r1, [sp, #{tile}]",
        "ldr r2, [sp, #{tile_end}]",
        "ldr r3, [sp, #{pair_bytes}]",
        "ldr r4, [sp, #{pairs}]",
        "add r1, r3",
        "add r2, r3",
        "subs r4, #1",
        "str r1, [sp, #{tile}]",
        "str r2, [sp, #{tile_end}]",
        "str r4, [sp, #{pairs}]",
        "bne 2b",
        ".endif",
        "pop {{r4-r11, lr}}",
        "add sp, #16",
        "bx lr",
        mode = const MODE,
        full = const FULL as u8,
        unroll = const unroll(MODE, FULL),
        DUAL_ISSUE = const DUAL_ISSUE,
        ACC32 = const ACC32,
        RELU = const RELU,
        LEAD = const LEAD,
        GEMM_SHIFT = const GEMM_SHIFT,
        weights = const SAVED + offset_of!(Frame, weights),
        tile = const SAVED + offset_of!(Frame, tile),
        weights_end = const SAVED + offset_of!(Frame, weights_end),
        tile_end = const SAVED + offset_of!(Frame, tile_end),
        advance = const SAVED + offset_of!(Frame, advance),
        skipped_code = const SAVED + offset_of!(Frame, skipped_code),
        pair_bytes = const SAVED + offset_of!(Frame, pair_bytes),
        pairs = const SAVED + offset_of!(Frame, pairs),
        outputs = const SAVED + offset_of!(Frame, outputs),
    );
}
