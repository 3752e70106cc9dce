//! Four channels of a depthwise layer, from their strips. Four inputs take 7 cycles to enter the strips, and four outputs 19,
//! or 21 without a ReLU. A line takes about 35 more.
//!
//! ```text
//! r0  frame        r4, r5, r9, r11   windows, a strip apart     q0 - q3  weights      q6  values
//! r1  biases       r6, r8, r10, r12  accs                       q4       mantissas    q7  accs, or the strips' offsets
//! r2, r3  a line of the input or the output, and its step       q5       shifts       r7  the output's zero point
//! ```

use core::arch::naked_asm;
use core::mem::offset_of;

use crate::kernel::nest::int8::LANES;

/// In the order that the routine loads it. Steps are in bytes, and an address in the first strip stands for the line
/// whose first cell goes there.
#[repr(C)]
pub(crate) struct Frame {
    pub(crate) input_step: isize,
    /// The cells of padding before a line, and the cells of the line.
    pub(crate) before: usize,
    pub(crate) len: usize,
    /// The first line after the image.
    pub(crate) image_end: *const i8,
    pub(crate) input_line_step: isize,
    pub(crate) input_zero_point: i32,

    pub(crate) output_step: isize,
    /// The bytes between strips.
    pub(crate) pitch: usize,
    pub(crate) output_line_step: isize,
    pub(crate) outputs: usize,

    /// The line after the first window, and after the last.
    pub(crate) windows_end: [*const i8; 2],
    pub(crate) offsets: [usize; LANES],
    /// The image's first line.
    pub(crate) start: *mut i8,
    pub(crate) taps: usize,
    pub(crate) output_zero_point: i32,
}

pub(crate) type Routine = unsafe extern "C" fn(&Frame, *const i32, *const i8, *mut i8);

/// Takes the lines of an image one by one, for a window of `LINES` lines.
///
/// # Safety
/// `taps` is at most 16, and `panel` is for so many. `start` is before `windows_end[0]`, which is `LINES` past the first
/// strip's start and not after `windows_end[1]`. Each strip has room for `before + len` cells of each line, and for a
/// vector at each of `outputs + 1` windows of it. `input` has the lines before `image_end`, and `output` one for each window,
/// all of four adjacent channels. `outputs` is not zero.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn slide<const RELU: bool, const LINES: usize>(
    frame: &Frame,
    panel: *const i32,
    input: *const i8,
    output: *mut i8,
) {
    naked_asm!(
        ".cpu cortex-m55",
        "push {{r4-r11, lr}}",
        "vpush {{d8-d15}}",
        "mov r5, r3",
        "ldrd r4, r6, [r0, #{start}]",
        "ldr r7, [r0, #{output_zero_point}]",
        "vctp.8 r6",
        ".irp weights, q0, q1, q2, q3",
        "vpst",
        r"vldrbt.u8 \weights, [r1]",
        "add r1, r6",
        ".endr",
        "vldrw.u32 q4, [r1], #16",
        "vldrb.s32 q5, [r1], #4",
        "2:", // Each line. It enters the strips at r4, and r5 is the next line of the output.
        "ldm r0, {{r3, r6, r8-r11}}",
        "vldrw.u32 q7, [r0, #{offsets}]",
        "vdup.32 q6, r11",
        "cmp r4, r9",
        "itt hs",
        "addhs r6, r8",
        "movhs r8, #0",
        "add r10, r2",
        "mov r9, r4",
        "wls lr, r6, 4f",
        "3:", // Each cell of padding.
        "vstrb.32 q6, [r9, q7]",
        "add r9, #{LINES}",
        "le lr, 3b",
        "4:",
        "wls lr, r8, 6f",
        "5:", // Each cell.
        "vldrb.u32 q6, [r2]",
        "add r2, r3",
        "vstrb.32 q6, [r9, q7]",
        "add r9, #{LINES}",
        "le lr, 5b",
        "6:",
        "mov r2, r10",
        "ldr r6, [r0, #{windows_end}]",
        "adds r4, #1",
        "cmp r4, r6",
        "blo 2b",
        "ldrd r3, r6, [r0, #{output_step}]",
        "ldrd r8, lr, [r0, #{output_line_step}]",
        "add r8, r5",
        "push {{r2, r4, r8}}",
        "mov r2, r5",
        "subs r4, #{LINES}",
        "adds r5, r4, r6",
        "add r9, r5, r6",
        "add r11, r9, r6",
        "ldrd r6, r8, [r1]",
        "vldrb.u8 q6, [r4], #{LINES}",
        "ldrd r10, r12, [r1, #8]",
        "dls lr, lr",
        "7:", // Each pixel.
        "vmlava.s8 r6, q0, q6",
        "vldrb.u8 q6, [r9], #{LINES}",
        "vmlava.s8 r10, q2, q6",
        "vldrb.u8 q6, [r5], #{LINES}",
        "vmlava.s8 r8, q1, q6",
        "vmov q7[2], q7[0], r6, r10",
        "vldrb.u8 q6, [r11], #{LINES}",
        "vmlava.s8 r12, q3, q6",
        "vmov q7[3], q7[1], r8, r12",
        "vqrdmulh.s32 q7, q7, q4",
        ".if {relu} == 0",
        "movs r6, #1",
        "vqdmlah.s32 q7, q7, r6",
        ".endif",
        "vrshl.s32 q7, q7, q5",
        "ldrd r6, r8, [r1]",
        "vqmovnb.s32 q7, q7",
        "ldrd r10, r12, [r1, #8]",
        "vqadd.s16 q7, q7, r7",
        "vldrb.u8 q6, [r4], #{LINES}",
        "vqmovnb.s16 q7, q7",
        "vstrb.32 q7, [r2]",
        "add r2, r3",
        "le lr, 7b",
        "pop {{r2, r4, r5}}",
        "ldr r6, [r0, #{windows_end} + 4]",
        "cmp r4, r6",
        "blo 2b",
        "vpop {{d8-d15}}",
        "pop {{r4-r11, pc}}",
        LINES = const LINES,
        relu = const RELU as u8,
        output_step = const offset_of!(Frame, output_step),
        output_line_step = const offset_of!(Frame, output_line_step),
        windows_end = const offset_of!(Frame, windows_end),
        offsets = const offset_of!(Frame, offsets),
        start = const offset_of!(Frame, start),
        output_zero_point = const offset_of!(Frame, output_zero_point),
    );
}
