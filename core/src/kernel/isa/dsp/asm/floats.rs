//! Eight filters of floats, on the FPU. With `f32` weights a multiply-add takes 3 cycles for three pixels,
//! and 4.4 for one. Converting other weights takes up to 3 more for each.
//! A fused multiply-add would be slower.
//!
//! ```text
//! r0       weights       r4, r5  steps to the next tap     r10  the weights' zero point    s0 - s2  values
//! r1 - r3  the pixels    r6, r7  rows left, and columns    lr   taps left                  s3, s4   products
//! r11, r12 weights       r8, r9  gaps after a row          s8 - s31  accs                  s5, s6   weights
//! ```

use core::arch::naked_asm;

use crate::kernel::nest::direct::LANES;
use crate::kernel::nest::direct::assembly::Frame;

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
        ".fpu fpv4-sp-d16", // The least that a hard-float target has.
        ".macro accumulate even, odd, first, second",
        r"vmul.f32 s3, s5, \first",
        r"vmul.f32 s4, s6, \second",
        r"vadd.f32 \even, \even, s3",
        r"vadd.f32 \odd, \odd, s4",
        ".endm",
        // Two lanes from `lane` on, with their accumulators for each pixel.
        ".macro lanes lane, a, b, c, d, e, f",
        ".if {depthwise}",
        r"vldr s0, [r1, #4 * \lane]",
        r"vldr s1, [r1, #4 * \lane + 4]",
        ".endif",
        ".if {bytes} == 1",
        r"ldrsb r11, [r0, #\lane]",
        r"ldrsb r12, [r0, #\lane + 1]",
        "sub r11, r10",
        "sub r12, r10",
        "vmov s5, s6, r11, r12",
        "vcvt.f32.s32 s5, s5",
        "vcvt.f32.s32 s6, s6",
        ".elseif {bytes} == 2",
        r"ldr r11, [r0, #2 * \lane]",
        "vmov s6, r11",
        "vcvtb.f32.f16 s5, s6",
        "vcvtt.f32.f16 s6, s6",
        ".else",
        r"vldr s5, [r0, #4 * \lane]",
        r"vldr s6, [r0, #4 * \lane + 4]",
        ".endif",
        ".if {depthwise}",
        r"accumulate \a, \b, s0, s1",
        ".else",
        r"accumulate \a, \b, s0, s0",
        ".endif",
        ".if {P} == 3",
        r"accumulate \c, \d, s1, s1",
        r"accumulate \e, \f, s2, s2",
        ".endif",
        ".endm",
        ".macro advance weights, values",
        r"add r0, \weights",
        r"add r1, \values",
        ".if {P} == 3",
        r"add r2, \values",
        r"add r3, \values",
        ".endif",
        ".endm",
        "push {{r1, r4-r11, lr}}",
        ".if {P} == 3",
        "vpush {{s16-s31}}",
        ".endif",
        "vldm r1, {{s8-s{last}}}",
        "ldm r0, {{r0-r10}}",
        "2:", // Each row.
        "mov lr, r7",
        "3:", // Each tap.
        ".if {depthwise} == 0",
        "vldr s0, [r1]",
        ".endif",
        ".if {P} == 3",
        "vldr s1, [r2]",
        "vldr s2, [r3]",
        ".endif",
        "lanes 0, s8, s9, s16, s17, s24, s25",
        "lanes 2, s10, s11, s18, s19, s26, s27",
        "lanes 4, s12, s13, s20, s21, s28, s29",
        "lanes 6, s14, s15, s22, s23, s30, s31",
        "advance r4, r5",
        "subs lr, #1",
        "bne 3b",
        "advance r8, r9",
        "subs r6, #1",
        "bne 2b",
        "ldr r1, [sp, #32 * ({P} - 1)]",
        "vstm r1, {{s8-s{last}}}",
        ".if {P} == 3",
        "vpop {{s16-s31}}",
        ".endif",
        "pop {{r1, r4-r11, pc}}",
        ".purgem accumulate",
        ".purgem lanes",
        ".purgem advance",
        P = const P,
        last = const 7 + LANES * P,
        depthwise = const DEPTHWISE as u8,
        bytes = const size_of::<U>(),
    );
}
