//! The NEON kernels.

#[cfg(all(int8_vectors, target_arch = "aarch64"))]
use super::{Floats, Int8, int8};
use crate::DType::{F16, I8, I16};
use crate::kernel::nest::row::ConvKernel;
use crate::kernel::nest::spec::Nest::{Depthwise, Gemm, Gemv};
use crate::kernel::nest::spec::OutputStage::{Requantize, RequantizeRelu};
use crate::kernel::nest::spec::Spec;
#[cfg(all(int8_vectors, target_arch = "aarch64"))]
use crate::kernel::nest::vector_f32::Vectors;
use crate::kernel::nest::vector_f32::gemv::GemvF32;
use crate::kernel::nest::vector_f32::{VectorF32, WinogradF32};
use crate::kernel::nest::vector_i8::{self, VectorI8, VectorMixed};

pub(super) const NAME: &str = "neon";

struct Packing;

impl vector_i8::Packing for Packing {
    const DENSE_INTERLEAVE: usize = 2;
    const STEP: usize = 4;
}

conv_kernels! {
    set NAME, runs if all(int8_vectors, target_arch = "aarch64");

    /// Int8, with any int8 or int4 weights.
    INT8: VectorI8<Packing> {
        neon_i8_gemm_4x16: Spec::vector_i8(Gemm, Requantize), [3, 2]
            => int8::dense;
        neon_i8_gemm_4x16_relu: Spec::vector_i8(Gemm, RequantizeRelu), [3, 1]
            => int8::dense;
        neon_i8_depthwise_4x16: Spec::vector_i8(Depthwise, Requantize), [4, 2]
            => |layer, scratch| layer.depthwise(Int8::assumed(), scratch);
        neon_i8_depthwise_4x16_relu: Spec::vector_i8(Depthwise, RequantizeRelu), [4, 1]
            => |layer, scratch| layer.depthwise(Int8::assumed(), scratch);
    }

    /// Int16 inputs or outputs, and int8 that rounds as `f64`.
    MIXED: VectorMixed<Packing> {
        neon_i16_gemm_4x16: Spec::vector_mixed(Gemm, [I16, I16]), [8, 4]
            => |layer| layer.dense(Int8::assumed());
        neon_i8_i16_gemm_4x16: Spec::vector_mixed(Gemm, [I8, I16]), [4, 4]
            => |layer| layer.dense(Int8::assumed());
        neon_i8_gemm_4x16_f64: Spec::vector_mixed(Gemm, [I8, I8]), [4, 4]
            => |layer| layer.dense(Int8::assumed());
        neon_i16_depthwise_4x16: Spec::vector_mixed(Depthwise, [I16, I16]), [4, 4]
            => |layer| layer.depthwise(Int8::assumed());
    }

    /// Floats, with weights of any type.
    FLOATS: VectorF32 {
        neon_f32_gemm_6x16: Spec::vector_f32(Gemm), [3, 1] => Floats::assumed();
        neon_f32_depthwise_4x16: Spec::vector_f32(Depthwise), [5, 1] => Floats::assumed();
        neon_f32_dots_2x4: Spec::vector_f32(Gemv), [1, 1], if VectorF32::has_few_filters => Floats::assumed();
    }

    /// Dense 3x3 layers of floats.
    WINOGRAD: WinogradF32 {
        neon_f32_winograd_6x16: Spec::winograd_f32(), [1, 2], if WinogradF32::pays => Floats::assumed();
    }

    /// One row of floats.
    FLOAT_ROWS: GemvF32 {
        neon_f32_w8_gemv_1x64: Spec::gemv_f32(I8), [1, 0]
            => |call| GemvF32::multiply::<i8, _>(call, Floats::assumed());
        neon_f32_wf16_gemv_1x64: Spec::gemv_f32(F16), [1, 0]
            => |call| GemvF32::multiply::<crate::f16, _>(call, Floats::assumed());
    }
}
