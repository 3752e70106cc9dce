//! The AVX-512 kernels for floats. For int8 the set has AVX2's.

#[cfg(all(int8_vectors, target_arch = "x86_64"))]
use super::Floats;
use crate::DType::{F16, F32, I8};
use crate::kernel::nest::row::ConvKernel;
use crate::kernel::nest::spec::Nest::{Depthwise, Gemm, Gemv};
use crate::kernel::nest::spec::Spec;
#[cfg(all(int8_vectors, target_arch = "x86_64"))]
use crate::kernel::nest::vector_f32::Vectors;
use crate::kernel::nest::vector_f32::gemv::GemvF32;
use crate::kernel::nest::vector_f32::{VectorF32, WinogradF32};

pub(super) const NAME: &str = "avx512";

conv_kernels! {
    set NAME, runs if all(int8_vectors, target_arch = "x86_64");

    /// Floats, with weights of any type.
    FLOATS: VectorF32 {
        avx512_f32_gemm_6x64: Spec::vector_f32(Gemm), [1, 1] => Floats::assumed();
        avx512_f32_depthwise_4x32: Spec::vector_f32(Depthwise), [3, 1] => Floats::assumed();
        avx512_f32_dots_2x4: Spec::vector_f32(Gemv), [0, 1], if VectorF32::has_few_filters => Floats::assumed();
    }

    /// Dense 3x3 layers of floats.
    WINOGRAD: WinogradF32 {
        avx512_f32_winograd_6x64: Spec::winograd_f32(), [0, 2], if WinogradF32::pays => Floats::assumed();
    }

    /// One row of floats.
    FLOAT_ROWS: GemvF32 {
        avx512_f32_w8_gemv_1x64: Spec::gemv_f32(I8), [1, 0]
            => |call| GemvF32::multiply::<i8, _>(call, Floats::assumed());
        avx512_f32_wf16_gemv_1x64: Spec::gemv_f32(F16), [1, 0]
            => |call| GemvF32::multiply::<crate::f16, _>(call, Floats::assumed());
        avx512_f32_gemv_1x64: Spec::gemv_f32(F32), [1, 0]
            => |call| GemvF32::multiply::<f32, _>(call, Floats::assumed());
    }
}
