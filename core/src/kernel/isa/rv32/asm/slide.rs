//! Depthwise 3x3, one channel of one row at a time. Each value is loaded once, and added to every window
//! of the row that it is in: about 33 cycles for an output at a stride of one, and 39 at two.
//!
//! ```text
//! a0 - a2  rows of input         s0 - s8       weights               t2               a value
//! a3, a4   output, and its end   s9            bias                  t6, ra           products
//! a5, a6   steps of those        a7, s10, s11  three windows' accs   t0, t1, t3 - t5  as `requantize`
//! ```

use core::arch::naked_asm;
use core::mem::offset_of;

use super::{COMPRESSED, SAVED};
use crate::kernel::isa::rv32::format::requantize::OutputRange;
use crate::kernel::isa::rv32::format::scaling::ACC_SHIFT;

/// Four biases, nine taps and the scalings.
pub(crate) type Panel = [i32; 18];

/// The operands of [`row`]. The flags are zero or one.
#[repr(C)]
pub(crate) struct Frame {
    /// For a row of padding, any row of the image will do: its weights are taken as zero.
    pub(crate) inputs: [*const i8; 3],
    pub(crate) output: *mut i8,
    /// From one column to the next.
    pub(crate) input_step: isize,
    pub(crate) output_step: isize,
    /// From after the last column that a channel reads, to the next channel's first.
    pub(crate) next_input: isize,
    /// From one channel's first output to the next's.
    pub(crate) next_output: isize,
    /// The output's step times the windows that end inside the image.
    pub(crate) inner_bytes: isize,
    /// A bit for each row of padding.
    pub(crate) padded_rows: u32,
    pub(crate) is_strided: u32,
    pub(crate) pads_before: u32,
    pub(crate) pads_after: u32,
    pub(crate) padding: i32,
    pub(crate) range: OutputRange,
}

/// Loads a column, and adds it to one or more accumulators: each `acc = start + column . weights`.
macro_rules! column {
    ($(($product:literal: $acc:literal = $start:literal + $top:literal $middle:literal $bottom:literal))+) => {
        lines! {
            ["lb t2, 0(a0); add a0, a0, a5"]
            $(["mul ", $product, ", t2, ", $top])+
            $(["add ", $acc, ", ", $start, ", ", $product])+
            ["lb t2, 0(a1); add a1, a1, a5"]
            $(["mul ", $product, ", t2, ", $middle])+
            $(["add ", $acc, ", ", $acc, ", ", $product])+
            ["lb t2, 0(a2); add a2, a2, a5"]
            $(["mul ", $product, ", t2, ", $bottom])+
            $(["add ", $acc, ", ", $acc, ", ", $product])+
        }
    };
}

/// `acc = start +` the products of three weights with padding.
macro_rules! padding {
    ($acc:literal = $start:literal + $a:literal $b:literal $c:literal) => {
        lines! {
            ["lw t2, {padding}(sp)"]
            ["add t6, ", $a, ", ", $b, "; add t6, t6, ", $c]
            ["mul t6, t6, t2"]
            ["add ", $acc, ", ", $start, ", t6"]
        }
    };
}

/// If a row is padding, moves its share into the bias.
macro_rules! drop_row {
    ($bit:literal: $a:literal $b:literal $c:literal) => {
        lines! {
            ["andi t6, ra, ", $bit, "; beqz t6, 4f"]
            [padding!("s9" = "s9" + $a $b $c)]
            ["li ", $a, ", 0; li ", $b, ", 0; li ", $c, ", 0; 4:"]
        }
    };
}

const FRAME: usize = SAVED + 12;
const _: () = assert!(size_of::<Frame>() == 17 * 4 && FRAME + size_of::<Frame>() <= 144);

