//! Three pairs of pixels by two filters: 91 cycles for a step of 48 multiply-adds, or 119 if it is heavy, and about 12 for
//! each output. No product is added straight after its multiply, nor a value used straight after its load.
//!
//! ```text
//! a0 tile       a2 the block's bits    a4, a5 each filter's sum      t0 - t6, ra  weights
//! a1 weights    a3 the offsets         a6, a7 values and products    s0 - s11     totals of words and of top halves
//! ```
//!
//! A set bit follows the block's last, so one branch finds both a heavy step and the end.

use core::arch::naked_asm;
use core::mem::offset_of;

use super::{COMPRESSED, SAVED};
use crate::kernel::isa::rv32::format::pairs::{BLOCK_STEPS, PIXELS};
use crate::kernel::isa::rv32::format::requantize::OutputRange;
use crate::kernel::isa::rv32::format::scaling::ACC_SHIFT;
use crate::kernel::nest::int8::scalar::WORD_OFFSET;

/// The filters of one group. Neither count is zero, and the panels cover them.
#[repr(C)]
pub(crate) struct Frame {
    pub(crate) panels: *const i32,
    pub(crate) channels: usize,
    pub(crate) steps: usize,
    pub(crate) range: OutputRange,
    /// One if the zero point is the lowest output, or zero.
    pub(crate) is_relu: u32,
}

/// Starts both sums from the value in `$value`, and loads a6 with the pair's value of tap `$next`.
macro_rules! start_sums {
    ($value:literal by $first:literal $second:literal, $pair:literal $next:literal) => {
        lines! {
            ["mul a4, ", $value, ", ", $first, "; mul a5, ", $value, ", ", $second]
            ["lw a6, 12 * ", $next, " + 4 * ", $pair, "(a0)"]
            ["add a4, a4, a3; add a5, a5, a3"]
        }
    };
}

macro_rules! split {
    ([$words:literal $tops:literal] [$other_words:literal $other_tops:literal]) => {
        lines! {
            ["add ", $words, ", ", $words, ", a4; add ", $other_words, ", ", $other_words, ", a5"]
            ["srli a4, a4, 16; srli a5, a5, 16"]
            ["add ", $tops, ", ", $tops, ", a4; add ", $other_tops, ", ", $other_tops, ", a5"]
        }
    };
}

/// Four taps of one pair, whose first value is in a6. It leaves the next pair's there.
macro_rules! four_taps {
    ($is_heavy:literal, $pair:literal, $($totals:tt)+) => {
        lines! {
            [start_sums!("a6" by "t0" "t4", $pair 1)]
            ["mul a7, a6, t1; mul a6, a6, t5; add a4, a4, a7; lw a7, 24 + 4 * ", $pair, "(a0); add a5, a5, a6"]
            [".if ", $is_heavy]
            [split!($($totals)+)]
            [start_sums!("a7" by "t2" "t6", $pair 3)]
            [".else"]
            ["mul a6, a7, t2; mul a7, a7, t6; add a4, a4, a6; lw a6, 36 + 4 * ", $pair, "(a0); add a5, a5, a7"]
            [".endif"]
            ["mul a7, a6, t3; mul a6, a6, ra; add a4, a4, a7; add a5, a5, a6"]
            [".if ", $pair, " < 2; lw a6, 4 + 4 * ", $pair, "(a0); .endif"]
            [split!($($totals)+)]
        }
    };
}

/// One step. It goes on to label 20 if the next is light.
macro_rules! step {
    ($is_heavy:literal) => {
        lines! {
            ["lw a6, 0(a0)"]
            ["lb t0, 0(a1); lb t4, 4(a1); lb t1, 1(a1); lb t5, 5(a1)"]
            ["lb t2, 2(a1); lb t6, 6(a1); lb t3, 3(a1); lb ra, 7(a1)"]
            [four_taps!($is_heavy, 0, ["s0" "s1"] ["s6" "s7"])]
            [four_taps!($is_heavy, 1, ["s2" "s3"] ["s8" "s9"])]
            [four_taps!($is_heavy, 2, ["s4" "s5"] ["s10" "s11"])]
            ["slli a2, a2, 1; addi a0, a0, 48; addi a1, a1, 8"]
            ["bgez a2, 20b"]
        }
    };
}

