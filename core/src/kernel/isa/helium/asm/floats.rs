//! Eight filters of floats. With `f32` weights a tap takes 14 cycles for three pixels, 6 for one, and 10
//! in a depthwise layer. Converting other weights takes up to 4 more.
//!
//! Helium fuses each multiply-add, and takes subnormal numbers for zero.
//!
//! ```text
//! r0       weights          r4, r5  steps to the next tap     r10  the weights' zero point    q0 - q5  accs
//! r1 - r3  the pixels       r6, r7  rows left, and columns    r11  the tap's offset           q6, q7   weights
//! r12      a value          r8, r9  gaps after a row
//! ```

use core::arch::naked_asm;

use crate::kernel::nest::direct::LANES;
use crate::kernel::nest::direct::assembly::{Frame, Outputs};

/// Adds each pixel's products to its accumulators.
///
/// # Safety
/// The weights are `U`: `i8`, `u16` for the bits of an `f16`, or `f32`. At each tap, each of `P` pixels
/// has a value, or eight adjacent ones if `DEPTHWISE`.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn multiply<U, const P: usize, const DEPTHWISE: bool>(
    frame: &Frame,
    accs: &mut [[f32; LANES]; P],
) {
    naked_asm!(
        ".cpu cortex-m55",
        "push {{r1, r4-r11, lr}}",
        "vpush {{d8-d15}}",
        ".irp acc, 0, 1, 2, 3, 4, 5",
        r".if \acc < 2 * {P}",
        r"vldrw.u32 q\acc, [r1, #16 * \acc]",
        ".endif",
        ".endr",
        "ldm r0, {{r0-r10}}",
        "mov r11, #0",
        "2:", // Each row.
        "dls lr, r7",
        "3:", // Each tap.
        ".if {bytes} == 1",
        "vldrb.s32 q6, [r0]",
        "vsub.i32 q6, q6, r10",
        "vldrb.s32 q7, [r0, #4]",
        "vcvt.f32.s32 q6, q6",
        "vsub.i32 q7, q7, r10",
        "vcvt.f32.s32 q7, q7",
        ".elseif {bytes} == 2",
        "vldrh.u32 q6, [r0]",
        "vcvtb.f32.f16 q6, q6",
        "vldrh.u32 q7, [r0, #8]",
        "vcvtb.f32.f16 q7, q7",
        ".else",
        "vldrw.u32 q6, [r0]",
        ".endif",
        ".if {depthwise}",
        "add r12, r1, r11",
        "vldrw.u32 q2, [r12]",
        "vfma.f32 q0, q6, q2",
        "vldrw.u32 q2, [r12, #16]",
        ".else",
        "ldr r12, [r1, r11]",
        "vfma.f32 q0, q6, r12",
        ".endif",
        ".if {bytes} == 4",
        "vldrw.u32 q7, [r0, #16]",
        ".endif",
        ".if {depthwise}",
        "vfma.f32 q1, q7, q2",
        ".else",
        "vfma.f32 q1, q7, r12",
        ".endif",
        ".if {P} == 3",
        "ldr r12, [r2, r11]",
        "vfma.f32 q2, q6, r12",
        "add r0, r4",
        "vfma.f32 q3, q7, r12",
        "ldr r12, [r3, r11]",
        "vfma.f32 q4, q6, r12",
        "add r11, r5",
        "vfma.f32 q5, q7, r12",
        ".else",
        "add r0, r4",
        "add r11, r5",
        ".endif",
        "le lr, 3b",
        "add r0, r8",
        "add r11, r9",
        "subs r6, #1",
        "bne 2b",
        "ldr r1, [sp, #64]",
        ".irp acc, 0, 1, 2, 3, 4, 5",
        r".if \acc < 2 * {P}",
        r"vstrw.32 q\acc, [r1, #16 * \acc]",
        ".endif",
        ".endr",
        "vpop {{d8-d15}}",
        "pop {{r1, r4-r11, pc}}",
        P = const P,
        depthwise = const DEPTHWISE as u8,
        bytes = const size_of::<U>(),
    );
}

/// Fills the outputs with `acc * scale + bias` within the limits, in 15 cycles for four. NaN stays NaN.
///
/// ```text
/// r0, r3  accs and outputs of the first pixel    r1  biases    r4  step      r6, r7, r12  the same for the next, and pixels left
/// r8      the upper limit                        r2  scales    r5  pixels    q1 - q3      biases, the lower limit, scales
/// ```
///
/// # Safety
/// It is as [`Outputs`] says.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn scale(outputs: &Outputs) {
    naked_asm!(
        ".cpu cortex-m55",
        "push {{r4-r8, lr}}",
        "ldm r0, {{r0-r8, r12}}",
        "vdup.32 q2, r7",
        "mov lr, r6",
        "vdup.32 q3, r12",
        "dlstp.32 lr, lr",
        "2:", // Each four lanes.
        "vldrw.u32 q1, [r1], #16",
        "cbz r2, 3f",
        "vldrw.u32 q3, [r2], #16",
        "3:",
        "mov r6, r0",
        "mov r7, r3",
        "mov r12, r5",
        "4:", // Each pixel.
        "vldrw.u32 q0, [r6], #4 * {LANES}",
        "vmul.f32 q0, q0, q3",
        "subs r12, #1",
        "vadd.f32 q0, q0, q1",
        "vpt.f32 gt, q2, q0",
        "vorrt q0, q2, q2",
        "vpt.f32 gt, q0, r8",
        "vdupt.32 q0, r8",
        "vstrw.32 q0, [r7]",
        "add r7, r4",
        "bne 4b",
        "add r0, #16",
        "add r3, #16",
        "letp lr, 2b",
        "pop {{r4-r8, pc}}",
        LANES = const LANES,
    );
}
