//! Dot products with rows of int8 that are not packed.

use core::arch::aarch64::*;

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
        let [early, late]: [int8x16_t; 2] = cast(weights);
        // SAFETY: `self` proves NEON.
        let wide = unsafe {
            [
                vmovl_s8(vget_low_s8(early)),
                vmovl_high_s8(early),
                vmovl_s8(vget_low_s8(late)),
                vmovl_high_s8(late),
            ]
        };
        self.depthwise(accs, cast(wide), values)
    }

    #[inline(always)]
    fn add_neighbours(self, a: Accumulators, b: Accumulators) -> Accumulators {
        // SAFETY: `self` proves NEON.
        unsafe {
            [vpaddq_s32(a[0], a[1]), vpaddq_s32(a[2], a[3]), vpaddq_s32(b[0], b[1]), vpaddq_s32(b[2], b[3])]
        }
    }
}
