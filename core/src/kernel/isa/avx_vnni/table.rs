//! The kernels that use AVX-VNNI's `vpdpbusd`. For other layers the set has AVX2's.

#[cfg(all(int8_vectors, target_arch = "x86_64"))]
use super::dot_product::DotProduct;
use crate::DType::{I4, I8, I16};
use crate::kernel::nest::row::ConvKernel;
use crate::kernel::nest::spec::Nest::{Gemm, Gemv};
use crate::kernel::nest::spec::OutputStage::{Requantize, RequantizeRelu};
use crate::kernel::nest::spec::Spec;
use crate::kernel::nest::vector_i8::{self, VectorI8, VectorMixed};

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

    /// Int8, with any int8 or int4 weights.
    INT8: VectorI8<Packing> {
        avx_vnni_i8_gemm_4x16: Spec::vector_i8(Gemm, Requantize), [1, 2]
            => |layer, scratch| layer.dense(DotProduct::assumed(), scratch);
        avx_vnni_i8_gemm_4x16_relu: Spec::vector_i8(Gemm, RequantizeRelu), [1, 1]
            => |layer, scratch| layer.dense(DotProduct::assumed(), scratch);
    }

    /// Int16 inputs or outputs, int8 that rounds as `f64`, and one row by int4.
    MIXED: VectorMixed<Packing> {
        avx_vnni_i16_gemm_4x16: Spec::vector_mixed(Gemm, [I16, I16]), [2, 4]
            => |layer| layer.dense(DotProduct::assumed());
        avx_vnni_i8_i16_gemm_4x16: Spec::vector_mixed(Gemm, [I8, I16]), [1, 4]
            => |layer| layer.dense(DotProduct::assumed());
        avx_vnni_i8_gemm_4x16_f64: Spec::vector_mixed(Gemm, [I8, I8]), [1, 4]
            => |layer| layer.dense(DotProduct::assumed());
        avx_vnni_i8_w4_gemv_1x32: Spec::vector_mixed(Gemv, [I8, I8]).with_weights(I4), [1, 0]
            => |layer| layer.int4_row(DotProduct::assumed());
    }
}
