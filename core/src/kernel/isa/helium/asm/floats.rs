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

use core::arch::{asm, naked_asm};

use crate::kernel::nest::direct::LANES;
use crate::kernel::nest::direct::assembly::Frame;
use crate::tensor::GridMut;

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

/// Fills adjacent outputs with `acc * scale + bias` within `limits`, in 14 cycles for four. NaN stays NaN.
/// All but the accumulators are the bits of floats. If `SHARED`, there is one scale.
#[inline(always)]
pub(crate) fn scale<const SHARED: bool>(
    accs: &[f32],
    [biases, scales]: [&[i32]; 2],
    [low, high]: [i32; 2],
    outputs: GridMut<'_, f32, 1>,
) -> Option<()> {
    let (outputs, len) = (outputs.contiguous()?, outputs.len());
    let (accs, biases) = (accs.get(..len)?, biases.get(..len)?);
    let (&first_scale, scales) = (scales.first()?, scales.get(..if SHARED { 1 } else { len })?);
    // SAFETY: the loop is predicated to the length that the outputs and each list were just found to have.
    // It restores the predicate register, which the compiler may be using and no clobber can name.
    unsafe {
        asm!(
            ".cpu cortex-m55",
            "vdup.32 q2, {low}",
            "vdup.32 q3, {high}",
            "vmrs {low}, p0",
            "wlstp.32 lr, {len}, 3f",
            "2:",
            "vldrw.u32 q0, [{accs}], #16",
            ".if {shared}",
            "vmul.f32 q0, q0, {scales}",
            ".else",
            "vldrw.u32 q1, [{scales}], #16",
            "vmul.f32 q0, q0, q1",
            ".endif",
            "vldrw.u32 q1, [{biases}], #16",
            "vadd.f32 q0, q0, q1",
            "vcmp.f32 gt, q2, q0",
            "vpsel q0, q2, q0",
            "vcmp.f32 gt, q0, q3",
            "vpsel q0, q3, q0",
            "vstrw.32 q0, [{outputs}], #16",
            "letp lr, 2b",
            "3:",
            "vmsr p0, {low}",
            shared = const SHARED as u8,
            len = in(reg) len,
            low = inout(reg) low => _,
            high = in(reg) high,
            accs = inout(reg) accs.as_ptr() => _,
            biases = inout(reg) biases.as_ptr() => _,
            scales = inout(reg) if SHARED { first_scale } else { scales.as_ptr().expose_provenance() as i32 } => _,
            outputs = inout(reg) outputs.as_ptr() => _,
            out("lr") _, out("d0") _, out("d1") _, out("d2") _, out("d3") _,
            out("d4") _, out("d5") _, out("d6") _, out("d7") _,
            options(nostack),
        );
    }
    Some(())
}
