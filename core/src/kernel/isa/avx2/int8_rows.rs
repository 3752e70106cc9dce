//! Dot products with rows of int8 that are not packed.

use core::arch::x86_64::*;

use bytemuck::must_cast as cast;

use super::{Accumulators, Int8};
use crate::kernel::nest::vector_i8::LANES;
use crate::kernel::nest::vector_i8::vectors::{DotProducts, Vectors};

impl DotProducts for Int8 {
    #[inline(always)]
    fn add_products(
        self,
        accs: Accumulators,
        values: &[i16; 2 * LANES],
        weights: [i8; 2 * LANES],
    ) -> Accumulators {
        let (values, weights): ([__m256i; 2], [__m128i; 2]) = (cast(*values), cast(weights));
        // SAFETY: `self` proves AVX2.
        unsafe {
            let low = _mm256_madd_epi16(values[0], _mm256_cvtepi8_epi16(weights[0]));
            self.add(accs, [low, _mm256_madd_epi16(values[1], _mm256_cvtepi8_epi16(weights[1]))])
        }
    }

    #[inline(always)]
    fn add_neighbours(self, a: Accumulators, b: Accumulators) -> Accumulators {
        /// `vphaddd` works within each half of a register, which swaps the middle quarters.
        const IN_ORDER: i32 = 0b11_01_10_00;
        // SAFETY: `self` proves AVX2.
        unsafe {
            [
                _mm256_permute4x64_epi64::<IN_ORDER>(_mm256_hadd_epi32(a[0], a[1])),
                _mm256_permute4x64_epi64::<IN_ORDER>(_mm256_hadd_epi32(b[0], b[1])),
            ]
        }
    }
}
