//! Vectors of `f32` in AVX2, with FMA.

use core::arch::x86_64::*;

use crate::kernel::nest::vector_f32::{LANES, Vectors};

#[derive(Clone, Copy)]
pub(crate) struct Avx2(());

impl Avx2 {
    #[inline(always)]
    fn first(self, lanes: usize) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe {
            _mm256_cmpgt_epi32(_mm256_set1_epi32(lanes as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
        }
    }
}

impl Vectors for Avx2 {
    type Vector = __m256;

    const IS_BASELINE: bool = cfg!(all(target_feature = "avx2", target_feature = "fma"));
    const UNROLL: usize = 4;

    #[inline(always)]
    unsafe fn assumed() -> Self {
        Self(())
    }

    #[inline(always)]
    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,fma")]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `self` proves both.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    fn prefetch(self, address: *const f32) {
        // SAFETY: a prefetch cannot fault.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }

    #[inline(always)]
    fn splat(self, value: f32) -> __m256 {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_set1_ps(value) }
    }

    #[inline(always)]
    fn multiply_add(self, acc: __m256, a: __m256, b: __m256) -> __m256 {
        // SAFETY: `self` proves FMA.
        unsafe { _mm256_fmadd_ps(a, b, acc) }
    }

    #[inline(always)]
    fn limit(self, values: __m256, low: __m256, high: __m256) -> __m256 {
        // SAFETY: `self` proves AVX2. Both give their second operand if it is NaN.
        unsafe { _mm256_min_ps(high, _mm256_max_ps(low, values)) }
    }

    #[inline(always)]
    unsafe fn load_columns(self, [a, b, c, d, e, f, g, h]: [*const f32; LANES]) -> [__m256; 4] {
        // SAFETY: `self` proves AVX2, and the caller allows the reads.
        unsafe {
            let (a, b) = (_mm256_loadu2_m128(e, a), _mm256_loadu2_m128(f, b));
            let (c, d) = (_mm256_loadu2_m128(g, c), _mm256_loadu2_m128(h, d));
            let (ab_low, ab_high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
            let (cd_low, cd_high) = (_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
            [
                _mm256_shuffle_ps::<0x44>(ab_low, cd_low),
                _mm256_shuffle_ps::<0xEE>(ab_low, cd_low),
                _mm256_shuffle_ps::<0x44>(ab_high, cd_high),
                _mm256_shuffle_ps::<0xEE>(ab_high, cd_high),
            ]
        }
    }

    #[inline(always)]
    unsafe fn load_first(self, from: *const f32, lanes: usize) -> __m256 {
        // SAFETY: `self` proves AVX2, and lanes outside the mask are not read.
        unsafe { _mm256_maskload_ps(from, self.first(lanes)) }
    }

    #[inline(always)]
    unsafe fn store_first(self, to: *mut f32, lanes: usize, values: __m256) {
        // SAFETY: `self` proves AVX2, and lanes outside the mask are not written.
        unsafe { _mm256_maskstore_ps(to, self.first(lanes), values) }
    }
}
