//! Winograd's products for four tiles by four filters: 2.57 cycles a product, which does for 2.25 multiply-adds.
//!
//! ```text
//! a0 weights    a2 the end of the cell's weights    a4 the cell's first values    t0 - t3 a value of each tile
//! a1 values     a3 sums                             a5 a weight                   t4, t5  products
//! ```
//!
//! The transformed cells are halfwords as `[channel][cell][tile]`.

use core::arch::{asm, naked_asm};

use super::{COMPRESSED, SAVED};
use crate::kernel::isa::rv32::format::requantize::OutputRange;
use crate::kernel::isa::rv32::format::scaling::ACC_SHIFT;
use crate::kernel::nest::int8::scalar::winograd::Parameters;
use crate::kernel::nest::int8::winograd::GAIN_BITS;

/// Starts a lane's sums from the first channel, and loads the next weight.
macro_rules! start_lane {
    ($lane:literal, $a:literal, $b:literal, $c:literal, $d:literal) => {
        lines! {
            ["mul ", $a, ", t0, a5; mul ", $b, ", t1, a5; mul ", $c, ", t2, a5; mul ", $d, ", t3, a5"]
            ["lh a5, 2 + 2 * ", $lane, "(a0)"]
        }
    };
}

/// After a panel's last weight, what this loads is half of a shift.
macro_rules! multiply_lane {
    ($lane:literal, $a:literal, $b:literal, $c:literal, $d:literal) => {
        multiply_four!($a, $b, $c, $d, r"lh a5, 2 + 8 * \channel + 2 * ", $lane, "(a0)")
    };
}

macro_rules! store_lane {
    ($lane:literal, $a:literal, $b:literal, $c:literal, $d:literal) => {
        lines! {
            ["sw ", $a, ", 16 * ", $lane, "(a3); sw ", $b, ", 16 * ", $lane, " + 4(a3)"]
            ["sw ", $c, ", 16 * ", $lane, " + 8(a3); sw ", $d, ", 16 * ", $lane, " + 12(a3)"]
        }
    };
}

/// Fills `sums` for one panel.
///
/// # Safety
/// `channels` is a positive multiple of four, both `panel` and `values` have so many, and `sums` has 256 words.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn products(
    panel: *const i32,
    values: *const i16,
    channels: usize,
    sums: *mut i32,
) {
    naked_asm!(
        enter!(64),
        "slli a2, a2, 3; sw a2, {CELL_BYTES}(sp); addi t0, a1, 128; sw t0, {END}(sp)",
        "mv a4, a1; lh a5, 0(a0)",
        "2:", // Each cell.
        "lw a2, {CELL_BYTES}(sp); lh t0, 0(a4); lh t1, 2(a4); lh t2, 4(a4); lh t3, 6(a4)",
        "add a2, a2, a0; mv a1, a4",
        each_lane!(start_lane),
        "j 31f",
        r".irp channel, 0, 1, 2, 3
        3\channel:
        lh t0, 128 * \channel(a1); lh t1, 128 * \channel + 2(a1)
        lh t2, 128 * \channel + 4(a1); lh t3, 128 * \channel + 6(a1)",
        each_lane!(multiply_lane),
        ".endr",
        "addi a0, a0, 32; addi a1, a1, 512; bne a0, a2, 30b",
        "lw t0, {END}(sp)",
        each_lane!(store_lane),
        "addi a3, a3, 64; addi a4, a4, 8; bne a4, t0, 2b",
        leave!(64),
        COMPRESSED = const COMPRESSED,
        CELL_BYTES = const SAVED,
        END = const SAVED + 4,
    );
}

/// Transforms row `$row` of a tile's sums into `$left` and `$right`.
macro_rules! output_row {
    ($row:literal: $left:literal $right:literal) => {
        lines! {
            ["lw ", $right, ", 256 * ", $row, " + 64({sums}); lw t2, 256 * ", $row, " + 128({sums})"]
            ["lw ", $left, ", 256 * ", $row, "({sums}); lw t6, 256 * ", $row, " + 192({sums})"]
            ["add ", $left, ", ", $left, ", ", $right, "; add ", $left, ", ", $left, ", t2"]
            ["sub ", $right, ", ", $right, ", t2; sub ", $right, ", ", $right, ", t6"]
        }
    };
}

macro_rules! store_pixel {
    ($pixel:literal, $acc:literal) => {
        lines! {
            ["lw t2, 4 * ", $pixel, "({outputs}); add t2, t2, {filter}"]
            [requantize!(0, $acc, "t2", 0)]
        }
    };
}

/// Transforms and requantises the sums of one filter, at 94 cycles a tile.
///
/// # Safety
/// `sums` is the filter's first, there are from one to four tiles of outputs, and each has a byte for `filter`.
#[inline(always)]
pub(crate) unsafe fn store(
    range: &OutputRange,
    &[shift, mantissa, bias]: &Parameters,
    sums: *const i32,
    outputs: &[[*mut i8; 4]],
    filter: usize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        asm!(
            "2:",
            output_row!(0: "a0" "a1"),
            output_row!(1: "a2" "a3"),
            output_row!(2: "a4" "a5"),
            // Both rows of outputs have the second row once.
            "add a2, a2, {bias}; add a3, a3, {bias}",
            "add a0, a0, a2; add a0, a0, a4; sub a2, a2, a4",
            "add a1, a1, a3; add a1, a1, a5; sub a3, a3, a5",
            output_row!(3: "a4" "a5"),
            "sub a2, a2, a4; sub a3, a3, a5",
            store_pixel!(3, "a3"),
            store_pixel!(2, "a2"),
            store_pixel!(1, "a1"),
            store_pixel!(0, "a0"),
            "addi {sums}, {sums}, 4; addi {outputs}, {outputs}, 16; bne {outputs}, {end}, 2b",
            ACC_SHIFT = const ACC_SHIFT - GAIN_BITS,
            sums = inout(reg) sums => _,
            outputs = inout(reg) outputs.as_ptr() => _,
            end = in(reg) outputs.as_ptr_range().end,
            filter = in(reg) filter,
            bias = in(reg) bias << GAIN_BITS,
            in("t0") range.min,
            in("t1") range.max,
            in("t3") mantissa,
            in("t4") range.centre.wrapping_shl(shift as u32).wrapping_add(1),
            in("t5") shift.wrapping_add(1),
            out("t2") _, out("t6") _,
            out("a0") _, out("a1") _, out("a2") _, out("a3") _, out("a4") _, out("a5") _,
            options(nostack),
        );
    }
}
