//! Kernels for 32-bit RISC-V with a multiplier and 32 registers. Choosing and packing build everywhere.
//!
//! A multiply-add takes two instructions, so these kernels save on everything around it: they keep many
//! sums or weights in registers, and always requantise for themselves.

#[cfg(kernels = "rv32")]
mod asm;
#[cfg(kernels = "rv32")]
mod codes;
#[cfg(kernels = "rv32")]
mod depthwise;
#[cfg(kernels = "rv32")]
mod gemm;
#[cfg(kernels = "rv32")]
mod gemv;
mod pack;
#[cfg(kernels = "rv32")]
mod rows;
pub(super) mod scaling;
#[cfg(kernels = "rv32")]
mod sliding;

pub(super) use pack::{pack_panel, panel_words};

use self::scaling::prove;
use super::axis::{is_padded, overhang};
use super::conv::fused::Channel;
use super::conv::{Entry, Finish, Nest, Scales, overlap_in_order, patch};
use crate::call::Overlap;
use crate::op::{BoundConv, CheckedWeights, ConvGeometry};

/// The pixels in a tile.
const PIXELS: usize = 4;

/// From this many filters on, copying a patch costs under 1% of multiplying it.
const FILTERS_TO_COPY: usize = 64;

/// Whether a tile's patches are read where they lie. That is quicker, but the output must keep a tile clear
/// of them.
const fn reads_in_place(conv: &BoundConv) -> bool {
    let [rows, columns] = &conv.op().axes;
    let one_cell = rows.size == 1 && columns.size == 1 && !is_padded(rows) && !is_padded(columns);
    one_cell && patch::comes_in_words(conv) && conv.op().group_filters < FILTERS_TO_COPY
}

/// A patch for each pixel of a tile.
pub(super) const fn tile_words(conv: &BoundConv) -> usize {
    if reads_in_place(conv) { 0 } else { PIXELS * conv.op().depth().div_ceil(4) }
}

/// A kernel may read for any of the pixels that it is working on after it has written another.
pub(super) const fn overlap(nest: Nest, conv: &BoundConv) -> Overlap {
    let columns = &conv.op().axes[1];
    match nest {
        Nest::Gemm | Nest::Gemv if conv.op().groups > 1 => Overlap::Never,
        Nest::Gemm if reads_in_place(conv) => overlap_in_order(conv, PIXELS),
        Nest::Depthwise if slides(conv.op()) => match overlap_in_order(conv, columns.positions) {
            // A whole row starts with the image, whatever padding its first window has.
            Overlap::Lead(bytes) => Overlap::Lead(bytes - columns.before * conv.op().groups),
            other => other,
        },
        _ => overlap_in_order(conv, 1),
    }
}

/// Whether a depthwise layer suits the kernel that slides a 3x3 window along rows.
const fn slides(conv: &ConvGeometry) -> bool {
    let [rows, columns] = &conv.axes;
    let padded_once = columns.before <= 1 && overhang(columns) <= 1;
    rows.size == 3 && columns.size == 3 && columns.dilation == 1 && columns.stride <= 2 && padded_once
}

/// How these kernels can run a layer, or `None` if they cannot.
pub(super) fn choose(nest: Nest, conv: &BoundConv, weights: &CheckedWeights<'_>) -> Option<(Finish, Scales)> {
    let mut channels = 0..conv.op().filters();
    let adjacent_inputs = conv.op().group_channels == 1 || conv.inputs()[0].layout().strides()[3] == 1;
    let adjacent_outputs = channels.len() == 1 || conv.output().layout().strides()[3] == 1;
    if !adjacent_inputs || (nest == Nest::Gemm && !adjacent_outputs) {
        return None;
    }
    let first = Channel::new(weights, 0, prove)?;
    // A lone pixel uses each weight once, so such a layer has the most flash to save.
    let mut shared = nest == Nest::Gemv;
    channels.try_for_each(|channel| {
        Channel::new(weights, channel, prove).map(|other| shared &= other.scaling == first.scaling)
    })?;
    // Of the depthwise kernels, only the sliding one has a form for ReLU.
    let is_relu =
        weights.clamp().min == weights.output_zero_point() && (nest != Nest::Depthwise || slides(conv.op()));
    Some((
        if is_relu { Finish::FusedRelu } else { Finish::Fused },
        if shared { Scales::Shared } else { Scales::PerChannel },
    ))
}

#[cfg(kernels = "rv32")]
pub(super) const fn entry(nest: Nest, finish: Finish) -> Option<Entry> {
    use self::asm::tile;

    Some(match (nest, finish) {
        (_, Finish::Sums) => return None,
        (Nest::Gemm, Finish::Fused) => |layer| gemm::run(layer, Some(tile::multiply::<false>)),
        (Nest::Gemm, Finish::FusedRelu) => |layer| gemm::run(layer, Some(tile::multiply::<true>)),
        (Nest::Gemv, _) => |layer| gemm::run(layer, None),
        (Nest::Depthwise, Finish::Fused) => depthwise::run,
        (Nest::Depthwise, Finish::FusedRelu) => sliding::run::<true>,
    })
}

#[cfg(not(kernels = "rv32"))]
pub(super) const fn entry(_: Nest, _: Finish) -> Option<Entry> {
    None
}
