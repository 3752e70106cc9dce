//! The Helium kernels. Cycles are for a Cortex-M55.

#[cfg(all(kernels = "helium", float_kernels))]
use super::floats::floats;
use super::int8::Int8;
use super::mixed::MicroKernels;
use super::shape::{has_nine_taps, holds};
use super::sliding::{Sliding, slides};
#[cfg(kernels = "helium")]
use super::{depthwise, gemm, sliding::run::kernel as sliding};
use crate::DType::{F16, F32, I4, I8, I16};
use crate::kernel::nest::direct::Direct;
#[cfg(all(kernels = "helium", not(float_kernels)))]
use crate::kernel::nest::direct::floats;
use crate::kernel::nest::mixed::Mixed;
use crate::kernel::nest::row::ConvKernel;
use crate::kernel::nest::spec::Nest::{Depthwise, Gemm, Gemv};
use crate::kernel::nest::spec::OutputStage::{Requantize, RequantizeRelu};
use crate::kernel::nest::spec::Scales::Shared;
use crate::kernel::nest::spec::Spec;
use crate::quant::Rounding::{F64, Once, Twice};

pub(super) const NAME: &str = "helium";

conv_kernels! {
    set NAME, runs if kernels = "helium";

    /// Depthwise layers of stride 1, whose window has three lines or one.
    SLIDING: Sliding {
        helium_i8_depthwise_3xk: Spec::strips_i8(Requantize), [1, 6], if slides::<3> => sliding::<false, 3>();
        helium_i8_depthwise_3xk_relu: Spec::strips_i8(RequantizeRelu), [0, 6], if slides::<3> => sliding::<true, 3>();
        helium_i8_depthwise_1xk: Spec::strips_i8(Requantize), [1, 6], if slides::<1> => sliding::<false, 1>();
        helium_i8_depthwise_1xk_relu: Spec::strips_i8(RequantizeRelu), [0, 6], if slides::<1> => sliding::<true, 1>();
    }

    /// Symmetric int8. `k32` holds a patch of up to 32 values in registers, and `k9` has nine taps.
    INT8: Int8 {
        helium_i8_gemm_1x4_k16: Spec::int8(Gemm, Requantize), [2, 5], if holds::<1>
            => gemm::run::<false, 1>;
        helium_i8_gemm_1x4_k16_relu: Spec::int8(Gemm, RequantizeRelu), [2, 4], if holds::<1>
            => gemm::run::<true, 1>;
        helium_i8_gemm_1x4_k32: Spec::int8(Gemm, Requantize), [2, 5], if holds::<2>
            => gemm::run::<false, 2>;
        helium_i8_gemm_1x4_k32_relu: Spec::int8(Gemm, RequantizeRelu), [2, 4], if holds::<2>
            => gemm::run::<true, 2>;
        helium_i8_gemm_1x4_k48: Spec::int8(Gemm, Requantize), [2, 5], if holds::<3>
            => gemm::run::<false, 3>;
        helium_i8_gemm_1x4_k48_relu: Spec::int8(Gemm, RequantizeRelu), [2, 4], if holds::<3>
            => gemm::run::<true, 3>;
        helium_i8_gemm_1x4_k64: Spec::int8(Gemm, Requantize), [2, 5], if holds::<4>
            => gemm::run::<false, 4>;
        helium_i8_gemm_1x4_k64_relu: Spec::int8(Gemm, RequantizeRelu), [2, 4], if holds::<4>
            => gemm::run::<true, 4>;
        helium_i8_gemm_1x4: Spec::int8(Gemm, Requantize), [3, 5], if holds::<0>
            => gemm::run::<false, 0>;
        helium_i8_gemm_1x4_relu: Spec::int8(Gemm, RequantizeRelu), [3, 4], if holds::<0>
            => gemm::run::<true, 0>;
        helium_i8_gemv_1x4_shared: Spec::int8(Gemv, Requantize).with_scales(Shared), [3, 5]
            => gemm::run_singly::<false, true>;
        helium_i8_gemv_1x4_shared_relu: Spec::int8(Gemv, RequantizeRelu).with_scales(Shared), [3, 4]
            => gemm::run_singly::<true, true>;
        helium_i8_gemv_1x4: Spec::int8(Gemv, Requantize), [3, 5]
            => gemm::run_singly::<false, false>;
        helium_i8_gemv_1x4_relu: Spec::int8(Gemv, RequantizeRelu), [3, 4]
            => gemm::run_singly::<true, false>;
        helium_i8_depthwise_1x8_k9: Spec::int8(Depthwise, Requantize), [13, 5], if has_nine_taps
            => depthwise::run_nine_taps::<false>;
        helium_i8_depthwise_1x8_k9_relu: Spec::int8(Depthwise, RequantizeRelu), [13, 4], if has_nine_taps
            => depthwise::run_nine_taps::<true>;
        helium_i8_depthwise_1x8: Spec::int8(Depthwise, Requantize), [16, 5]
            => depthwise::run::<false>;
        helium_i8_depthwise_1x8_relu: Spec::int8(Depthwise, RequantizeRelu), [16, 4]
            => depthwise::run::<true>;
    }

    /// Other integers. A name ends in how the kernel rounds.
    MIXED: Mixed<MicroKernels, 1> {
        helium_i8_gemm_1x4_twice: Spec::mixed(Gemm, [I8, I8, I8], Twice), [3, 7];
        helium_i8_w4_gemm_1x4_twice: Spec::mixed(Gemm, [I8, I4, I8], Twice), [3, 7];
        helium_i8_depthwise_1x4_twice: Spec::mixed(Depthwise, [I8, I8, I8], Twice), [22, 7];
        helium_i8_gemm_1x4_f64: Spec::mixed(Gemm, [I8, I8, I8], F64), [3, 7];
        helium_i8_w4_gemm_1x4_f64: Spec::mixed(Gemm, [I8, I4, I8], F64), [3, 7];
        helium_i8_depthwise_1x4_f64: Spec::mixed(Depthwise, [I8, I8, I8], F64), [22, 7];
        helium_i8_i16_gemm_1x4_twice: Spec::mixed(Gemm, [I8, I8, I16], Twice), [3, 7];
        helium_i8_w4_i16_gemm_1x4_twice: Spec::mixed(Gemm, [I8, I4, I16], Twice), [3, 7];
        helium_i8_i16_depthwise_1x4_twice: Spec::mixed(Depthwise, [I8, I8, I16], Twice), [22, 7];
        helium_i8_i16_gemm_1x4_f64: Spec::mixed(Gemm, [I8, I8, I16], F64), [3, 7];
        helium_i8_w4_i16_gemm_1x4_f64: Spec::mixed(Gemm, [I8, I4, I16], F64), [3, 7];
        helium_i8_i16_depthwise_1x4_f64: Spec::mixed(Depthwise, [I8, I8, I16], F64), [22, 7];
        helium_i16_gemm_1x4_twice: Spec::mixed(Gemm, [I16, I8, I16], Twice), [3, 7];
        helium_i16_w4_gemm_1x4_twice: Spec::mixed(Gemm, [I16, I4, I16], Twice), [3, 7];
        helium_i16_depthwise_1x4_twice: Spec::mixed(Depthwise, [I16, I8, I16], Twice), [22, 7];
        helium_i16_gemm_1x4_once: Spec::mixed(Gemm, [I16, I8, I16], Once), [3, 7];
        helium_i16_w4_gemm_1x4_once: Spec::mixed(Gemm, [I16, I4, I16], Once), [3, 7];
        helium_i16_depthwise_1x4_once: Spec::mixed(Depthwise, [I16, I8, I16], Once), [22, 7];
        helium_i16_gemm_1x4_f64: Spec::mixed(Gemm, [I16, I8, I16], F64), [3, 7];
        helium_i16_w4_gemm_1x4_f64: Spec::mixed(Gemm, [I16, I4, I16], F64), [3, 7];
        helium_i16_depthwise_1x4_f64: Spec::mixed(Depthwise, [I16, I8, I16], F64), [22, 7];
    }

    /// Floats. With no FPU these are plain Rust, and take one pixel at a time.
    FLOATS: Direct {
        helium_f32_direct_3x8: Spec::direct(Gemm, [F32, F32, F32]), [9, 4] => floats;
        helium_f32_depthwise_1x8: Spec::direct(Depthwise, [F32, F32, F32]), [20, 4] => floats;
        helium_f32_wf16_direct_3x8: Spec::direct(Gemm, [F32, F16, F32]), [9, 4] => floats;
        helium_f32_wf16_depthwise_1x8: Spec::direct(Depthwise, [F32, F16, F32]), [20, 4] => floats;
        helium_f32_w8_direct_3x8: Spec::direct(Gemm, [F32, I8, F32]), [9, 4] => floats;
        helium_f32_w8_depthwise_1x8: Spec::direct(Depthwise, [F32, I8, F32]), [20, 4] => floats;
        helium_f32_w4_direct_3x8: Spec::direct(Gemm, [F32, I4, F32]), [9, 4] => floats;
        helium_f32_w4_depthwise_1x8: Spec::direct(Depthwise, [F32, I4, F32]), [20, 4] => floats;
    }
}
