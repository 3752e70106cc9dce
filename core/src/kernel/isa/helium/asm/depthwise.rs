//! Eight channels of one pixel. Their multiply-adds take 6.5 cycles a tap in a window of nine taps,
//! and 9 in any other. Eight outputs then take about 20 more, and another 12 without a ReLU.
//!
//! ```text
//! r0  weights     r12  zero point     q0  even accs     q2  values      q4      products
//! r1  output                          q1  odd accs      q3  weights     q6, q7  output limits
//! r2  an address
//! ```

use core::arch::naked_asm;
use core::mem::offset_of;

use super::OutputRange;

#[repr(C)]
pub(crate) struct Frame {
    pub(crate) weights: *const i32,
    pub(crate) channels: usize,
    /// The bytes between pixels.
    pub(crate) input_step: isize,
    pub(crate) output_step: isize,
    /// The taps in a window.
    pub(crate) count: usize,
    pub(crate) multiplier: usize,
    pub(crate) range: OutputRange,
}

pub(crate) type Routine = unsafe extern "C" fn(&Frame, *const i32, *mut i8, usize);

/// Requantises the accumulators into the halfwords of q0.
macro_rules! requantize {
    () => {
        concat!(
            scale!("q0", "r0", "q4", "r2"),
            scale!("q1", "r0", "q4", "r2"),
            "vqmovnb.s32 q0, q0\n",
            "vqmovnt.s32 q0, q1\n",
            "vqadd.s16 q0, q0, r12\n",
            "vmax.s16 q0, q0, q6\n",
            "vmin.s16 q0, q0, q7\n",
        )
    };
}

/// Keeps the addresses of five taps in r3 to r7, and in r8 to r11 how far the others are from r7.
///
/// # Safety
/// As [`any_window`], with nine taps, a multiplier of 1 and an even number of channels: the loop's
/// predicate must not split an accumulator.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn nine_taps<const RELU: bool>(
    frame: &Frame,
    taps: *const i32,
    output: *mut i8,
    pixels: usize,
) {
    naked_asm!(
        ".cpu cortex-m55",
        "push {{r4-r11, lr}}",
        "vpush {{d8-d15}}",
        load_range!("r0", "16", "r12"),
        "ldm r0, {{r4-r7}}",
        "adds r0, r5, #7",
        "bic r0, #7",
        "subs r6, r0",
        "subs r7, r0",
        "push {{r3-r7}}", // Pixels left, weights, channels, and the steps from a pixel's end.
        "ldm r1, {{r3-r11}}",
        "mov r1, r2",
        "add r2, r7, #8",
        ".irp tap, r8, r9, r10, r11",
        r"sub \tap, r2",
        ".endr",
        "2:", // Each pixel.
        "ldrd r0, r2, [sp, #4]",
        "dlstp.16 lr, r2",
        "3:", // Each octet. The first tap starts the accs, and the biases are added to it.
        "vldrb.s16 q2, [r3], #8",
        "vldrb.s16 q3, [r0, #32]",
        "vmullb.s16 q0, q2, q3",
        "vldrw.u32 q4, [r0], #16",
        "vmullt.s16 q1, q2, q3",
        "vldrb.s16 q2, [r4], #8",
        "vadd.i32 q0, q0, q4",
        "vldrw.u32 q4, [r0], #24",
        "vadd.i32 q1, q1, q4",
        ".irp next, 5, 6, 7, 8, 9, 10, 11, 0",
        "vldrb.s16 q3, [r0], #8",
        "vmullb.s16 q4, q2, q3",
        "vadd.i32 q0, q0, q4",
        "vmullt.s16 q4, q2, q3",
        r".if \next >= 8",
        r"add r2, r7, r\next",
        "vldrb.s16 q2, [r2]",
        r".elseif \next",
        r"vldrb.s16 q2, [r\next], #8",
        ".endif",
        "vadd.i32 q1, q1, q4",
        ".endr",
        requantize!(),
        "vstrb.16 q0, [r1], #8",
        "letp lr, 3b",
        "ldrd r0, r2, [sp, #12]",
        ".irp tap, r3, r4, r5, r6, r7",
        r"add \tap, r0",
        ".endr",
        "add r1, r2",
        "ldr r0, [sp]",
        "subs r0, #1",
        "str r0, [sp]",
        "bne 2b",
        "add sp, #20",
        "vpop {{d8-d15}}",
        "pop {{r4-r11, pc}}",
        relu = const RELU as u8,
        range = const offset_of!(Frame, range),
    );
}

