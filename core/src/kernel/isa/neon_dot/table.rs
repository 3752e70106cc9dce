//! The kernels that use `sdot`. For other layers the set has NEON's.

#[cfg(all(int8_vectors, target_arch = "aarch64"))]
use super::dot_product::DotProduct;
use crate::kernel::nest::row::ConvKernel;
use crate::kernel::nest::spec::Nest::Gemm;
use crate::kernel::nest::spec::OutputStage::{Requantize, RequantizeRelu};
use crate::kernel::nest::spec::Spec;
use crate::kernel::nest::vector_i8::{self, VectorI8};

pub(super) const NAME: &str = "neon-dot";

struct Packing;

impl vector_i8::Packing for Packing {
    const DENSE_INTERLEAVE: usize = 4;
    const STEP: usize = 8;
}

conv_kernels! {
    set NAME, runs if all(int8_vectors, target_arch = "aarch64");

    /// Int8, with any int8 weights.
    INT8: VectorI8<Packing> {
        neon_dot_i8_gemm_4x16: Spec::vector_i8(Gemm, Requantize), [1, 2]
            => |layer, scratch| layer.dense(DotProduct::assumed(), scratch);
        neon_dot_i8_gemm_4x16_relu: Spec::vector_i8(Gemm, RequantizeRelu), [1, 1]
            => |layer, scratch| layer.dense(DotProduct::assumed(), scratch);
    }
}
