//! Loads int8 weights as floats. Float16 would need F16C, which the set does not ask for.

use core::arch::x86_64::*;

use super::Floats;
use crate::kernel::nest::vector_f32::gemv::Widening;

impl Widening<i8> for Floats {
    #[inline(always)]
    unsafe fn load_weights(self, from: *const i8) -> __m256 {
        // SAFETY: `self` proves AVX2, and the caller allows the read.
        unsafe { _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadu_si64(from.cast()))) }
    }
}