/// Computes a row of output for four channels of each panel. `RELU` says that the zero point is the lowest
/// output.
///
/// # Safety
/// `panels..end` is not empty. The frame's steps lead to every value that the windows of those channels
/// cover inside the image, which has a column, and to each of their outputs. The output's step is not zero.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn row<const RELU: bool>(
    frame: &Frame,
    panels: *const Panel,
    end: *const Panel,
) {
    naked_asm!(
        enter!(144),
        ".irp n, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16",
        r"lw a3, 4 * \n(a0); sw a3, {FRAME} + 4 * \n(sp)",
        ".endr",
        "sw a1, {LANE_WORD}(sp); sw a2, {END}(sp); mv t2, a1",
        "lw a3, {output}(a0); lw a2, {inputs} + 8(a0); lw a1, {inputs} + 4(a0); lw a0, {inputs}(a0)",
        "lw a5, {input_step}(sp); lw a6, {output_step}(sp); lw t0, {min}(sp); lw t1, {max}(sp)",
        "lw a4, {inner_bytes}(sp); add a4, a4, a3",
        "20:", // Each channel. t2 points to its panel plus its lane in bytes, and t6 plus its lane in words.
        "lw t6, {LANE_WORD}(sp)",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8",
        r"lb s\n, 16 + 4 * \n(t2)",
        ".endr",
        "lbu t5, 68(t2); lw t4, {centre}(sp); lw s9, 0(t6); lw t3, 52(t6)",
        "sll t4, t4, t5; addi t4, t4, 1; addi t5, t5, 1",
        "addi t2, t2, 1; addi t6, t6, 4",
        "andi ra, t2, 3; bnez ra, 4f; addi t2, t2, 68; mv t6, t2; 4:",
        "lw ra, {padded_rows}(sp)",
        "sw t2, {LANE_BYTE}(sp); sw t6, {LANE_WORD}(sp)",
        "beqz ra, 21f",
        drop_row!(1: "s0" "s1" "s2"),
        drop_row!(2: "s3" "s4" "s5"),
        drop_row!(4: "s6" "s7" "s8"),
        "21:",
        "lw t6, {pads_before}(sp); lw ra, {is_strided}(sp)",
        "bnez t6, 22f",
        column!(("t6": "s10" = "s9" + "s0" "s3" "s6")),
        "beqz ra, 26f; j 23f",
        "22:",
        padding!("s10" = "s9" + "s0" "s3" "s6"),
        "beqz ra, 26f",
        "23:", // A stride of two.
        "beq a3, a4, 25f",
        "24:",
        column!(("t6": "s10" = "s10" + "s1" "s4" "s7")),
        column!(("t6": "a7" = "s10" + "s2" "s5" "s8") ("ra": "s10" = "s9" + "s0" "s3" "s6")),
        requantize!("{relu}", "a7", "a3", 0),
        "add a3, a3, a6; bne a3, a4, 24b",
        "25:",
        "lw t6, {pads_after}(sp); beqz t6, 30f",
        column!(("t6": "s10" = "s10" + "s1" "s4" "s7")),
        "j 29f",
        "26:", // A stride of one.
        column!(("t6": "s10" = "s10" + "s1" "s4" "s7") ("ra": "s11" = "s9" + "s0" "s3" "s6")),
        "beq a3, a4, 28f",
        "27:",
        column!(
            ("t6": "a7" = "s10" + "s2" "s5" "s8")
            ("ra": "s10" = "s11" + "s1" "s4" "s7")
            ("t2": "s11" = "s9" + "s0" "s3" "s6")
        ),
        requantize!("{relu}", "a7", "a3", 0),
        "add a3, a3, a6; bne a3, a4, 27b",
        "28:",
        "lw t6, {pads_after}(sp); beqz t6, 30f",
        "29:", // The window that ends in padding.
        padding!("a7" = "s10" + "s2" "s5" "s8"),
        requantize!("{relu}", "a7", "a3", 0),
        "30:",
        "lw t6, {next_input}(sp); lw ra, {next_output}(sp); lw a3, {inner_bytes}(sp)",
        "add a0, a0, t6; add a1, a1, t6; add a2, a2, t6",
        "lw t2, {LANE_BYTE}(sp); lw t6, {END}(sp)",
        "add a4, a4, ra; sub a3, a4, a3",
        "bne t2, t6, 20b",
        leave!(144),
        relu = const RELU as u8,
        COMPRESSED = const COMPRESSED,
        ACC_SHIFT = const ACC_SHIFT,
        LANE_BYTE = const SAVED,
        LANE_WORD = const SAVED + 4,
        END = const SAVED + 8,
        FRAME = const FRAME,
        inputs = const offset_of!(Frame, inputs),
        output = const offset_of!(Frame, output),
        input_step = const FRAME + offset_of!(Frame, input_step),
        output_step = const FRAME + offset_of!(Frame, output_step),
        next_input = const FRAME + offset_of!(Frame, next_input),
        next_output = const FRAME + offset_of!(Frame, next_output),
        inner_bytes = const FRAME + offset_of!(Frame, inner_bytes),
        padded_rows = const FRAME + offset_of!(Frame, padded_rows),
        is_strided = const FRAME + offset_of!(Frame, is_strided),
        pads_before = const FRAME + offset_of!(Frame, pads_before),
        pads_after = const FRAME + offset_of!(Frame, pads_after),
        padding = const FRAME + offset_of!(Frame, padding),
        min = const FRAME + offset_of!(Frame, range.min),
        max = const FRAME + offset_of!(Frame, range.max),
        centre = const FRAME + offset_of!(Frame, range.centre),
    );
}
