//! Slides a 3x3 window along each line of four channels, one channel at a time. With a ReLU an output takes 12 cycles, or
//! 14 at a stride of 2, and with none 6 more. Moving a value into the ring or out of it takes 2.
//!
//! ```text
//! r0       records                   r4, r6, r8  each line's weights 0 and 1    r10, r11  scaling
//! r1 - r3  two cells of each line    r5, r7, r9  each line's weights 1 and 2    lr, r12   even and odd output
//! ```

use core::arch::naked_asm;
use core::mem::offset_of;

use super::{RELU, SAVED};
use crate::kernel::isa::dsp::format::sliding::{OUTPUT_SHIFT, Record};
use crate::kernel::nest::int8::LANES;
use crate::op::Axis;
use crate::tensor::{Grid, GridMut};

/// The frame lies past the saved registers and four words of the routine's own.
const FRAME: usize = SAVED + 16;

/// The steps of two outputs in one turn of the loop, as in [`gemm`](super::gemm).
const UNROLL: usize = 4;

/// One channel, as the routine reads it.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Channel {
    pub(crate) scaling_and_start: [i32; 3],
    /// The weights of lines 0, 1, 2, 0 and 1, so that any three in a row suit the ring.
    pub(crate) lines: [[u32; 2]; 5],
}

/// The bits of a frame's `edges`: a line starts with padding, its cells after that are odd, and so are its outputs.
const IS_PADDED: usize = 1;
const HAS_ODD_CELL: usize = 2;
const HAS_ODD_OUTPUT: usize = 4;

/// Steps are in bytes.
#[repr(C)]
struct Frame {
    // In the order of r0 to r11 while a line is loaded.
    input: *const i8,
    input_step: isize,
    /// The number of the line at `input`, which is padding unless it is below `lines`.
    line: usize,
    lines: usize,
    /// The bytes from a record to the slot that the line takes.
    slot: usize,
    records: *mut Record,
    cell_step: isize,
    padding: [i8; 4],
    /// Where the records end that have a second cell in the image, and where all do.
    inside_end: *mut Record,
    records_end: *mut Record,
    edges: usize,
    /// The lines to load before the next outputs.
    missing: usize,

    output: *mut i8,
    output_step: isize,
    pixel_step: isize,
    /// Where the records end that have two outputs.
    pairs_end: *mut Record,
    outputs_left: usize,
    line_stride: usize,
    channels: *const Channel,
    channels_end: *const Channel,
    last: *mut Record,
    skipped_bytes: usize,
    skipped_code: usize,
}

/// [`routine`] in some mode, for each stride.
pub(crate) struct Routines([(unsafe extern "C" fn(Frame), usize); 2]);

impl Routines {
    /// Each comes with its bytes of code for a step.
    pub(crate) const fn of<const MODE: u8>() -> Self {
        let scaling = if MODE == RELU { 0 } else { 44 };
        Self([(routine::<MODE, 1>, 88 + scaling), (routine::<MODE, 2>, 100 + scaling)])
    }

