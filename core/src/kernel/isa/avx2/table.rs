//! The AVX2 kernels.

#[cfg(all(int8_vectors, target_arch = "x86_64"))]
use super::{Floats, Int8};
use crate::kernel::nest::row::ConvKernel;
use crate::kernel::nest::spec::Nest::{Depthwise, Gemm};
use crate::kernel::nest::spec::OutputStage::{Requantize, RequantizeRelu};
use crate::kernel::nest::spec::Spec;
use crate::kernel::nest::vector_f32::VectorF32;
#[cfg(all(int8_vectors, target_arch = "x86_64"))]
use crate::kernel::nest::vector_f32::Vectors;
use crate::kernel::nest::vector_i8::{self, VectorI8};

pub(super) const NAME: &str = "avx2";

struct Packing;

impl vector_i8::Packing for Packing {
    const DENSE_INTERLEAVE: usize = 2;
    const DEPTHWISE_INTERLEAVE: usize = 2;
    const STEP: usize = 2;
    const VALUE_BYTES: usize = 2;
    const SWAPS_LANES: bool = true;
}

conv_kernels! {
    set NAME, runs if all(int8_vectors, target_arch = "x86_64");

    /// Int8, with any int8 weights.
    INT8: VectorI8<Packing> {
        avx2_i8_gemm_4x16: Spec::vector_i8(Gemm, Requantize), [1, 2]
            => |layer, scratch| layer.dense(Int8::assumed(), scratch);
        avx2_i8_gemm_4x16_relu: Spec::vector_i8(Gemm, RequantizeRelu), [1, 1]
            => |layer, scratch| layer.dense(Int8::assumed(), scratch);
        avx2_i8_depthwise_4x16: Spec::vector_i8(Depthwise, Requantize), [2, 2]
            => |layer, scratch| layer.depthwise(Int8::assumed(), scratch);
        avx2_i8_depthwise_4x16_relu: Spec::vector_i8(Depthwise, RequantizeRelu), [2, 1]
            => |layer, scratch| layer.depthwise(Int8::assumed(), scratch);
    }

    /// Floats, with weights of any type.
    FLOATS: VectorF32 {
        avx2_f32_gemm_6x16: Spec::vector_f32(Gemm), [1, 1] => Floats::assumed();
        avx2_f32_depthwise_4x16: Spec::vector_f32(Depthwise), [3, 1] => Floats::assumed();
    }
}
