//! Dot products with rows of int8 that are not packed.

use core::arch::x86_64::*;

use bytemuck::must_cast as cast;

use super::Int8;
use crate::kernel::nest::vector_i8::LANES;
use crate::kernel::nest::vector_i8::vectors::DotProducts;

impl DotProducts for Int8 {
    #[inline(always)]
    fn add_products(self, accs: __m512i, values: &[i16; 2 * LANES], weights: [i8; 2 * LANES]) -> __m512i {
        // SAFETY: `self` proves VNNI.
        unsafe { _mm512_dpwssd_epi32(accs, cast(*values), _mm512_cvtepi8_epi16(cast(weights))) }
    }

    #[inline(always)]
    fn add_neighbours(self, a: __m512i, b: __m512i) -> __m512i {
        const EVEN: [i32; LANES] = [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30];
        const ODD: [i32; LANES] = [1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31];
        // SAFETY: `self` proves AVX-512.
        unsafe {
            _mm512_add_epi32(
                _mm512_permutex2var_epi32(a, cast(EVEN), b),
                _mm512_permutex2var_epi32(a, cast(ODD), b),
            )
        }
    }
}