    /// Computes four channels of an image. Both grids are `[line, cell, channel]`, and the records' outputs start with
    /// their odd bytes clear. It gives `None` unless it has what the assembly relies on.
    #[inline(always)]
    pub(crate) fn slide(
        &self,
        channels: &[Channel; LANES],
        ([across, along], zero_point): ([&Axis; 2], i8),
        records: &mut [Record],
        (input, output): (Grid<'_, i8, 3>, GridMut<'_, i8, 3>),
    ) -> Option<()> {
        let ([lines, cells, input_channels], [input_step, cell_step, channel_step]) =
            (input.dims(), input.strides());
        let ([outputs_left, pixels, filters], [output_step, pixel_step, filter_step]) =
            (output.dims(), output.strides());
        let ((entry, step_code), steps) = (*self.0.get(along.stride.wrapping_sub(1))?, pixels.div_ceil(2));
        let are_quads = (input_channels, filters, channel_step, filter_step) == (LANES, LANES, 1, 1);
        (are_quads && cells > 0 && steps > 0 && outputs_left > 0 && matches!(across.stride, 1 | 2))
            .then_some(())?;
        let count = steps.checked_mul(along.stride)? + 1;
        let (records, padded) = (records.get_mut(..count)?.as_mut_ptr(), along.before.min(1));
        let skipped = steps.wrapping_neg() % UNROLL;
        let frame = Frame {
            input: input
                .as_ptr()
                .wrapping_offset(input_step.wrapping_mul(across.before.wrapping_neg() as isize)),
            input_step,
            line: across.before.wrapping_neg(),
            lines,
            slot: 0,
            records,
            cell_step,
            padding: [zero_point; 4],
            inside_end: records.wrapping_add(count.min(padded + (cells - padded) / 2)),
            records_end: records.wrapping_add(count),
            edges: (padded * IS_PADDED)
                | ((cells - padded) % 2 * HAS_ODD_CELL)
                | (pixels % 2 * HAS_ODD_OUTPUT),
            missing: 3,
            output: output.as_ptr(),
            output_step,
            pixel_step,
            pairs_end: records.wrapping_add(pixels / 2 * along.stride),
            outputs_left,
            line_stride: across.stride,
            channels: channels.as_ptr(),
            channels_end: channels.as_ptr_range().end,
            last: records.wrapping_add(count - 1),
            skipped_bytes: skipped * along.stride * size_of::<Record>(),
            skipped_code: skipped * step_code,
        };
        // SAFETY: the counts and steps are the grids' own, and the records were measured for them.
        unsafe { entry(frame) };
        Some(())
    }
}

/// Stores the cells in r1 and `$odd` in the slot at r5, and moves to the next record. r12 has the mask.
#[rustfmt::skip]
macro_rules! store_cells {
    ($odd:literal) => {
        concat!(
            "pkhbt r3, r1, ", $odd, ", lsl #16\n",
            "pkhtb r2, ", $odd, ", r1, asr #16\n",
            "and r1, r12, r2, lsl #8\n",
            "and r2, r12\n",
            "str r1, [r5, #8]\n",
            "str r2, [r5, #12]\n",
            "and r1, r12, r3, lsl #8\n",
            "and r3, r12\n",
            "str r3, [r5, #4]\n",
            "str r1, [r5], #64\n",
        )
    };
}

