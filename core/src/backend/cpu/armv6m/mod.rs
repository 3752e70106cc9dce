//! Kernels in Thumb-1, for Cortex-M cores with no SIMD. Choosing and packing build everywhere; only
//! running needs the core.

#[cfg(kernels = "armv6m")]
mod asm;
#[cfg(any(kernels = "armv6m", test))]
mod codes;
#[cfg(kernels = "armv6m")]
mod depthwise;
#[cfg(kernels = "armv6m")]
mod gemm;
mod pack;
mod product;
mod scaling;

pub(super) use pack::{pack_panel, pack_table, panel_words, table_words};
pub(super) use product::rounded_high;

use self::scaling::Channel;
use super::conv::gemm::single_words;
use super::conv::{Entry, Finish, Nest, Scales};
use crate::op::{BoundConv, CheckedWeights};

/// The pixels in a tile.
const PIXELS: usize = 4;

/// A word of a tile holds a value of two pixels, so four taps take this many.
const TILE_QUAD_WORDS: usize = 4 * PIXELS / 2;

pub(super) const fn scratch_words(nest: Nest, conv: &BoundConv) -> usize {
    let depth = conv.op().depth();
    match nest {
        // The tile, then room to line up one patch.
        Nest::Gemm => (TILE_QUAD_WORDS + 1) * depth.div_ceil(4),
        Nest::Gemv => single_words(conv),
        // An address for each tap, then a cell of padding.
        Nest::Depthwise => depth + conv.op().groups.div_ceil(4),
    }
}

/// How these kernels can run a layer, or `None` if they cannot.
pub(super) fn choose(nest: Nest, conv: &BoundConv, weights: &CheckedWeights<'_>) -> Option<(Finish, Scales)> {
    let (geometry, clamp) = (conv.op(), weights.clamp());
    let adjacent_inputs = geometry.group_channels == 1 || conv.inputs()[0].layout().strides()[3] == 1;
    let adjacent_outputs = geometry.group_filters == 1 || conv.output().layout().strides()[3] == 1;
    // Kernels clamp only on the side that a sum's sign points to.
    let spans_zero = (clamp.min..=clamp.max).contains(&weights.output_zero_point());
    if !(adjacent_inputs && (adjacent_outputs || nest == Nest::Depthwise) && spans_zero) {
        return None;
    }

    let first = Channel::new(weights, 0)?;
    // Only a lone pixel has a register to spare for a shared mantissa, and the most flash to save.
    let mut shared = nest == Nest::Gemv;
    for channel in 0..geometry.filters() {
        // Twice -128 * -128 has no room in half a word. TFLite's weights stop at -127.
        if nest == Nest::Gemm && weights.filter(channel).any(|weight| weight == i8::MIN) {
            return None;
        }
        shared &= Channel::new(weights, channel)?.mantissa == first.mantissa;
    }
    Some((Finish::Fused, if shared { Scales::Shared } else { Scales::PerChannel }))
}

#[cfg(kernels = "armv6m")]
pub(super) const fn entry(nest: Nest, finish: Finish) -> Option<Entry> {
    use super::conv::gemm::{run, run_singly};

    match (nest, finish) {
        (Nest::Gemm, Finish::Fused) => Some(run::<gemm::Thumb, PIXELS>),
        (Nest::Gemv, Finish::Fused) => Some(run_singly::<gemm::Thumb>),
        (Nest::Depthwise, Finish::Fused) => Some(depthwise::run),
        (_, Finish::Sums | Finish::FusedRelu) => None,
    }
}

#[cfg(not(kernels = "armv6m"))]
pub(super) const fn entry(_: Nest, _: Finish) -> Option<Entry> {
    None
}
