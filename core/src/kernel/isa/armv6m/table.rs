//! The Thumb-1 kernels. Cycles are for a Cortex-M0+.

use super::format::{Thumb, pack::Panels, sliding::Sliding};
use super::int8::Int8;
#[cfg(kernels = "armv6m")]
use super::{depthwise, sliding};
use crate::DType::{I4, I8, I16};
use crate::kernel::nest::int8::scalar::{filter_pairs::FilterPairs, winograd::Winograd};
#[cfg(kernels = "armv6m")]
use crate::kernel::nest::int8::{gemm, scalar};
use crate::kernel::nest::mixed::{Mixed, Scalar};
use crate::kernel::nest::row::ConvKernel;
use crate::kernel::nest::spec::Nest::{Depthwise, Gemm, Gemv};
use crate::kernel::nest::spec::OutputStage::{Requantize, RequantizeRelu};
use crate::kernel::nest::spec::Spec;
use crate::quant::Rounding::{F64, Once, Twice};

pub(super) const NAME: &str = "armv6m";

conv_kernels! {
    set NAME, runs if kernels = "armv6m";

    /// Dense 3x3 layers.
    WINOGRAD: Winograd<Thumb> {
        armv6m_i8_winograd_16x1: Spec::winograd_i8(Requantize), [28, 60] => scalar::winograd::run::<Thumb>;
    }

    /// Depthwise 3x3 layers.
    SLIDING: Sliding {
        armv6m_i8_depthwise_3x3: Spec::sliding_i8(Requantize), [64, 26] => sliding::run::<false>;
        armv6m_i8_depthwise_3x3_relu: Spec::sliding_i8(RequantizeRelu), [64, 18] => sliding::run::<true>;
    }

    /// Fully connected layers with small weights.
    FILTER_PAIRS: FilterPairs<Panels> {
        armv6m_i8_gemv_1x8: Spec::int8(Gemv, Requantize), [56, 22] => scalar::filter_pairs::run::<Thumb>;
    }

    /// Symmetric int8.
    INT8: Int8 {
        armv6m_i8_gemm_4x4: Spec::int8(Gemm, Requantize), [47, 20] => scalar::pixel_pairs::run::<Thumb, _>;
        armv6m_i8_gemv_1x4: Spec::int8(Gemv, Requantize), [75, 20] => gemm::run_singly::<Thumb>;
        armv6m_i8_depthwise_1x4: Spec::int8(Depthwise, Requantize), [112, 20] => depthwise::run;
    }

    /// Other integers. A name ends in how the kernel rounds.
    MIXED: Mixed<Scalar, 1> {
        armv6m_i8_gemm_1x4_twice: Spec::mixed(Gemm, [I8, I8, I8], Twice), [96, 50];
        armv6m_i8_w4_gemm_1x4_twice: Spec::mixed(Gemm, [I8, I4, I8], Twice), [96, 50];
        armv6m_i8_depthwise_1x4_twice: Spec::mixed(Depthwise, [I8, I8, I8], Twice), [160, 50];
        armv6m_i8_gemm_1x4_f64: Spec::mixed(Gemm, [I8, I8, I8], F64), [96, 50];
        armv6m_i8_w4_gemm_1x4_f64: Spec::mixed(Gemm, [I8, I4, I8], F64), [96, 50];
        armv6m_i8_depthwise_1x4_f64: Spec::mixed(Depthwise, [I8, I8, I8], F64), [160, 50];
        armv6m_i8_i16_gemm_1x4_twice: Spec::mixed(Gemm, [I8, I8, I16], Twice), [96, 50];
        armv6m_i8_w4_i16_gemm_1x4_twice: Spec::mixed(Gemm, [I8, I4, I16], Twice), [96, 50];
        armv6m_i8_i16_depthwise_1x4_twice: Spec::mixed(Depthwise, [I8, I8, I16], Twice), [160, 50];
        armv6m_i8_i16_gemm_1x4_f64: Spec::mixed(Gemm, [I8, I8, I16], F64), [96, 50];
        armv6m_i8_w4_i16_gemm_1x4_f64: Spec::mixed(Gemm, [I8, I4, I16], F64), [96, 50];
        armv6m_i8_i16_depthwise_1x4_f64: Spec::mixed(Depthwise, [I8, I8, I16], F64), [160, 50];
        armv6m_i16_gemm_1x4_twice: Spec::mixed(Gemm, [I16, I8, I16], Twice), [96, 50];
        armv6m_i16_w4_gemm_1x4_twice: Spec::mixed(Gemm, [I16, I4, I16], Twice), [96, 50];
        armv6m_i16_depthwise_1x4_twice: Spec::mixed(Depthwise, [I16, I8, I16], Twice), [160, 50];
        armv6m_i16_gemm_1x4_once: Spec::mixed(Gemm, [I16, I8, I16], Once), [96, 50];
        armv6m_i16_w4_gemm_1x4_once: Spec::mixed(Gemm, [I16, I4, I16], Once), [96, 50];
        armv6m_i16_depthwise_1x4_once: Spec::mixed(Depthwise, [I16, I8, I16], Once), [160, 50];
        armv6m_i16_gemm_1x4_f64: Spec::mixed(Gemm, [I16, I8, I16], F64), [96, 50];
        armv6m_i16_w4_gemm_1x4_f64: Spec::mixed(Gemm, [I16, I4, I16], F64), [96, 50];
        armv6m_i16_depthwise_1x4_f64: Spec::mixed(Depthwise, [I16, I8, I16], F64), [160, 50];
    }
}
