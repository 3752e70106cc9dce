//! Depthwise 3x3, with two MACs in each multiplication as in [`gemm`](super::gemm): about 46 cycles for an output, and 6
//! to bring in a cell.
//!
//! ```text
//! r0 window    r2 total of words         r4-r7 values and a weight    r8-r12, lr six of the weights
//! r1 output    r3 total of top halves
//! ```

use core::mem::offset_of;

use super::{Frame, common, own};
use crate::kernel::isa::armv6m::format::sliding::CHANNEL_WORDS;

/// One image. The frame's source is the scratch, up to a word for each line that a window covers. Flags are zero or one.
#[repr(C)]
pub(crate) struct Image {
    /// In bytes, from the end of a window to the start of the next.
    pub(crate) advance: isize,
    pub(crate) output_step: isize,
    /// From an output of the first half of a line to its partner.
    pub(crate) second_output: isize,
    pub(crate) panels_end: *const i32,
    pub(crate) input: *const i8,
    pub(crate) step: isize,
    pub(crate) second_cell: isize,
    pub(crate) line_step: isize,
    pub(crate) output: *mut i8,
    pub(crate) output_line_step: isize,
    pub(crate) output_channel_step: isize,
    /// From a line's first word to after the last that has no padding in its top half.
    pub(crate) inner_bytes: usize,
    /// From a line's first window to after its last.
    pub(crate) window_bytes: usize,
    pub(crate) pads_before: usize,
    pub(crate) pads_after: usize,
    pub(crate) padding: i32,
    pub(crate) lines_before: usize,
    pub(crate) lines: usize,
    pub(crate) line_stride: usize,
}

/// What the routine keeps below the saved registers.
#[repr(C, align(8))]
struct Locals {
    /// The sixth to the ninth.
    weights: [i32; 4],
    bias: i32,
    factor: u32,
    limit: u32,
    windows_end: usize,
    /// The next line's cells, its number in the image, and its first word.
    cells: usize,
    line: usize,
    word: usize,
    /// The lines to bring in before the next line of outputs, and where that goes.
    due: usize,
    outputs: usize,
}

/// Adds the word in `$word` and its top half to the totals.
macro_rules! split {
    ($word:literal) => {
        concat!("adds r2, r2, ", $word, "; asrs ", $word, ", ", $word, ", #16; adcs r3, ", $word)
    };
}

/// Requantises the accumulator in `$acc`, which lacks the bias in r7, into r4. r6 is the zero point.
macro_rules! requantize {
    ($acc:literal, $half:literal) => {
        concat!(
            "movs r4, r6; adds r2, ",
            $acc,
            ", r7\n",
            ".if {relu}; bmi 7",
            $half,
            "f; .else; bmi 5",
            $half,
            "f; .endif\n",
            "ldr r3, [sp, #{limit}]; cmp r2, r3; bhs 6",
            $half,
            "f; ldr r4, [sp, #{factor}]\n",
            estimate!(concat!("6", $half, "f")),
            "\nadcs r4, r6; 7",
            $half,
            ":"
        )
    };
}