/// Computes `pixels` pixels, given the address of each tap at the first.
///
/// ```text
/// r3  next tap's address   r5  channels left        r7  the pixel's output   r9   filter       r11  taps
/// r4  offset of the octet  r6  offset of the pixel  r8  frame                r10  multiplier   q5   scatter
/// ```
///
/// # Safety
/// No count is zero. At each pixel, each of `count` taps has `channels` bytes, and the output has
/// `multiplier` times as many. `weights` has a panel for each filter and octet. Past a multiplier of 2^13
/// the scatter's offsets wrap, which puts values in the wrong places of the output.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn any_window<const RELU: bool>(
    frame: &Frame,
    taps: *const i32,
    output: *mut i8,
    pixels: usize,
) {
    naked_asm!(
        ".cpu cortex-m55",
        "push {{r4-r11, lr}}",
        "vpush {{d8-d15}}",
        "push {{r3}}", // Pixels left.
        load_range!("r0", "16", "r12"),
        "mov r8, r0",
        "mov r11, r1",
        "mov r7, r2",
        "ldr r10, [r8, #{multiplier}]",
        "movs r6, #0",
        "vidup.u16 q5, r6, #1",
        "vmul.i16 q5, q5, r10",
        "movs r6, #0",
        "2:", // Each pixel.
        "ldr r0, [r8]",
        "mov r9, #0",
        "3:", // Each filter of a channel.
        "add r1, r7, r9",
        "mov r4, r6",
        "ldr r5, [r8, #{channels}]",
        "4:", // Each octet.
        "vldrw.u32 q0, [r0], #16",
        "ldr lr, [r8, #{count}]",
        "vldrw.u32 q1, [r0], #16",
        "mov r3, r11",
        "vctp.16 r5",
        "dls lr, lr",
        "5:", // Each tap.
        "ldr r2, [r3], #4",
        "vldrb.s16 q3, [r0], #8",
        "add r2, r4",
        "vpst",
        "vldrbt.s16 q2, [r2]",
        "vmullb.s16 q4, q2, q3",
        "vadd.i32 q0, q0, q4",
        "vmullt.s16 q4, q2, q3",
        "vadd.i32 q1, q1, q4",
        "le lr, 5b",
        requantize!(),
        "cmp r10, #1",
        "bne 7f",
        "vpst",
        "vstrbt.16 q0, [r1]",
        "6:",
        "add r1, r1, r10, lsl #3",
        "adds r4, #8",
        "subs r5, #8",
        "bgt 4b",
        "add r9, #1",
        "cmp r9, r10",
        "bne 3b",
        "ldrd r0, r1, [r8, #{steps}]",
        "add r6, r0",
        "add r7, r1",
        "ldr r0, [sp]",
        "subs r0, #1",
        "str r0, [sp]",
        "bne 2b",
        "add sp, #4",
        "vpop {{d8-d15}}",
        "pop {{r4-r11, pc}}",
        "7:", // A channel's filters have adjacent outputs, so one filter's are apart.
        "vpst",
        "vstrbt.16 q0, [r1, q5]",
        "b 6b",
        relu = const RELU as u8,
        channels = const offset_of!(Frame, channels),
        steps = const offset_of!(Frame, input_step),
        count = const offset_of!(Frame, count),
        multiplier = const offset_of!(Frame, multiplier),
        range = const offset_of!(Frame, range),
    );
}
