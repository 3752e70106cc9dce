//! Winograd's transforms, and its products for four tiles by one filter: 3.84 cycles a product, which does for 2.25 MACs.
//!
//! The transformed cells are words as `[cell][channel][tile]`.

use core::mem::offset_of;

use super::{Frame, common, own};
use crate::kernel::nest::int8::winograd::{CELLS, GAIN_BITS};

/// Loads the row of cells that r0 points to, and transforms it into r3, r7, r5 and r4.
macro_rules! row {
    () => {
        r"ldm r0!, {{r3-r6}}
        .irp cell, r3, r4, r5, r6
        ldrsb \cell, [\cell, r2]
        .endr
        subs r3, r3, r5
        adds r7, r4, r5
        subs r5, r5, r4
        subs r4, r4, r6"
    };
}

/// Runs `$step` on each `new` value of a row and the one that is `held` for its column.
macro_rules! each_column {
    ($step:literal) => {
        concat!(
            ".macro column new, held\n",
            $step,
            "\n.endm; column r3, r8; column r7, r9; column r5, r10; column r4, r11; .purgem column"
        )
    };
}

/// Transforms one tile, at 170 cycles a channel.
///
/// ```text
/// r0 cells     r2 channel           r8-r11 the third row, then the second
/// r1 values    r3-r7 a row          r12 from one cell to the next    lr from past the last to the channel before
/// ```
///
/// # Safety
/// `channels` is not zero, each cell has so many, and `values` is a tile's first word.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn transform(cells: &[*const i8; CELLS], values: *mut i32, channels: usize) {
    core::arch::naked_asm!(
        save!(),
        "lsls r3, r2, #4
        mov r12, r3
        adds r1, r1, r3
        subs r1, #16
        lsls r3, r3, #4
        adds r3, #16
        rsbs r3, r3, #0
        mov lr, r3
        subs r2, #1
        adds r0, #32
    2:",
        row!(),
        each_column!(r"mov \held, \new"),
        "subs r0, #48",
        row!(),
        each_column!(r"mov r6, \held; subs r6, \new, r6; str r6, [r1]; add r1, r12"),
        row!(),
        each_column!(r"mov r6, \held; adds r6, r6, \new; str r6, [r1]; add r1, r12"),
        each_column!(r"mov r6, \held; subs r6, r6, \new; str r6, [r1]; add r1, r12; mov \held, \new"),
        "adds r0, #16",
        row!(),
        each_column!(r"mov r6, \held; subs r6, r6, \new; str r6, [r1]; add r1, r12"),
        "subs r2, #1
        bmi 3f
        subs r0, #32
        add r1, lr
        b 2b
    3:",
        restore!(),
        "pop {{pc}}",
    )
}

#[repr(C)]
pub(crate) struct Tiles {
    /// The size of one cell's values.
    pub(crate) cell_bytes: usize,
    /// A word for each cell of four tiles.
    pub(crate) sums: *mut i32,
    /// Starts at zero.
    pub(crate) filter: usize,
    pub(crate) filters: usize,
    /// Four for each tile.
    pub(crate) outputs: *const *mut i8,
    pub(crate) output_bytes: usize,
}

/// Multiplies a channel of four tiles by the weight in `$weight`.
macro_rules! products {
    ($weight:literal) => {
        concat!(r"ldm r1!, {{r4-r7}}; .irp tile, r4, r5, r6, r7; muls \tile, ", $weight, r", \tile; .endr")
    };
}

/// The same for the first weight of the next word, which leaves the second in r2.
macro_rules! first_products {
    () => {
        concat!("ldm r0!, {{r2}}; sxth r3, r2; asrs r2, r2, #16\n", products!("r3"))
    };
}

/// Adds the last products to the sums, and so on for two more channels, whose last products it leaves.
macro_rules! two_channels {
    ($label:literal) => {
        concat!(
            $label,
            ": add r8, r4; add r9, r5; add r10, r6; add r11, r7\n",
            first_products!(),
            "\nadd r8, r4; add r9, r5; add r10, r6; add r11, r7\n",
            products!("r2")
        )
    };
}

/// Transforms the row of sums `$at` bytes from r0 into `$left` and `$right`.
macro_rules! output_row {
    ($at:literal: $left:literal $right:literal) => {
        concat!(
            "ldr ",
            $left,
            ", [r0, #",
            $at,
            "]; ldr ",
            $right,
            ", [r0, #",
            $at,
            " + 16]\n",
            "ldr r1, [r0, #",
            $at,
            " + 32]; adds ",
            $left,
            ", ",
            $left,
            ", ",
            $right,
            "\n",
            "adds ",
            $left,
            ", ",
            $left,
            ", r1; subs ",
            $right,
            ", ",
            $right,
            ", r1\n",
            "ldr r1, [r0, #",
            $at,
            " + 48]; subs ",
            $right,
            ", ",
            $right,
            ", r1"
        )
    };
}

