//! The int8 kernels for AVX-512 VNNI. For floats the set has AVX-512's.

#[cfg(all(int8_vectors, target_arch = "x86_64"))]
use super::Int8;
use crate::DType::{I4, I8, I16};
use crate::kernel::nest::row::ConvKernel;
use crate::kernel::nest::spec::Nest::{Depthwise, Gemm, Gemv};
use crate::kernel::nest::spec::OutputStage::{Requantize, RequantizeRelu};
use crate::kernel::nest::spec::Spec;
use crate::kernel::nest::vector_i8::{self, VectorI8, VectorMixed};

pub(super) const NAME: &str = "avx512-vnni";

struct Packing;

impl vector_i8::Packing for Packing {
    const DENSE_INTERLEAVE: usize = 4;
    const DEPTHWISE_INTERLEAVE: usize = 2;
    const STEP: usize = 4;
    const HAS_UNSIGNED_VALUES: bool = true;
}

struct Columns;

impl vector_i8::Packing for Columns {
    const DENSE_INTERLEAVE: usize = 4;
    const STEP: usize = 4;
    const STACKS_ROWS: bool = true;
}

conv_kernels! {
    set NAME, runs if all(int8_vectors, target_arch = "x86_64");

    /// Int8, with any int8 or int4 weights.
    INT8: VectorI8<Packing> {
        avx512_vnni_i8_gemm_8x32: Spec::vector_i8(Gemm, Requantize), [1, 2]
            => |layer, scratch| layer.dense(Int8::assumed(), scratch);
        avx512_vnni_i8_gemm_8x32_relu: Spec::vector_i8(Gemm, RequantizeRelu), [1, 1]
            => |layer, scratch| layer.dense(Int8::assumed(), scratch);
        avx512_vnni_i8_depthwise_8x16: Spec::vector_i8(Depthwise, Requantize), [4, 2]
            => |layer, scratch| layer.depthwise(Int8::assumed(), scratch);
        avx512_vnni_i8_depthwise_8x16_relu: Spec::vector_i8(Depthwise, RequantizeRelu), [4, 1]
            => |layer, scratch| layer.depthwise(Int8::assumed(), scratch);
    }

    /// Int16 inputs or outputs, int8 that rounds as `f64`, and one row by int4.
    MIXED: VectorMixed<Packing> {
        avx512_vnni_i16_gemm_8x32: Spec::vector_mixed(Gemm, [I16, I16]), [2, 4]
            => |layer| layer.dense(Int8::assumed());
        avx512_vnni_i8_i16_gemm_8x32: Spec::vector_mixed(Gemm, [I8, I16]), [1, 4]
            => |layer| layer.dense(Int8::assumed());
        avx512_vnni_i8_gemm_8x32_f64: Spec::vector_mixed(Gemm, [I8, I8]), [1, 4]
            => |layer| layer.dense(Int8::assumed());
        avx512_vnni_i16_depthwise_8x16: Spec::vector_mixed(Depthwise, [I16, I16]), [4, 4]
            => |layer| layer.depthwise(Int8::assumed());
        avx512_vnni_i8_w4_gemv_1x64: Spec::vector_mixed(Gemv, [I8, I8]).with_weights(I4), [1, 0]
            => |layer| layer.int4_row(Int8::assumed());
    }

    /// Depthwise int8 with symmetric weights, whose windows slide.
    SLIDING: VectorI8<Columns> {
        avx512_vnni_i8_depthwise_3x3: Spec::sliding_i8(Requantize), [1, 2] => |layer, _| layer.sliding(Int8::assumed());
        avx512_vnni_i8_depthwise_3x3_relu: Spec::sliding_i8(RequantizeRelu), [1, 1] => |layer, _| layer.sliding(Int8::assumed());
    }
}
