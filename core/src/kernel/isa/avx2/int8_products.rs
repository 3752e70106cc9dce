//! The inner step of a dense int8 layer, which is all that AVX-VNNI does differently.

use core::arch::x86_64::*;

use bytemuck::{Pod, must_cast as cast};

/// Those of one pixel.
pub(crate) type Accumulators = [__m256i; 2];

/// A way to multiply. A value proves that the processor has AVX2, and whatever else that takes. The items are
/// as in [`Vectors`](crate::kernel::nest::vector_i8::vectors::Vectors).
pub(crate) trait Multiply: Copy {
    type Value: Pod + From<i8> + Into<i32>;
    type Step: Pod;
    type Weights: Pod;

    const NEEDS_FOUR_SUMS: bool = false;

    fn enable<R>(self, work: impl FnOnce() -> R) -> R;

    fn multiply<const P: usize>(
        self,
        accs: &mut [Accumulators; P],
        values: [Self::Step; P],
        weights: &Self::Weights,
    );
}

/// `vpmaddwd` of 16-bit values, since `vpmaddubsw` saturates.
#[derive(Clone, Copy)]
pub(crate) struct WidePairs(());

impl WidePairs {
    /// # Safety
    /// This processor has AVX2.
    #[inline(always)]
    pub(super) unsafe fn assumed() -> Self {
        Self(())
    }
}

impl Multiply for WidePairs {
    type Value = i16;
    type Step = [i16; 2];
    type Weights = [[i8; 16]; 2];

    #[inline(always)]
    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `self` proves AVX2.
        unsafe { with_avx2(work) }
    }

    #[inline(always)]
    fn multiply<const P: usize>(
        self,
        accs: &mut [Accumulators; P],
        values: [Self::Step; P],
        weights: &Self::Weights,
    ) {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let weights = [_mm256_cvtepi8_epi16(cast(weights[0])), _mm256_cvtepi8_epi16(cast(weights[1]))];
            each!(pixel < P => {
                let (pair, accs) = (_mm256_set1_epi32(cast(values[pixel])), &mut accs[pixel]);
                each!(half < 2 => {
                    accs[half] = _mm256_add_epi32(accs[half], _mm256_madd_epi16(pair, weights[half]));
                });
            });
        }
    }
}
