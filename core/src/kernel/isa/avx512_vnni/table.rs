//! The int8 kernels for AVX-512 VNNI. For floats the set has AVX-512's.

#[cfg(all(int8_vectors, target_arch = "x86_64"))]
use super::Int8;
use crate::kernel::nest::row::ConvKernel;
use crate::kernel::nest::spec::Nest::{Depthwise, Gemm};
use crate::kernel::nest::spec::OutputStage::{Requantize, RequantizeRelu};
use crate::kernel::nest::spec::Spec;
use crate::kernel::nest::vector_i8::{self, VectorI8};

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

    /// Int8, with any int8 weights.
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

    /// Depthwise int8 with symmetric weights, whose windows slide.
    SLIDING: VectorI8<Columns> {
        avx512_vnni_i8_depthwise_3x3: Spec::sliding_i8(Requantize), [1, 2] => |layer, _| layer.sliding(Int8::assumed());
        avx512_vnni_i8_depthwise_3x3_relu: Spec::sliding_i8(RequantizeRelu), [1, 1] => |layer, _| layer.sliding(Int8::assumed());
    }
}
