//! Four filters by one pixel. 64 multiply-adds take 8 cycles if the patch is held in registers, and 9
//! if it is streamed. Four outputs then take 15 or 23 more, and another 6 without a ReLU.
//!
//! ```text
//! r0  weights         r4, r6, r8, r10  accs     r9   frame                     q0 - q3  the patch
//! r1  values          r5  pixels left           r11  zero point                q4       weights
//! r2  output          r7  the patch's start     r12  chunks, or if the patch   q5       values
//! r3  filters left                                   is held, its last bytes   q6, q7   their limits
//! ```

use core::arch::naked_asm;
use core::mem::offset_of;

use super::OutputRange;

/// In place of a number of held chunks: the patch is read again for each panel.
pub(crate) const STREAMED: usize = 0;

#[repr(C)]
pub(crate) struct Frame {
    pub(crate) weights: *const i32,
    pub(crate) filters: usize,
    pub(crate) panels: usize,
    pub(crate) depth: usize,
    pub(crate) shared: *const i32,
    pub(crate) range: OutputRange,
}

pub(crate) type Routine = unsafe extern "C" fn(&Frame, *const i8, *mut i8, usize, &[isize; 2]);

/// Computes `pixels` pixels. `steps` are the bytes between their patches, and between their outputs.
///
/// # Safety
/// No count is zero. `weights` has `panels` panels for `filters` and `depth`, and four words more; with
/// `SHARED` their scaling is at `shared`. Each output has `filters` bytes. If `HELD` is the number of
/// chunks, each patch has `depth` bytes; if it is `STREAMED`, each has whole chunks.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn multiply<const RELU: bool, const SHARED: bool, const HELD: usize>(
    frame: &Frame,
    patches: *const i8,
    output: *mut i8,
    pixels: usize,
    steps: &[isize; 2],
) {
    naked_asm!(
        ".cpu cortex-m55",
        "push {{r2-r11, lr}}", // The first two words will hold the steps.
        "mov r9, r0",
        "mov r7, r1",
        "mov r5, r3",
        "ldr r0, [sp, #44]",
        "ldrd r0, r1, [r0]",
        "ldrd r3, r12, [r9, #{panels}]",
        "sub r1, r1, r3, lsl #2",
        "strd r0, r1, [sp]",
        "vpush {{d8-d15}}",
        load_range!("r9", "32", "r11"),
        ".if {held}",
        "sub r12, #16 * ({held} - 1)",
        ".else",
        "add r12, #15",
        "lsr r12, r12, #4",
        ".endif",
        "2:", // Each pixel.
        "ldrd r0, r3, [r9]",
        ".irp chunk, 0, 1, 2, 3",
        r".if \chunk + 1 < {held}",
        r"vldrb.u8 q\chunk, [r7, #16 * \chunk]",
        r".elseif \chunk + 1 == {held}",
        "vctp.8 r12",
        "vpst",
        r"vldrbt.u8 q\chunk, [r7, #16 * \chunk]",
        ".endif",
        ".endr",
        "ldm r0!, {{r4, r6, r8, r10}}",
        ".if {held}",
        "ldr lr, [r9, #{panels}]",
        "dls lr, lr",
        "3:", // Each panel.
        ".irp chunk, 0, 1, 2, 3",
        r".if \chunk < {held}",
        ".irp acc, r4, r6, r8, r10",
        "vldrb.u8 q4, [r0], #16",
        r"vmlava.s8 \acc, q\chunk, q4",
        ".endr",
        ".endif",
        ".endr",
        ".else",
        "3:", // Each panel.
        "vldrb.u8 q4, [r0]",
        "mov r1, r7",
        "dls lr, r12",
        "4:", // Each chunk. Its last load is of the next one's weights, or of what follows them.
        "vldrb.u8 q0, [r1], #16",
        ".irp acc, r4, r6, r8, r10",
        r"vmlava.s8 \acc, q0, q4",
        "vldrb.u8 q4, [r0, #16]!",
        ".endr",
        "le lr, 4b",
        ".endif",
        "vmov q5[2], q5[0], r4, r8",
        "vctp.32 r3",
        "vmov q5[3], q5[1], r6, r10",
        ".if {is_shared}",
        "ldr r1, [r9, #{shared}]",
        scale!("q5", "r1", "q4", "r4"),
        ".else",
        scale!("q5", "r0", "q4", "r4"),
        ".endif",
        "ldrd r4, r6, [r0], #8",
        "vqadd.s32 q5, q5, r11",
        "ldrd r8, r10, [r0], #8",
        "vmax.s32 q5, q5, q6",
        "subs r3, #4",
        "vmin.s32 q5, q5, q7",
        "vpst",
        "vstrbt.32 q5, [r2], #4",
        ".if {held}",
        "le lr, 3b",
        ".else",
        "bgt 3b",
        ".endif",
        "ldrd r0, r1, [sp, #64]",
        "add r7, r0",
        "add r2, r1",
        "subs r5, #1",
        "bne 2b",
        "vpop {{d8-d15}}",
        "pop {{r2-r11, pc}}",
        relu = const RELU as u8,
        is_shared = const SHARED as u8,
        held = const HELD,
        panels = const offset_of!(Frame, panels),
        shared = const offset_of!(Frame, shared),
        range = const offset_of!(Frame, range),
    );
}
