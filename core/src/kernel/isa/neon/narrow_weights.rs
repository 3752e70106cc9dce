//! Loads int8 and float16 weights as floats.

use core::arch::aarch64::*;
use core::arch::asm;

use super::Floats;
use crate::f16;
use crate::kernel::nest::vector_f32::gemv::Widening;

impl Widening<i8> for Floats {
    #[inline(always)]
    unsafe fn load_weights(self, from: *const i8) -> [float32x4_t; 2] {
        // SAFETY: `self` proves NEON, and the caller allows the read.
        unsafe {
            let wide = vmovl_s8(vld1_s8(from));
            [vcvtq_f32_s32(vmovl_s16(vget_low_s16(wide))), vcvtq_f32_s32(vmovl_high_s16(wide))]
        }
    }
}

impl Widening<f16> for Floats {
    #[inline(always)]
    unsafe fn load_weights(self, from: *const f16) -> [float32x4_t; 2] {
        let (low, high);
        // SAFETY: the caller allows the read. Every 64-bit Arm processor has these conversions.
        unsafe {
            asm!(
                "fcvtl {low:v}.4s, {halves:v}.4h",
                "fcvtl2 {high:v}.4s, {halves:v}.8h",
                low = out(vreg) low,
                high = lateout(vreg) high,
                halves = in(vreg) vld1q_u16(from.cast()),
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        [low, high]
    }
}
