//! The inner step of a dense int8 layer, with `smmla`, which multiplies eight values of two pixels by two filters.
//!
//! Within the loop, register `i` of a pair's first pixel holds filters `4i` and `4i + 1` of both pixels, and that of its
//! second pixel holds filters `4i + 2` and `4i + 3`.

use core::arch::aarch64::*;
use core::arch::asm;

use bytemuck::must_cast as cast;

use crate::kernel::isa::neon::{Accumulators, Multiply, Neon};

/// Proof that the processor has `smmla`. A step of four pixels is 16 of them, for 512 MACs.
#[derive(Clone, Copy)]
pub(crate) struct MatrixProduct(());

impl MatrixProduct {
    /// # Safety
    /// This processor has the extension.
    pub(super) unsafe fn assumed() -> Neon<Self> {
        Neon(Self(()))
    }
}

impl Multiply for MatrixProduct {
    type Step = [i8; 8];
    /// `[four filters, pair of filters, filter and value]`.
    type Weights = [[[i8; 16]; 2]; 4];

    #[inline(always)]
    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "i8mm")]
        fn with_matrix_product<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `self` proves the extension.
        unsafe { with_matrix_product(work) }
    }

    #[inline(always)]
    fn multiply<const P: usize>(
        self,
        accs: &mut [Accumulators; P],
        values: [Self::Step; P],
        weights: &Self::Weights,
    ) {
        let weights: [[int8x16_t; 2]; 4] = cast(*weights);
        // SAFETY: `self` proves the extension.
        unsafe {
            each!(pair < P / 2 => {
                let both = vcombine_s8(cast(values[2 * pair]), cast(values[2 * pair + 1]));
                each!(index < 8 => {
                    let accs = &mut accs[2 * pair + index % 2][index / 2];
                    *accs = smmla(*accs, both, weights[index / 2][index % 2]);
                });
            });
            // A pixel with no partner keeps its order: it is the first row for two filters, and the second for the next two.
            if P % 2 == 1 {
                let (alone, zeros) = (cast(values[P - 1]), vdup_n_s8(0));
                let rows = [vcombine_s8(alone, zeros), vcombine_s8(zeros, alone)];
                each!(index < 8 => {
                    let accs = &mut accs[P - 1][index % 4];
                    *accs = smmla(*accs, rows[index / 4], weights[index % 4][index / 4]);
                });
            }
        }
    }

    #[inline(always)]
    fn reorder<const P: usize>(self, accs: &mut [Accumulators; P]) {
        each!(index < P / 2 * 4 => {
            let (pixel, index) = (index / 4 * 2, index % 4);
            let [first, second]: [int64x2_t; 2] = cast([accs[pixel][index], accs[pixel + 1][index]]);
            // SAFETY: `self` proves NEON.
            let halves = unsafe { [vzip1q_s64(first, second), vzip2q_s64(first, second)] };
            [accs[pixel][index], accs[pixel + 1][index]] = cast::<_, [int32x4_t; 2]>(halves);
        });
    }
}

/// Adds the products of each row of values with each filter, by row. The intrinsic is not stable.
#[inline]
#[target_feature(enable = "i8mm")]
fn smmla(mut accs: int32x4_t, values: int8x16_t, weights: int8x16_t) -> int32x4_t {
    // SAFETY: it touches only its operands.
    unsafe {
        asm!(
            "smmla {accs:v}.4s, {values:v}.16b, {weights:v}.16b",
            accs = inout(vreg) accs,
            values = in(vreg) values,
            weights = in(vreg) weights,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    accs
}