/// Computes every channel of an image. `RELU` says that the zero point is the lowest output.
///
/// # Safety
/// The frame's steps lead to every cell and output of a layer that slides, with a channel for each of the panels, and two
/// outputs or more in a line. The scratch has the layer's size.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn slide<const RELU: bool>(frame: Frame<Image>) {
    routine!(
        locals = size_of::<Locals>(),
        [
            // Each channel. r0 is its panel.
            r"2: str r0, [sp, #{panels}]
            ldm r0!, {{r1-r5}}
            asrs r6, r1, #{shift_bits}
            str r6, [sp, #{bias}]
            lsls r1, r1, #32 - {shift_bits}
            lsrs r1, r1, #32 - {shift_bits}
            lsrs r2, r1
            str r2, [sp, #{factor}]
            lsrs r2, r5, #8
            str r2, [sp, #{limit}]
            .irp weight, r8, r9, r10, r11
            sxtb r2, r3
            mov \weight, r2
            lsrs r3, r3, #8
            .endr
            sxtb r2, r4
            mov r12, r2
            lsls r0, r4, #16
            asrs r0, r0, #24
            mov lr, r0
            lsls r1, r4, #8
            asrs r1, r1, #24
            asrs r2, r4, #24
            sxtb r3, r5
            mov r4, sp
            stm r4!, {{r0-r3}}
            ldr r0, [sp, #{input}]
            ldr r1, [sp, #{lines_before}]
            rsbs r1, r1, #0
            ldr r2, [sp, #{source}]
            movs r3, #3
            ldr r4, [sp, #{output}]
            add r5, sp, #{cells}
            stm r5!, {{r0-r4}}",
            // Each line. r7 is the end of its inner words, and r1 counts up to that. A line of padding fills the word
            // there too, which at worst belongs to a line that is still to come.
            "3: add r0, sp, #{cells}
            ldm r0, {{r0, r1, r7}}
            adds r2, r1, #1
            str r2, [sp, #{line}]
            adds r2, r7, #4
            str r2, [sp, #{word}]
            ldr r2, [sp, #{lines}]
            cmp r1, r2
            ldr r1, [sp, #{inner_bytes}]
            ldr r6, [sp, #{step}]
            bhs 33f
            adds r7, r7, r1
            rsbs r1, r1, #0
            ldr r2, [sp, #{line_step}]
            adds r2, r2, r0
            str r2, [sp, #{cells}]
            ldr r3, [sp, #{second_cell}]
            movs r2, #0
            ldr r4, [sp, #{pads_before}]
            cmp r4, #0
            beq 30f
            subs r0, r0, r6
            ldr r4, [sp, #{padding}]
            b 31f
        33: ldr r4, [sp, #{padding}]
            lsls r5, r4, #16
            adds r4, r4, r5
        34: str r4, [r7, r1]
            subs r1, #12
            bpl 34b
            b 32f
        30: ldrsb r4, [r0, r2]
        31: ldrsb r5, [r0, r3]
            lsls r5, r5, #16
            adds r4, r4, r5
            str r4, [r7, r1]
            adds r0, r0, r6
            adds r1, #12
            bne 30b
            ldr r4, [sp, #{pads_after}]
            cmp r4, #0
            beq 32f
            ldrsb r4, [r0, r2]
            ldr r5, [sp, #{padding}]
            lsls r5, r5, #16
            adds r4, r4, r5
            str r4, [r7]
        32: ldr r2, [sp, #{due}]
            subs r2, #1
            str r2, [sp, #{due}]
            bne 3b

            ldr r2, [sp, #{line_stride}]
            str r2, [sp, #{due}]
            ldr r0, [sp, #{word}]
            subs r0, #12
            ldr r2, [sp, #{window_bytes}]
            adds r2, r2, r0
            str r2, [sp, #{windows_end}]
            ldr r1, [sp, #{outputs}]
            ldr r2, [sp, #{output_line_step}]
            adds r2, r2, r1
            str r2, [sp, #{outputs}]",
            // Each two outputs.
            "4: ldm r0!, {{r2-r6}}
            mov r7, r8; muls r2, r7, r2
            mov r7, r9; muls r3, r7, r3
            adds r2, r2, r3
            asrs r3, r2, #16
            movs r7, #0
            adcs r3, r7
            mov r7, r10; muls r4, r7, r4
            mov r7, r11; muls r5, r7, r5
            adds r4, r4, r5",
            split!("r4"),
            "mov r7, r12; muls r6, r7, r6
            ldm r0!, {{r4, r5}}
            mov r7, lr; muls r4, r7, r4
            adds r4, r4, r6",
            split!("r4"),
            "ldm r0!, {{r4, r6}}
            ldr r7, [sp, #4]; muls r5, r7, r5
            ldr r7, [sp, #8]; muls r4, r7, r4
            adds r4, r4, r5",
            split!("r4"),
            "ldr r7, [sp, #12]; muls r6, r7, r6",
            split!("r6"),
            "lsls r4, r3, #16
            subs r2, r2, r4
            movs r5, r3
            ldr r6, [sp, #{zero_point}]
            ldr r7, [sp, #{bias}]",
            requantize!("r2", 0),
            "strb r4, [r1]",
            requantize!("r5", 1),
            "add r2, sp, #{advance}
            ldm r2, {{r2, r3, r5}}
            strb r4, [r1, r5]
            adds r0, r0, r2
            adds r1, r1, r3
            ldr r2, [sp, #{windows_end}]
            cmp r0, r2
            bne 4b

            ldr r2, [sp, #{word}]
            ldr r3, [sp, #{source_end}]
            cmp r2, r3
            beq 8f
            b 3b",
            // A negative accumulator gets an estimate too. The call for the rest spoils a weight.
            r".irp half, 0, 1
            .if {relu} == 0
        5\half:
            rsbs r2, r2, #0
            ldr r3, [sp, #{limit}]
            cmp r2, r3
            bhs 4\half\()f
            ldr r4, [sp, #{factor}]",
            estimate!(r"4\half\()f"),
            r"movs r3, #0
            adcs r4, r3
            subs r4, r6, r4
            ldr r3, [sp, #{min}]
            cmp r4, r3
            bge 7\half\()b
        4\half:
            rsbs r2, r2, #0
            .endif
        6\half:
            ldr r4, [sp, #{panels}]
            ldr r3, [r4]
            ldr r4, [r4, #4]
            bl 91f
            ldr r3, [sp]
            mov lr, r3
            b 7\half\()b
            .endr

        8:  ldr r0, [sp, #{input}]
            adds r0, #1
            str r0, [sp, #{input}]
            ldr r0, [sp, #{output}]
            ldr r1, [sp, #{output_channel_step}]
            adds r0, r0, r1
            str r0, [sp, #{output}]
            ldr r0, [sp, #{panels}]
            adds r0, #4 * {CHANNEL_WORDS}
            ldr r1, [sp, #{panels_end}]
            cmp r0, r1
            beq 90f
            b 2b",
        ],
        relu = RELU as u8,
        CHANNEL_WORDS = CHANNEL_WORDS,
        panels = size_of::<Locals>() + common(offset_of!(Frame<()>, panels)),
        min = size_of::<Locals>() + common(offset_of!(Frame<()>, range.min)),
        bias = offset_of!(Locals, bias),
        factor = offset_of!(Locals, factor),
        limit = offset_of!(Locals, limit),
        windows_end = offset_of!(Locals, windows_end),
        cells = offset_of!(Locals, cells),
        line = offset_of!(Locals, line),
        word = offset_of!(Locals, word),
        due = offset_of!(Locals, due),
        outputs = offset_of!(Locals, outputs),
        advance = image(offset_of!(Image, advance)),
        panels_end = image(offset_of!(Image, panels_end)),
        input = image(offset_of!(Image, input)),
        step = image(offset_of!(Image, step)),
        second_cell = image(offset_of!(Image, second_cell)),
        line_step = image(offset_of!(Image, line_step)),
        output = image(offset_of!(Image, output)),
        output_line_step = image(offset_of!(Image, output_line_step)),
        output_channel_step = image(offset_of!(Image, output_channel_step)),
        inner_bytes = image(offset_of!(Image, inner_bytes)),
        window_bytes = image(offset_of!(Image, window_bytes)),
        pads_before = image(offset_of!(Image, pads_before)),
        pads_after = image(offset_of!(Image, pads_after)),
        padding = image(offset_of!(Image, padding)),
        lines_before = image(offset_of!(Image, lines_before)),
        lines = image(offset_of!(Image, lines)),
        line_stride = image(offset_of!(Image, line_stride)),
    )
}

/// Where a field of the image is from the stack pointer.
const fn image(offset: usize) -> usize {
    size_of::<Locals>() + own(offset)
}
