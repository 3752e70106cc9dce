//! Kernels for Arm's Helium extension. Choosing and packing build everywhere; only running needs the core.
//!
//! Every kernel writes codes itself. Helium has TFLite's two roundings as instructions, so no weights
//! are too large for that.

#[cfg(kernels = "helium")]
pub(super) mod add;
#[cfg(kernels = "helium")]
mod asm;
#[cfg(kernels = "helium")]
mod depthwise;
#[cfg(kernels = "helium")]
mod gemm;
#[cfg(kernels = "helium")]
mod image;
mod pack;
#[cfg(kernels = "helium")]
pub(super) mod pool;
mod shape;

#[cfg(float_kernels)]
#[cfg(kernels = "helium")]
pub(super) use asm::floats;
#[cfg(kernels = "helium")]
pub(super) use asm::{gates, max, quad};
pub(super) use pack::{pack, packed_words};
pub(super) use shape::scratch_words;

use super::conv::{Entry, Finish, Nest, Scales};
use crate::op::{BoundConv, CheckedWeights};

/// The bytes in a vector, and so the weights of one filter that a matrix product takes at once.
const CHUNK: usize = 16;

/// The channels that a depthwise kernel takes at once.
const OCTET: usize = 8;

/// A matrix product keeps a patch of up to this many chunks in registers.
const HELD_CHUNKS: usize = 4;

/// How these kernels can run a layer, or `None` if they cannot.
pub(super) fn choose(
    nest: Nest,
    scales: Scales,
    conv: &BoundConv,
    weights: &CheckedWeights<'_>,
) -> Option<(Finish, Scales)> {
    let (op, input, output) =
        (conv.op(), conv.inputs()[0].layout().strides(), conv.output().layout().strides());
    let suits = match nest {
        Nest::Gemm | Nest::Gemv => {
            (input[3] == 1 || op.group_channels == 1) && (output[3] == 1 || op.group_filters == 1)
        }
        // Windows move forwards through the row of padding, and a scatter's offsets are halfwords.
        Nest::Depthwise => {
            output[3] == 1 && input[1] >= 0 && input[2] >= 0 && op.group_filters * OCTET <= 1 << 16
        }
    };
    let shifts_right = |channel| weights.multiplier(channel).is_some_and(|it| it.exponent <= 0);
    let is_relu = weights.clamp().min >= weights.output_zero_point() && (0..op.filters()).all(shifts_right);
    let finish = if is_relu { Finish::FusedRelu } else { Finish::Fused };
    // A lone pixel has the most flash to save by sharing.
    suits.then_some((finish, if nest == Nest::Gemv { scales } else { Scales::PerChannel }))
}

#[cfg(kernels = "helium")]
pub(super) const fn entry(nest: Nest, finish: Finish, scales: Scales) -> Option<Entry> {
    Some(match (nest, finish, scales) {
        (Nest::Gemm, Finish::Fused, Scales::PerChannel) => gemm::run::<false>,
        (Nest::Gemm, Finish::FusedRelu, Scales::PerChannel) => gemm::run::<true>,
        (Nest::Gemv, Finish::Fused, Scales::PerChannel) => gemm::run_singly::<false, false>,
        (Nest::Gemv, Finish::FusedRelu, Scales::PerChannel) => gemm::run_singly::<true, false>,
        (Nest::Gemv, Finish::Fused, Scales::Shared) => gemm::run_singly::<false, true>,
        (Nest::Gemv, Finish::FusedRelu, Scales::Shared) => gemm::run_singly::<true, true>,
        (Nest::Depthwise, Finish::Fused, Scales::PerChannel) => depthwise::run::<false>,
        (Nest::Depthwise, Finish::FusedRelu, Scales::PerChannel) => depthwise::run::<true>,
        _ => return None,
    })
}

#[cfg(not(kernels = "helium"))]
pub(super) const fn entry(_: Nest, _: Finish, _: Scales) -> Option<Entry> {
    None
}
