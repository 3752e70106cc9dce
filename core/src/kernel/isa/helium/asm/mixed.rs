//! The mixed-precision micro-kernels.

use core::arch::{asm, naked_asm};
use core::mem::offset_of;

use crate::kernel::nest::int8::LANES;
use crate::kernel::nest::mixed::assembly::{Outputs, Window};
use crate::tensor::Grid;

const VECTOR_BYTES: usize = 16;

/// Copies a line of adjacent values.
#[inline(always)]
pub(crate) fn copy<T: crate::Plain>(from: Grid<'_, T, 1>, to: &mut [T]) -> Option<()> {
    let from = from.contiguous().filter(|from| from.len() == to.len())?;
    // SAFETY: both sides have that many adjacent elements, and `to` is borrowed alone.
    unsafe { super::copy(from.as_ptr(), to.as_mut_ptr(), to.len()) };
    Some(())
}

/// Four filters by one patch of whole vectors: 10 cycles a vector, or 11 with nibbles. That is 64
/// multiply-adds of int8, and 32 of int16.
///
/// ```text
/// r1  weights    r0, r2, r4, r12  accs    q0  values    q1, q2  weights    q3  a nibble's mask
/// ```
///
/// # Safety
/// The patch has `len` values, which are whole vectors. `weights` has four of `BITS` bits for each.
#[inline(always)]
pub(crate) unsafe fn dense<V, const BITS: usize, const P: usize>(
    weights: *const i32,
    patches: [*const V; P],
    len: usize,
    totals: &mut [[i32; LANES]; P],
) {
    const { assert!(P == 1) };
    let mut accs = [0; LANES];
    // SAFETY: it reads the patch, and a weight for each lane and value.
    unsafe {
        asm!(
            ".cpu cortex-m55",
            ".if {BITS} == 4",
            "vmov.i{bits} q3, #15",
            ".endif",
            "wls lr, {chunks}, 3f",
            "2:",
            ".if {BITS} == 4",
            "vldrb.u{bits} q1, [r1], #128 / {bits}",
            "vand q2, q1, q3",
            "vldrb.u8 q0, [{values}], #16",
            "vmlava.s{bits} r0, q0, q2",
            "vshr.u{bits} q2, q1, #4",
            "vmlava.s{bits} r2, q0, q2",
            "vldrb.u{bits} q1, [r1], #128 / {bits}",
            "vand q2, q1, q3",
            "vmlava.s{bits} r4, q0, q2",
            "vshr.u{bits} q2, q1, #4",
            "vmlava.s{bits} r12, q0, q2",
            ".else",
            "vldrb.u8 q0, [{values}], #16",
            ".irp acc, r0, r2, r4, r12",
            "vldrb.s{bits} q1, [r1], #128 / {bits}",
            r"vmlava.s{bits} \acc, q0, q1",
            ".endr",
            ".endif",
            "le lr, 2b",
            "3:",
            BITS = const BITS,
            bits = const 8 * size_of::<V>(),
            chunks = in(reg) len * size_of::<V>() / VECTOR_BYTES,
            values = inout(reg) patches[0] => _,
            inout("r1") weights => _,
            inout("r0") accs[0], inout("r2") accs[1], inout("r4") accs[2], inout("r12") accs[3],
            out("lr") _, out("d0") _, out("d1") _, out("d2") _, out("d3") _,
            out("d4") _, out("d5") _, out("d6") _, out("d7") _,
            options(nostack, readonly),
        );
    }
    totals[0] = accs;
}

/// One pixel, four channels at a time: 5 cycles a tap for int16, and 6 for int8.
///
/// ```text
/// r0  quads left    r2  accs         r4  taps     r6      column step      r9 - r12  gaps    q1  values
/// r1  zero point    r3  rows left    r5  cells    r7, r8  rows, columns    q0        accs    q2  weights
/// ```
///
/// # Safety
/// The window's cells hold `X`, and there are accumulators for each of its quads.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn depthwise<X>(window: &Window, zero_point: i32, accs: *mut [i32; LANES]) {
    naked_asm!(
        ".cpu cortex-m55",
        "push {{r4-r11, lr}}",
        "ldm r0, {{r4-r12}}",
        "ldr r0, [r0, #{quads}]",
        "2:", // Each quad.
        "vmov.i32 q0, #0",
        "mov r3, r7",
        "3:", // Each row.
        "dls lr, r8",
        "4:", // Each tap.
        ".if {bytes} == 1",
        "vldrb.s32 q1, [r5]",
        "vsub.i32 q1, q1, r1",
        ".else",
        "vldrh.s32 q1, [r5]",
        ".endif",
        "add r5, r6",
        "vldrh.s32 q2, [r4], #8",
        "vmul.i32 q1, q1, q2",
        "vadd.i32 q0, q0, q1",
        "le lr, 4b",
        "add r4, r9",
        "add r5, r10",
        "subs r3, #1",
        "bne 3b",
        "vstrw.32 q0, [r2], #16",
        "add r4, r11",
        "add r5, r12",
        "subs r0, #1",
        "bne 2b",
        "pop {{r4-r11, pc}}",
        bytes = const size_of::<X>(),
        quads = const offset_of!(Window, quads),
    );
}

/// Scales accumulators as `Multiplier::apply` does, in 26 cycles for four.
///
/// ```text
/// r0  params     r2  output     r4, r5  steps     r7      zero point    q0  accs     q2      scatter
/// r1  accs       r3  outputs    r6      offset    r8, r9  limits        q1  spare    q3, q4  limits
/// ```
///
/// # Safety
/// The outputs hold `Y`.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn round_twice<Y>(outputs: &Outputs) {
    naked_asm!(
        ".cpu cortex-m55",
        "push {{r4-r9, lr}}",
        "vpush {{d8-d9}}",
        "ldm r0, {{r0-r9}}",
        "vdup.32 q3, r8",
        "mov r8, #0",
        "vidup.u32 q2, r8, #1",
        "vmul.i32 q2, q2, r4",
        "vdup.32 q4, r9",
        "dlstp.32 lr, r3",
        "2:", // Each panel.
        "vldrw.u32 q0, [r1]",
        "vsub.i32 q0, q0, r6",
        "vldrw.u32 q1, [r0], #16",
        "vadd.i32 q0, q0, q1",
        scale!("q0", "r0", "q1", "r3"),
        "add r1, r5",
        "vmax.s32 q0, q0, q3",
        "vmin.s32 q0, q0, q4",
        "vadd.i32 q0, q0, r7",
        ".if {bytes} == 1",
        "vstrb.32 q0, [r2, q2]",
        ".else",
        "vstrh.32 q0, [r2, q2]",
        ".endif",
        "add r2, r2, r4, lsl #2",
        "letp lr, 2b",
        "vpop {{d8-d9}}",
        "pop {{r4-r9, pc}}",
        relu = const 0,
        bytes = const size_of::<Y>(),
    );
}
