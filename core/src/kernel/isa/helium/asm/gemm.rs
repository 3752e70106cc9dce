//! Four filters by one pixel. 64 multiply-adds take 8 cycles if the patch is held in registers, and 9
//! if it is streamed. Four outputs then take 12 or 19 more, and another 6 without a ReLU.
//!
//! ```text
//! r0  weights         r4, r6, r8, r10  accs     r9   frame                     q0 - q3  the patch
//! r1  values          r5  pixels left           r11  zero point                q4       weights
//! r2  output          r7  the patch's start     r12  chunks, or if the patch   q5       values
//! r3  panels left                                    is held, its last bytes   q6, q7   their limits
//! ```

use core::arch::naked_asm;
use core::mem::offset_of;

use super::OutputRange;

/// In place of a number of held chunks: the patch is read again for each panel.
pub(crate) const STREAMED: usize = 0;

#[repr(C)]
pub(crate) struct Frame {
    pub(crate) weights: *const i32,
    pub(crate) whole_panels: usize,
    /// Those of a last panel that is not whole, if there is one.
    pub(crate) last_filters: usize,
    pub(crate) depth: usize,
    pub(crate) shared: *const i32,
    pub(crate) range: OutputRange,
}

pub(crate) type Routine = unsafe extern "C" fn(&Frame, *const i8, *mut i8, usize, &[isize; 2]);

/// Loads the first chunk of a panel's first filter, whose biases r0 has just passed.
macro_rules! first_weights {
    () => {
        concat!(".if {held}\n", "vldrb.u8 q4, [r0], #16\n", ".else\n", "vldrb.u8 q4, [r0]\n", ".endif\n")
    };
}

/// Leaves a panel's outputs in q5, and fetches the next one's biases and first weights. If the patch is streamed, it counts
/// the panel off r3, and sets the flags.
#[rustfmt::skip]
macro_rules! panel {
    () => {
        concat!(
            ".if {held}\n",
            ".irp chunk, 0, 1, 2, 3\n",
            ".if \\chunk < {held}\n",
            ".irp acc, r4, r6, r8\n",
            "vmlava.s8 \\acc, q\\chunk, q4\n",
            "vldrb.u8 q4, [r0], #16\n",
            ".endr\n",
            ".if \\chunk + 1 < {held}\n",
            "vmlava.s8 r10, q\\chunk, q4\n",
            "vldrb.u8 q4, [r0], #16\n",
            ".else\n",
            "vmov q5[2], q5[0], r4, r8\n",
            "vmlava.s8 r10, q\\chunk, q4\n",
            ".endif\n",
            ".endif\n",
            ".endr\n",
            "vmov q5[3], q5[1], r6, r10\n",
            ".else\n",
            "mov r1, r7\n",
            "dls lr, r12\n",
            "4:\n", // Each chunk. Its last load is of the next one's weights, or of what follows them.
            "vldrb.u8 q0, [r1], #16\n",
            ".irp acc, r4, r6, r8, r10\n",
            "vmlava.s8 \\acc, q0, q4\n",
            "vldrb.u8 q4, [r0, #16]!\n",
            ".endr\n",
            "le lr, 4b\n",
            "vmov q5[2], q5[0], r4, r8\n",
            "subs r3, #1\n",
            "vmov q5[3], q5[1], r6, r10\n",
            ".endif\n",
            ".if {is_shared}\n",
            "ldr r1, [r9, #{shared}]\n",
            scale!("q5", "r1", "q4", "r4"),
            ".else\n",
            scale!("q5", "r0", "q4", "r4"),
            ".endif\n",
            "ldrd r4, r6, [r0], #8\n",
            "vqadd.s32 q5, q5, r11\n",
            "ldrd r8, r10, [r0], #8\n",
            "vmax.s32 q5, q5, q6\n",
            first_weights!(),
            "vmin.s32 q5, q5, q7\n",
        )
    };
}

/// Computes `pixels` pixels. `steps` are the bytes between their patches, and between their outputs.
///
/// # Safety
/// `pixels` and `depth` are not zero. `weights` has the frame's panels for `depth`, and eight words more; with
/// `SHARED` their scaling is at `shared`. Each output has a byte for each filter. If `HELD` is the number of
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
        "ldr r3, [r9, #{whole_panels}]",
        "ldr r12, [r9, #{depth}]",
        "sub r1, r1, r3, lsl #2",
        "strd r0, r1, [sp]",
        "vpush {{d8-d15}}",
        load_range!("r9", "32", "r11"),
        ".if {held}",
        "sub r12, #16 * ({held} - 1)",
        "vctp.8 r12",
        ".else",
        "add r12, #15",
        "lsr r12, r12, #4",
        ".endif",
        "2:", // Each pixel.
        ".irp chunk, 0, 1, 2, 3",
        r".if \chunk + 1 < {held}",
        r"vldrb.u8 q\chunk, [r7, #16 * \chunk]",
        r".elseif \chunk + 1 == {held}",
        "vpst",
        r"vldrbt.u8 q\chunk, [r7, #16 * \chunk]",
        ".endif",
        ".endr",
        "ldrd r0, r3, [r9]",
        "ldm r0!, {{r4, r6, r8, r10}}",
        first_weights!(),
        ".if {held}",
        "wls lr, r3, 5f",
        ".else",
        "cmp r3, #0",
        "beq 5f",
        ".endif",
        "3:", // Each whole panel.
        panel!(),
        "vstrb.32 q5, [r2], #4",
        ".if {held}",
        "le lr, 3b",
        ".else",
        "bne 3b",
        ".endif",
        "5:",
        "ldr r3, [r9, #{last_filters}]",
        "cbnz r3, 7f",
        "6:",
        "ldrd r0, r1, [sp, #64]",
        "add r7, r0",
        "add r2, r1",
        "subs r5, #1",
        "bne 2b",
        "vpop {{d8-d15}}",
        "pop {{r2-r11, pc}}",
        "7:", // A last panel that is not whole.
        "vctp.32 r3",
        panel!(),
        "vpst",
        "vstrbt.32 q5, [r2]",
        ".if {held}",
        "vctp.8 r12",
        ".endif",
        "b 6b",
        relu = const RELU as u8,
        is_shared = const SHARED as u8,
        held = const HELD,
        whole_panels = const offset_of!(Frame, whole_panels),
        last_filters = const offset_of!(Frame, last_filters),
        depth = const offset_of!(Frame, depth),
        shared = const offset_of!(Frame, shared),
        range = const offset_of!(Frame, range),
    );
}
