//! Loads int8 and float16 weights as floats.

use core::arch::x86_64::*;

use super::Floats;
use crate::f16;
use crate::kernel::nest::vector_f32::gemv::Widening;

impl Widening<i8> for Floats {
    #[inline(always)]
    unsafe fn load_weights(self, from: *const i8) -> __m512 {
        // SAFETY: `self` proves AVX-512, and the caller allows the read.
        unsafe { _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128(from.cast()))) }
    }
}

impl Widening<f16> for Floats {
    #[inline(always)]
    unsafe fn load_weights(self, from: *const f16) -> __m512 {
        // SAFETY: `self` proves AVX-512, and the caller allows the read.
        unsafe { _mm512_cvtph_ps(_mm256_loadu_si256(from.cast())) }
    }
}
