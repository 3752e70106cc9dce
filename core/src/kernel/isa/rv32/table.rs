//! The RV32 kernels. Cycles are for a core where an instruction takes one, and a taken branch two.

use super::format::{RiscV, pack::Panels, pairs::PixelPairs};
use super::int8::{Int8, is_row_of_fours, slides};
#[cfg(kernels = "rv32")]
use super::{depthwise, gemm, gemv, sliding};
use crate::DType::{I4, I8, I16};
#[cfg(kernels = "rv32")]
use crate::kernel::nest::int8::scalar;
use crate::kernel::nest::int8::scalar::{filter_pairs::FilterPairs, winograd::Winograd};
use crate::kernel::nest::mixed::{Mixed, Scalar};
use crate::kernel::nest::row::ConvKernel;
use crate::kernel::nest::spec::Nest::{Depthwise, Gemm, Gemv};
use crate::kernel::nest::spec::OutputStage::{Requantize, RequantizeRelu};
use crate::kernel::nest::spec::Spec;
use crate::quant::Rounding::{F64, Once, Twice};

pub(super) const NAME: &str = "rv32";

conv_kernels! {
    set NAME, runs if kernels = "rv32";

    /// Dense 3x3 layers.
    WINOGRAD: Winograd<RiscV> {
        rv32_i8_winograd_16x4: Spec::winograd_i8(Requantize), [18, 40] => scalar::winograd::run::<RiscV>;
    }

    /// Matrix products with enough pixels and filters to repay pairing the pixels.
    PIXEL_PAIRS: PixelPairs {
        rv32_i8_gemm_6x2: Spec::int8(Gemm, Requantize), [34, 13] => scalar::pixel_pairs::run::<RiscV, _>;
    }

    /// Fully connected layers with small weights.
    FILTER_PAIRS: FilterPairs<Panels> {
        rv32_i8_gemv_1x8: Spec::int8(Gemv, Requantize), [44, 21] => scalar::filter_pairs::run::<RiscV>;
    }

    /// Symmetric int8.
    INT8: Int8 {
        rv32_i8_gemm_4x4: Spec::int8(Gemm, Requantize), [42, 12] => gemm::run::<false>;
        rv32_i8_gemm_4x4_relu: Spec::int8(Gemm, RequantizeRelu), [42, 10] => gemm::run::<true>;
        rv32_i8_gemv_1x4: Spec::int8(Gemv, Requantize), [56, 20], if is_row_of_fours => gemv::run;
        rv32_i8_gemv_1x4_gathered: Spec::int8(Gemv, Requantize), [56, 20], if |conv| !is_row_of_fours(conv)
            => gemm::run_singly;
        rv32_i8_depthwise_3x3: Spec::int8(Depthwise, Requantize), [42, 12], if slides
            => sliding::run::<false>;
        rv32_i8_depthwise_3x3_relu: Spec::int8(Depthwise, RequantizeRelu), [42, 10], if slides
            => sliding::run::<true>;
        rv32_i8_depthwise_1x4: Spec::int8(Depthwise, Requantize), [80, 20], if |conv| !slides(conv)
            => depthwise::run;
    }

    /// Other integers. A name ends in how the kernel rounds.
    MIXED: Mixed<Scalar, 2> {
        rv32_i8_gemm_2x4_twice: Spec::mixed(Gemm, [I8, I8, I8], Twice), [48, 30];
        rv32_i8_w4_gemm_2x4_twice: Spec::mixed(Gemm, [I8, I4, I8], Twice), [48, 30];
        rv32_i8_depthwise_1x4_twice: Spec::mixed(Depthwise, [I8, I8, I8], Twice), [80, 30];
        rv32_i8_gemm_2x4_f64: Spec::mixed(Gemm, [I8, I8, I8], F64), [48, 30];
        rv32_i8_w4_gemm_2x4_f64: Spec::mixed(Gemm, [I8, I4, I8], F64), [48, 30];
        rv32_i8_depthwise_1x4_f64: Spec::mixed(Depthwise, [I8, I8, I8], F64), [80, 30];
        rv32_i8_i16_gemm_2x4_twice: Spec::mixed(Gemm, [I8, I8, I16], Twice), [48, 30];
        rv32_i8_w4_i16_gemm_2x4_twice: Spec::mixed(Gemm, [I8, I4, I16], Twice), [48, 30];
        rv32_i8_i16_depthwise_1x4_twice: Spec::mixed(Depthwise, [I8, I8, I16], Twice), [80, 30];
        rv32_i8_i16_gemm_2x4_f64: Spec::mixed(Gemm, [I8, I8, I16], F64), [48, 30];
        rv32_i8_w4_i16_gemm_2x4_f64: Spec::mixed(Gemm, [I8, I4, I16], F64), [48, 30];
        rv32_i8_i16_depthwise_1x4_f64: Spec::mixed(Depthwise, [I8, I8, I16], F64), [80, 30];
        rv32_i16_gemm_2x4_twice: Spec::mixed(Gemm, [I16, I8, I16], Twice), [48, 30];
        rv32_i16_w4_gemm_2x4_twice: Spec::mixed(Gemm, [I16, I4, I16], Twice), [48, 30];
        rv32_i16_depthwise_1x4_twice: Spec::mixed(Depthwise, [I16, I8, I16], Twice), [80, 30];
        rv32_i16_gemm_2x4_once: Spec::mixed(Gemm, [I16, I8, I16], Once), [48, 30];
        rv32_i16_w4_gemm_2x4_once: Spec::mixed(Gemm, [I16, I4, I16], Once), [48, 30];
        rv32_i16_depthwise_1x4_once: Spec::mixed(Depthwise, [I16, I8, I16], Once), [80, 30];
        rv32_i16_gemm_2x4_f64: Spec::mixed(Gemm, [I16, I8, I16], F64), [48, 30];
        rv32_i16_w4_gemm_2x4_f64: Spec::mixed(Gemm, [I16, I4, I16], F64), [48, 30];
        rv32_i16_depthwise_1x4_f64: Spec::mixed(Depthwise, [I16, I8, I16], F64), [80, 30];
    }
}
