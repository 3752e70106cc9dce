//! The kernels that use AVX-VNNI's `vpdpbusd`. For other layers the set has AVX2's.

#[cfg(all(int8_vectors, target_arch = "x86_64"))]
use super::dot_product::DotProduct;
use crate::kernel::nest::row::ConvKernel;
use crate::kernel::nest::spec::Nest::Gemm;
use crate::kernel::nest::spec::OutputStage::{Requantize, RequantizeRelu};
use crate::kernel::nest::spec::Spec;
use crate::kernel::nest::vector_i8::{self, VectorI8};

pub(super) const NAME: &str = "avx-vnni";

struct Packing;

impl vector_i8::Packing for Packing {
    const DENSE_INTERLEAVE: usize = 4;
    const STEP: usize = 4;
    const HAS_UNSIGNED_VALUES: bool = true;
    const SWAPS_LANES: bool = true;
}

conv_kernels! {
    set NAME, runs if all(int8_vectors, target_arch = "x86_64");

    /// Int8, with any int8 weights.
    INT8: VectorI8<Packing> {
        avx_vnni_i8_gemm_4x16: Spec::vector_i8(Gemm, Requantize), [1, 2]
            => |layer, scratch| layer.dense(DotProduct::assumed(), scratch);
        avx_vnni_i8_gemm_4x16_relu: Spec::vector_i8(Gemm, RequantizeRelu), [1, 1]
            => |layer, scratch| layer.dense(DotProduct::assumed(), scratch);
    }
}
