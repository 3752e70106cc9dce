//! The inner step of a dense int8 layer, with `sdot`.

use core::arch::aarch64::*;
use core::arch::asm;

use bytemuck::must_cast as cast;

use crate::kernel::isa::neon::{Accumulators, Multiply, Neon};

/// Proof that the processor has `sdot`. A step of four pixels is 32 of them, for 512 MACs.
#[derive(Clone, Copy)]
pub(crate) struct DotProduct(());

impl DotProduct {
    /// # Safety
    /// This processor has the extension.
    pub(super) unsafe fn assumed() -> Neon<Self> {
        Neon(Self(()))
    }
}

impl Multiply for DotProduct {
    type Step = [i8; 8];
    /// `[quad of values, four filters, filter and value]`.
    type Weights = [[[i8; 16]; 4]; 2];

    #[inline(always)]
    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "dotprod")]
        fn with_dot_product<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `self` proves the extension.
        unsafe { with_dot_product(work) }
    }

    #[inline(always)]
    fn multiply<const P: usize>(
        self,
        accs: &mut [Accumulators; P],
        values: [Self::Step; P],
        weights: &Self::Weights,
    ) {
        let [early, late]: [[int8x16_t; 4]; 2] = cast(*weights);
        each!(pixel < P => {
            each!(index < 4 => {
                let (accs, values) = (&mut accs[pixel][index], cast(values[pixel]));
                // SAFETY: `self` proves the extension.
                *accs = unsafe { sdot::<1>(sdot::<0>(*accs, early[index], values), late[index], values) };
            });
        });
    }
}

/// Adds each filter's products with one quad of the values. The intrinsic is not stable.
#[inline]
#[target_feature(enable = "dotprod")]
fn sdot<const QUAD: usize>(mut accs: int32x4_t, weights: int8x16_t, values: int8x8_t) -> int32x4_t {
    // SAFETY: it touches only its operands.
    unsafe {
        asm!(
            "sdot {accs:v}.4s, {weights:v}.16b, {values:v}.4b[{QUAD}]",
            accs = inout(vreg) accs,
            weights = in(vreg) weights,
            values = in(vreg) values,
            QUAD = const QUAD,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    accs
}
