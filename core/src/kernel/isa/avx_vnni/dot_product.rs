//! The inner step of a dense int8 layer, with `vpdpbusd` on 256 bits.

use core::arch::x86_64::*;

use bytemuck::must_cast as cast;

use crate::kernel::isa::avx2::{Accumulators, Avx2, Multiply};
use crate::kernel::nest::vector_i8::vectors::Unsigned;

/// Proof that the processor has AVX-VNNI. A step of four pixels is 8 `vpdpbusd`, for 256 MACs.
#[derive(Clone, Copy)]
pub(crate) struct DotProduct(());

impl DotProduct {
    /// # Safety
    /// This processor has AVX2 and the extension.
    pub(super) unsafe fn assumed() -> Avx2<Self> {
        Avx2(Self(()))
    }
}

impl Multiply for DotProduct {
    type Value = Unsigned;
    type Step = [Unsigned; 4];
    /// `[eight filters, filter and value]`.
    type Weights = [[i8; 32]; 2];

    const NEEDS_FOUR_SUMS: bool = true;

    #[inline(always)]
    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,avxvnni")]
        fn with_vnni<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `self` proves both.
        unsafe { with_vnni(work) }
    }

    #[inline(always)]
    fn multiply<const P: usize>(
        self,
        accs: &mut [Accumulators; P],
        values: [Self::Step; P],
        weights: &Self::Weights,
    ) {
        let weights: [__m256i; 2] = cast(*weights);
        each!(pixel < P => {
            // SAFETY: `self` proves both extensions.
            unsafe {
                let (quad, accs) = (_mm256_set1_epi32(cast(values[pixel])), &mut accs[pixel]);
                each!(half < 2 => { accs[half] = _mm256_dpbusd_avx_epi32(accs[half], quad, weights[half]) });
            }
        });
    }
}