/// Computes every filter of up to four tiles.
///
/// ```text
/// r0 weights    r2, r3 two weights    r8-r11 sums    lr where they go
/// r1 values     r4-r7 products        r12 the end of the cell's values
/// ```
///
/// While storing, r0 is the filter, r5 a tile's accumulators, r7 its outputs, r8 the bias and r9 the outputs' end.
///
/// # Safety
/// The source is the values of whole fours of channels. The panels are as deep and cover `filters`, which is not zero,
/// and each output has so many bytes. There are from one to four tiles of outputs.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn multiply(frame: Frame<Tiles>) {
    routine!(
        [
            "2: ldr r1, [sp, #{source}]
            ldr r2, [sp, #{sums}]
        3:  mov lr, r2
            ldr r2, [sp, #{cell_bytes}]
            adds r2, r2, r1
            mov r12, r2",
            first_products!(),
            "mov r8, r4; mov r9, r5; mov r10, r6; mov r11, r7",
            products!("r2"),
            // A turn is eight channels, and the first starts part of the way through.
            "ldr r2, [sp, #{cell_bytes}]
            lsls r2, r2, #25
            bpl 41f
            b 43f",
            two_channels!(40),
            two_channels!(41),
            two_channels!(42),
            two_channels!(43),
            "cmp r1, r12
            bne 40b
            add r4, r8; add r5, r9; add r6, r10; add r7, r11
            mov r2, lr
            stm r2!, {{r4-r7}}
            ldr r3, [sp, #{source_end}]
            cmp r1, r3
            beq 6f
            b 3b",
            // A tile's accumulators replace its sums of the first four cells, and so lie as `[pixel][tile]`.
            "6: str r0, [sp, #{panels}]
            ldr r0, [sp, #{sums}]
        8:",
            output_row!(0: "r2" "r3"),
            output_row!(64: "r4" "r5"),
            "adds r0, #128",
            output_row!(0: "r6" "r7"),
            "adds r2, r2, r4; adds r2, r2, r6; subs r4, r4, r6
            adds r3, r3, r5; adds r3, r3, r7; subs r5, r5, r7",
            output_row!(64: "r6" "r7"),
            "subs r4, r4, r6; subs r5, r5, r7
            subs r0, #128
            str r2, [r0]; str r3, [r0, #16]; str r4, [r0, #32]; str r5, [r0, #48]
            adds r0, #4
            ldr r5, [sp, #{sums}]
            subs r1, r0, r5
            lsls r1, r1, #2
            ldr r7, [sp, #{output_bytes}]
            cmp r1, r7
            bne 8b

            ldr r0, [sp, #{panels}]
            ldr r3, [r0]
            ldr r1, [r0, #4]
            ldr r2, [r0, #8]
            mov r8, r2",
            start_channel!(),
            r"ldr r0, [sp, #{max}]
            mov r11, r0
            ldr r0, [sp, #{outputs}]
            adds r2, r0, r7
            mov r9, r2
            mov r7, r0
            ldr r0, [sp, #{filter}]
        9:  .irp pixel, 3, 2, 1, 0
            ldr r2, [r5, #16 * \pixel]
            asrs r2, r2, #{GAIN_BITS}
            add r2, r8",
            requantize_pixel!(),
            r"ldr r3, [r7, #4 * \pixel]
            strb r4, [r3, r0]
            .endr
            adds r5, #4
            adds r7, #16
            cmp r7, r9
            bne 9b

            adds r1, r0, #1
            ldr r2, [sp, #{filters}]
            cmp r1, r2
            beq 90f
            str r1, [sp, #{filter}]
            ldr r0, [sp, #{panels}]
            adds r0, #12
            b 2b",
            pixel_detours!("0, 1, 2, 3", 4),
        ],
        GAIN_BITS = GAIN_BITS,
        panels = common(offset_of!(Frame<()>, panels)),
        min = common(offset_of!(Frame<()>, range.min)),
        cell_bytes = own(offset_of!(Tiles, cell_bytes)),
        sums = own(offset_of!(Tiles, sums)),
        filter = own(offset_of!(Tiles, filter)),
        filters = own(offset_of!(Tiles, filters)),
        outputs = own(offset_of!(Tiles, outputs)),
        output_bytes = own(offset_of!(Tiles, output_bytes)),
    )
}