/// Stores the first pixel of the outputs at r3, and moves to the next. It leaves the second in the tops of r4 and r5.
macro_rules! join_outputs {
    () => {
        "ldr r7, [r3, #12]
         ldr r6, [r3, #4]
         ldr r5, [r3, #8]
         ldr r4, [r3], #64 * {stride}
         orr r4, r4, r6, lsl #8
         orr r5, r5, r7, lsl #8
         pkhbt r6, r4, r5, lsl #16
         str r6, [r0]
        "
    };
}

/// Adds the three lines to `$acc`, starting from `$from`. Each multiplies as `$multiply` does.
#[rustfmt::skip]
macro_rules! multiply_lines {
    ($multiply:literal, $acc:literal, $from:literal, $a:literal, $b:literal, $c:literal) => {
        concat!(
            $multiply, " ", $acc, ", r1, ", $a, ", ", $from, "\n",
            $multiply, " ", $acc, ", r2, ", $b, ", ", $acc, "\n",
            $multiply, " ", $acc, ", r3, ", $c, ", ", $acc, "\n",
        )
    };
}

#[rustfmt::skip]
macro_rules! load_record {
    ($index:literal) => {
        concat!(
            "ldr.w r1, [r0, #64 * (", $index, ")]\n",
            "ldr.w r2, [r0, #64 * (", $index, ") + 16]\n",
            "ldr.w r3, [r0, #64 * (", $index, ") + 32]\n",
        )
    };
}

#[unsafe(naked)]
unsafe extern "C" fn routine<const MODE: u8, const STRIDE: usize>(frame: Frame) {
    naked_asm!(
        enable_dsp!(),
        "push {{r0-r3}}",
        "push {{r4-r11, lr}}",
        "sub sp, #16", // A channel's start, the next one's parameters, the rotation, and the next one's first word.
        "20:", // Each line that the ring lacks.
        "add r0, sp, #{input}",
        "ldm r0, {{r0-r11}}",
        "add r1, r0",
        "str r1, [sp, #{input}]",
        "adds r1, r2, #1",
        "str r1, [sp, #{line}]",
        "add r5, r4",
        "subs r1, r4, #32",
        "it ne",
        "addne r1, r4, #16",
        "str r1, [sp, #{slot}]",
        "mov r12, #0xff00ff00",
        "cmp r2, r3",
        "bhs 24f",
        "tst r10, #{IS_PADDED}",
        "beq 23f",
        "ldr r2, [r0]",
        "add r0, r6",
        "mov r1, r7",
        "b 22f",
        "21:", // Each two cells.
        "ldr r1, [r0]",
        "ldr r2, [r0, r6]",
        "add r0, r0, r6, lsl #1",
        "22:",
        store_cells!("r2"),
        "23:",
        "cmp r5, r8",
        "blo 21b",
        "cmp r5, r9",
        "bhs 26f",
        "tst r10, #{HAS_ODD_CELL}",
        "beq 24f",
        "ldr r1, [r0]",
        store_cells!("r7"),
        "cmp r5, r9",
        "bhs 26f",
        "24:",
        "and r7, r12",
        "25:", // Each record of padding.
        "str r7, [r5, #4]",
        "str r7, [r5, #8]",
        "str r7, [r5, #12]",
        "str r7, [r5], #64",
        "cmp r5, r9",
        "blo 25b",
        "26:",
        "subs r11, #1",
        "str r11, [sp, #{missing}]",
        "bne 20b",

        // The slot that was just filled meets the last line of weights.
        "ldr r0, [sp, #{channels}]",
        "ldr r2, [sp, #{records}]",
        "rsb r1, r4, #32",
        "lsrs r1, #1",
        "str r1, [sp, #8]",
        "2:", // Each channel, with its parameters at r0, the bytes of weights to pass in r1 and its first word at r2.
        "ldm r0!, {{r10-r12}}",
        "add r1, r0",
        "ldm r1, {{r4-r9}}",
        "adds r0, #40",
        "adds r1, r2, #4",
        "str r0, [sp, #4]",
        "str r1, [sp, #12]",
        "str r12, [sp]",
        "mov r0, r2",
        "ldr lr, [sp, #{skipped_bytes}]",
        load_record!(0),
        "sub r0, lr",
        "ldr lr, [sp, #{skipped_code}]",
        "add pc, lr",
        "nop", // `pc` reads as the address after this.
        "3:", // Each turn.
        ".irp step, 0, 1, 2, 3",
        multiply_lines!("smlad", "lr", "r12", "r4", "r6", "r8"),
        ".if {stride} == 1",
        multiply_lines!("smlatb", "r12", "r12", "r4", "r6", "r8"),
        load_record!(r"\step + 1"),
        multiply_lines!("smlabt", "lr", "lr", "r5", "r7", "r9"),
        multiply_lines!("smlad", "r12", "r12", "r5", "r7", "r9"),
        ".else",
        load_record!(r"2 * \step + 1"),
        multiply_lines!("smlabt", "lr", "lr", "r5", "r7", "r9"),
        multiply_lines!("smlad", "r12", "r12", "r4", "r6", "r8"),
        load_record!(r"2 * \step + 2"),
        multiply_lines!("smlabt", "r12", "r12", "r5", "r7", "r9"),
        ".endif",
        ".if {mode} == {RELU}",
        ".irp acc, lr, r12",
        r"smmla \acc, \acc, r10, r11",
        r"ssat \acc, #8, \acc, asr #{OUTPUT_SHIFT}",
        ".endr",
        ".else", // No register is free, so two cells are loaded again.
        "bic r1, r11, #31",
        "and r2, r11, #31",
        ".irp acc, lr, r12",
        r"cmp.w \acc, #0",
        requantize!(r"\acc", "r10", "r1", "r2"),
        ".endr",
        ".endif",
        r"strb.w lr, [r0, #64 * {stride} * \step + 48]",
        r"strb.w r12, [r0, #64 * {stride} * \step + 50]",
        ".if {mode} != {RELU}",
        r"ldr.w r1, [r0, #64 * {stride} * (\step + 1)]",
        r"ldr.w r2, [r0, #64 * {stride} * (\step + 1) + 16]",
        ".endif",
        "ldr.w r12, [sp]",
        ".endr",
        "ldr lr, [sp, #{last}]",
        "add r0, #64 * {stride} * {UNROLL}",
        "cmp r0, lr",
        "blo 3b",
        "ldr r0, [sp, #4]",
        "ldr r1, [sp, #8]",
        "ldr r2, [sp, #12]",
        "ldr r3, [sp, #{channels_end}]",
        "cmp r0, r3",
        "bne 2b",

        "ldr r0, [sp, #{output}]",
        "ldr r1, [sp, #{output_step}]",
        "ldr r2, [sp, #{pixel_step}]",
        "ldr r3, [sp, #{records}]",
        "ldr r4, [sp, #{line_stride}]",
        "ldr r8, [sp, #{pairs_end}]",
        "ldr r9, [sp, #{edges}]",
        "ldr r10, [sp, #{outputs_left}]",
        "add r1, r0",
        "str r1, [sp, #{output}]",
        "str r4, [sp, #{missing}]",
        "adds r3, #48",
        "b 31f",
        "30:", // Each two pixels.
        join_outputs!(),
        "pkhtb r6, r5, r4, asr #16",
        "str r6, [r0, r2]",
        "add r0, r0, r2, lsl #1",
        "31:",
        "cmp r3, r8",
        "blo 30b",
        "tst r9, #{HAS_ODD_OUTPUT}",
        "beq 32f",
        join_outputs!(),
        "32:",
        "subs r10, #1",
        "str r10, [sp, #{outputs_left}]",
        "bne 20b",
        "add sp, #16",
        "pop {{r4-r11, lr}}",
        "add sp, #16",
        "bx lr",
        mode = const MODE,
        stride = const STRIDE,
        RELU = const RELU,
        UNROLL = const UNROLL,
        OUTPUT_SHIFT = const OUTPUT_SHIFT,
        IS_PADDED = const IS_PADDED,
        HAS_ODD_CELL = const HAS_ODD_CELL,
        HAS_ODD_OUTPUT = const HAS_ODD_OUTPUT,
        input = const FRAME + offset_of!(Frame, input),
        line = const FRAME + offset_of!(Frame, line),
        slot = const FRAME + offset_of!(Frame, slot),
        records = const FRAME + offset_of!(Frame, records),
        edges = const FRAME + offset_of!(Frame, edges),
        missing = const FRAME + offset_of!(Frame, missing),
        output = const FRAME + offset_of!(Frame, output),
        output_step = const FRAME + offset_of!(Frame, output_step),
        pixel_step = const FRAME + offset_of!(Frame, pixel_step),
        pairs_end = const FRAME + offset_of!(Frame, pairs_end),
        outputs_left = const FRAME + offset_of!(Frame, outputs_left),
        line_stride = const FRAME + offset_of!(Frame, line_stride),
        channels = const FRAME + offset_of!(Frame, channels),
        channels_end = const FRAME + offset_of!(Frame, channels_end),
        last = const FRAME + offset_of!(Frame, last),
        skipped_bytes = const FRAME + offset_of!(Frame, skipped_bytes),
        skipped_code = const FRAME + offset_of!(Frame, skipped_code),
    );
}
