//! The AVX2 kernels.

#[cfg(all(int8_vectors, target_arch = "x86_64"))]
use super::{Floats, Int8};
use crate::DType::{F32, I8, I16};
use crate::kernel::nest::row::ConvKernel;
use crate::kernel::nest::spec::Nest::{Depthwise, Gemm, Gemv};
use crate::kernel::nest::spec::OutputStage::{Requantize, RequantizeRelu};
use crate::kernel::nest::spec::Spec;
#[cfg(all(int8_vectors, target_arch = "x86_64"))]
use crate::kernel::nest::vector_f32::Vectors;
use crate::kernel::nest::vector_f32::gemv::GemvF32;
use crate::kernel::nest::vector_f32::{VectorF32, WinogradF32};
use crate::kernel::nest::vector_i8::{self, VectorI8, VectorMixed};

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

    /// Int8, with any int8 or int4 weights.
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

    /// Int16 inputs or outputs, and int8 that rounds as `f64`.
    MIXED: VectorMixed<Packing> {
        avx2_i16_gemm_4x16: Spec::vector_mixed(Gemm, [I16, I16]), [2, 4]
            => |layer| layer.dense(Int8::assumed());
        avx2_i8_i16_gemm_4x16: Spec::vector_mixed(Gemm, [I8, I16]), [1, 4]
            => |layer| layer.dense(Int8::assumed());
        avx2_i8_gemm_4x16_f64: Spec::vector_mixed(Gemm, [I8, I8]), [1, 4]
            => |layer| layer.dense(Int8::assumed());
        avx2_i16_depthwise_4x16: Spec::vector_mixed(Depthwise, [I16, I16]), [4, 4]
            => |layer| layer.depthwise(Int8::assumed());
    }

    /// Floats, with weights of any type.
    FLOATS: VectorF32 {
        avx2_f32_gemm_6x16: Spec::vector_f32(Gemm), [1, 1] => Floats::assumed();
        avx2_f32_depthwise_4x16: Spec::vector_f32(Depthwise), [3, 1] => Floats::assumed();
        avx2_f32_dots_2x4: Spec::vector_f32(Gemv), [0, 1], if VectorF32::has_few_filters => Floats::assumed();
    }

    /// Dense 3x3 layers of floats.
    WINOGRAD: WinogradF32 {
        avx2_f32_winograd_6x16: Spec::winograd_f32(), [0, 2], if WinogradF32::pays => Floats::assumed();
    }

    /// One row of floats.
    FLOAT_ROWS: GemvF32 {
        avx2_f32_w8_gemv_1x64: Spec::gemv_f32(I8), [1, 0]
            => |call| GemvF32::multiply::<i8, _>(call, Floats::assumed());
        avx2_f32_gemv_1x64: Spec::gemv_f32(F32), [1, 0]
            => |call| GemvF32::multiply::<f32, _>(call, Floats::assumed());
    }
}