/// Requantises and stores one filter's totals. a2 to a7 are the outputs.
macro_rules! store_filter {
    ($relu:literal, $lane:literal, $([$words:literal $tops:literal $low:literal $high:literal])+) => {
        lines! {
            ["lbu t5, 8 + ", $lane, "(a1)"]
            ["lw t3, 4 * ", $lane, "(a1)"]
            ["sll t4, t2, t5; addi t4, t4, 1; addi t5, t5, 1"]
            $(
                ["slli t6, ", $tops, ", 16; sub ", $words, ", ", $words, ", t6"]
                [requantize!($relu, $words, $low, $lane)]
                [requantize!($relu, $tops, $high, $lane)]
            )+
        }
    };
}

/// Stores both filters, or one if it is the last, and goes on to the next two. a0 is the filters done.
macro_rules! store_filters {
    ($relu:literal) => {
        lines! {
            [store_filter!($relu, 0, ["s0" "s1" "a2" "a3"] ["s2" "s3" "a4" "a5"] ["s4" "s5" "a6" "a7"])]
            ["lw s0, {channels}(ra); addi a0, a0, 2; bgtu a0, s0, 24f"]
            [store_filter!($relu, 1, ["s6" "s7" "a2" "a3"] ["s8" "s9" "a4" "a5"] ["s10" "s11" "a6" "a7"])]
            ["addi a1, a1, 12; sw a0, {DONE}(sp); bne a0, s0, 2b"]
        }
    };
}

/// Multiplies a tile by the panels, and stores the outputs.
///
/// # Safety
/// The tile has the frame's steps, and each output has `channels` bytes.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn multiply(frame: &Frame, tile: *const i32, outputs: &[*mut i8; PIXELS]) {
    naked_asm!(
        enter!(80),
        "sw a0, {FRAME}(sp); sw a1, {TILE}(sp); sw a2, {OUTPUTS}(sp); sw zero, {DONE}(sp)",
        "mv ra, a0; lw a1, {panels}(a0)",
        "2:", // Each two filters.
        "lw s1, 0(a1); lw s7, 4(a1); lw t0, {steps}(ra); lw a0, {TILE}(sp); addi a1, a1, 8",
        "slli s0, s1, 16; add s0, s0, s1; mv s2, s0; mv s4, s0; mv s3, s1; mv s5, s1",
        "slli s6, s7, 16; add s6, s6, s7; mv s8, s6; mv s10, s6; mv s9, s7; mv s11, s7",
        "li a3, {WORD_OFFSET}",
        "3:", // Each block. t0 is the steps left.
        "lw a2, 0(a1); addi a1, a1, 4; addi t0, t0, -{BLOCK_STEPS}; sw t0, {LEFT}(sp)",
        "slli a2, a2, 1; addi a2, a2, 1",
        "bgez t0, 4f; neg t0, t0; sll a2, a2, t0; 4:",
        "bltz a2, 21f",
        "20:",
        step!(0),
        "slli t0, a2, 1; beqz t0, 22f",
        "21:",
        step!(1),
        "slli t0, a2, 1; bnez t0, 21b",
        "22:",
        "lw t0, {LEFT}(sp); bgtz t0, 3b",
        "lw t6, {OUTPUTS}(sp); lw ra, {FRAME}(sp); lw a0, {DONE}(sp)",
        "lw a2, 0(t6); lw a3, 4(t6); lw a4, 8(t6); lw a5, 12(t6); lw a6, 16(t6); lw a7, 20(t6)",
        "lw t0, {min}(ra); lw t1, {max}(ra); lw t2, {centre}(ra)",
        ".irp n, 2, 3, 4, 5, 6, 7",
        r"add a\n, a\n, a0",
        ".endr",
        "lw t6, {is_relu}(ra); beqz t6, 23f",
        store_filters!(1),
        "j 24f",
        "23:",
        store_filters!(0),
        "24:",
        leave!(80),
        COMPRESSED = const COMPRESSED,
        ACC_SHIFT = const ACC_SHIFT,
        BLOCK_STEPS = const BLOCK_STEPS,
        WORD_OFFSET = const WORD_OFFSET,
        FRAME = const SAVED,
        TILE = const SAVED + 4,
        OUTPUTS = const SAVED + 8,
        DONE = const SAVED + 12,
        LEFT = const SAVED + 16,
        panels = const offset_of!(Frame, panels),
        channels = const offset_of!(Frame, channels),
        steps = const offset_of!(Frame, steps),
        is_relu = const offset_of!(Frame, is_relu),
        min = const offset_of!(Frame, range.min),
        max = const offset_of!(Frame, range.max),
        centre = const offset_of!(Frame, range.centre),
    );
}
