//! The portable kernels. Their cycles are for a slow core, so that any tuned kernel comes first.

use super::int8::Int8;
use super::kernels::{PIXELS, Portable};
use crate::DType::{F16, F32, I4, I8, I16};
use crate::kernel::nest::direct::{Direct, floats, integers};
use crate::kernel::nest::int8::depthwise;
use crate::kernel::nest::int8::gemm::{self, RequantizeAfter};
use crate::kernel::nest::row::ConvKernel;
use crate::kernel::nest::spec::Nest::{Depthwise, Gemm, Gemv};
use crate::kernel::nest::spec::OutputStage::Accumulators;
use crate::kernel::nest::spec::Spec;

pub(super) const NAME: &str = "portable";

conv_kernels! {
    set NAME, runs if all();

    /// Symmetric int8.
    INT8: Int8 {
        portable_i8_gemm_2x4: Spec::int8(Gemm, Accumulators), [96, 40]
            => gemm::run::<RequantizeAfter<Portable, PIXELS>, PIXELS>;
        portable_i8_gemv_1x4: Spec::int8(Gemv, Accumulators), [112, 40]
            => gemm::run_singly::<RequantizeAfter<Portable, PIXELS>>;
        portable_i8_depthwise_1x4: Spec::int8(Depthwise, Accumulators), [160, 40]
            => depthwise::run::<Portable>;
    }

    /// For a microcontroller's set to fall back on. A larger processor does better with `INTEGERS`.
    INT4_DEPTHWISE: Int8 {
        portable_i8_w4_depthwise_1x4: Spec::int8(Depthwise, Accumulators).with_weights(I4), [160, 40]
            => depthwise::run::<Portable>;
    }

    /// Between them, these take every integer layer. A tile has four pixels on a 64-bit target, or else one.
    INTEGERS: Direct {
        portable_i8_direct_nx8: Spec::direct(Gemm, [I8, I8, I8]), [192, 60] => integers;
        portable_i8_depthwise_1x8: Spec::direct(Depthwise, [I8, I8, I8]), [224, 60] => integers;
        portable_i8_direct_nx8_deep: Spec::direct(Gemm, [I8, I8, I8]).deep(), [192, 60] => integers;
        portable_i8_w4_direct_nx8: Spec::direct(Gemm, [I8, I4, I8]), [192, 60] => integers;
        portable_i8_w4_depthwise_1x8: Spec::direct(Depthwise, [I8, I4, I8]), [224, 60] => integers;
        portable_i8_w4_direct_nx8_deep: Spec::direct(Gemm, [I8, I4, I8]).deep(), [192, 60] => integers;
        portable_i8_i16_direct_nx8: Spec::direct(Gemm, [I8, I8, I16]), [192, 60] => integers;
        portable_i8_i16_depthwise_1x8: Spec::direct(Depthwise, [I8, I8, I16]), [224, 60] => integers;
        portable_i8_i16_direct_nx8_deep: Spec::direct(Gemm, [I8, I8, I16]).deep(), [192, 60] => integers;
        portable_i8_w4_i16_direct_nx8: Spec::direct(Gemm, [I8, I4, I16]), [192, 60] => integers;
        portable_i8_w4_i16_depthwise_1x8: Spec::direct(Depthwise, [I8, I4, I16]), [224, 60] => integers;
        portable_i8_w4_i16_direct_nx8_deep: Spec::direct(Gemm, [I8, I4, I16]).deep(), [192, 60] => integers;
        portable_i16_direct_nx8: Spec::direct(Gemm, [I16, I8, I16]), [192, 60] => integers;
        portable_i16_depthwise_1x8: Spec::direct(Depthwise, [I16, I8, I16]), [224, 60] => integers;
        portable_i16_w4_direct_nx8: Spec::direct(Gemm, [I16, I4, I16]), [192, 60] => integers;
        portable_i16_w4_depthwise_1x8: Spec::direct(Depthwise, [I16, I4, I16]), [224, 60] => integers;
    }

    /// Between them, these take every layer of floats.
    FLOATS: Direct {
        portable_f32_direct_nx8: Spec::direct(Gemm, [F32, F32, F32]), [192, 60] => floats;
        portable_f32_depthwise_1x8: Spec::direct(Depthwise, [F32, F32, F32]), [224, 60] => floats;
        portable_f32_wf16_direct_nx8: Spec::direct(Gemm, [F32, F16, F32]), [192, 60] => floats;
        portable_f32_wf16_depthwise_1x8: Spec::direct(Depthwise, [F32, F16, F32]), [224, 60] => floats;
        portable_f32_w8_direct_nx8: Spec::direct(Gemm, [F32, I8, F32]), [192, 60] => floats;
        portable_f32_w8_depthwise_1x8: Spec::direct(Depthwise, [F32, I8, F32]), [224, 60] => floats;
        portable_f32_w4_direct_nx8: Spec::direct(Gemm, [F32, I4, F32]), [192, 60] => floats;
        portable_f32_w4_depthwise_1x8: Spec::direct(Depthwise, [F32, I4, F32]), [224, 60] => floats;
    }
}
