//! Kernels for Arm's DSP extension. Choosing and packing build everywhere; only running needs the core.

#[cfg(kernels = "dsp")]
mod asm;
#[cfg(kernels = "dsp")]
mod depthwise;
#[cfg(kernels = "dsp")]
mod gemm;
#[cfg(kernels = "dsp")]
mod load;
#[cfg(kernels = "dsp")]
pub(super) mod lstm;
mod pack;
#[cfg(kernels = "dsp")]
mod pairs;
pub(super) mod scaling;

#[cfg(float_kernels)]
#[cfg(kernels = "dsp")]
pub(super) use asm::floats;
#[cfg(kernels = "dsp")]
pub(super) use asm::{max, quad};
pub(super) use pack::{pack_panel, panel_words};

use self::scaling::prove;
use super::conv::fused::Channel;
use super::conv::{Entry, Finish, Nest, Scales, patch};
use crate::op::{BoundConv, CheckedWeights};
use crate::quant::Clamp;

/// The pixels in a tile.
const PIXELS: usize = 2;

/// A tile holds four values of each patch in turn, widened to 16 bits: this many words a quad.
const TILE_QUAD_WORDS: usize = 2 * PIXELS;

/// The tile, then room to line up patches that do not come in whole words.
pub(super) const fn tile_words(conv: &BoundConv) -> usize {
    let staging = if patch::comes_in_words(conv) { 0 } else { PIXELS };
    (TILE_QUAD_WORDS + staging) * conv.op().depth().div_ceil(4)
}

/// How these kernels can run a layer, or `None` if they cannot.
pub(super) fn choose(
    nest: Nest,
    scales: Scales,
    conv: &BoundConv,
    weights: &CheckedWeights<'_>,
) -> Option<(Finish, Scales)> {
    let mut channels = 0..conv.op().filters();
    if conv.op().group_channels > 1 && conv.inputs()[0].layout().strides()[3] != 1 {
        return None;
    }
    // Two filters' weights share a halfword, where -128 has no room. TFLite's weights stop at -127.
    if nest != Nest::Depthwise
        && channels.clone().any(|channel| weights.filter(channel).any(|weight| weight == i8::MIN))
    {
        return None;
    }

    let one_filter_each = nest != Nest::Depthwise || conv.op().group_filters == 1;
    let adjacent_outputs = conv.output().layout().strides()[3] == 1 || channels.len() == 1;
    let fusable = one_filter_each && adjacent_outputs && weights.clamp() == Clamp::ALL;
    let Some(first) = Channel::new(weights, 0, prove).filter(|_| fusable) else {
        return Some((Finish::Sums, scales));
    };
    // Only a lone pixel has registers to spare for a shared scaling, and the most flash to save.
    let mut shared = nest == Nest::Gemv;
    let exact = channels.all(|channel| {
        Channel::new(weights, channel, prove)
            .inspect(|other| shared &= other.scaling == first.scaling)
            .is_some()
    });
    let finish = if nest != Nest::Gemv && weights.output_zero_point() == i8::MIN {
        Finish::FusedRelu
    } else {
        Finish::Fused
    };
    Some(match (exact, shared) {
        (false, _) => (Finish::Sums, scales),
        (true, false) => (finish, Scales::PerChannel),
        (true, true) => (finish, Scales::Shared),
    })
}

#[cfg(kernels = "dsp")]
pub(super) const fn entry(nest: Nest, finish: Finish) -> Option<Entry> {
    use self::asm::{RELU, SIGNED};
    use self::gemm::{Fused, Plain};
    use super::conv::gemm::{Unfused, run, run_singly};

    Some(match (nest, finish) {
        (Nest::Gemm, Finish::Sums) => run::<Unfused<Plain, PIXELS>, PIXELS>,
        (Nest::Gemm, Finish::Fused) => pairs::run::<SIGNED>,
        (Nest::Gemm, Finish::FusedRelu) => pairs::run::<RELU>,
        (Nest::Gemv, Finish::Sums) => run_singly::<Unfused<Plain, PIXELS>>,
        (Nest::Gemv, _) => run_singly::<Fused>,
        (Nest::Depthwise, Finish::Sums) => super::conv::depthwise::run::<depthwise::Plain>,
        (Nest::Depthwise, Finish::Fused) => depthwise::run_fused::<SIGNED>,
        (Nest::Depthwise, Finish::FusedRelu) => depthwise::run_fused::<RELU>,
    })
}

#[cfg(not(kernels = "dsp"))]
pub(super) const fn entry(_: Nest, _: Finish) -> Option<Entry> {
    None
}
