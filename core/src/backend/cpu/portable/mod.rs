//! Kernels in plain Rust. A panel has one word for each tap: the weights of its four lanes.

mod kernels;

use self::kernels::Portable;
use super::conv::format::Lanes;
use super::conv::gemm::Unfused;
use super::conv::{Entry, Finish, LANES, Nest, depthwise, gemm};
use crate::op::{BoundConv, CheckedWeights};

/// The pixels in a tile.
const PIXELS: usize = 2;

pub(super) const fn entry(nest: Nest, finish: Finish) -> Option<Entry> {
    match (nest, finish) {
        (Nest::Gemm, Finish::Sums) => Some(gemm::run::<Unfused<Portable, PIXELS>, PIXELS>),
        (Nest::Gemv, Finish::Sums) => Some(gemm::run_singly::<Unfused<Portable, PIXELS>>),
        (Nest::Depthwise, Finish::Sums) => Some(depthwise::run::<Portable>),
        (_, Finish::Fused | Finish::FusedRelu) => None,
    }
}

/// A tile is its patches one after the other, as bytes.
pub(super) const fn tile_words(conv: &BoundConv) -> usize {
    PIXELS * conv.op().depth().div_ceil(4)
}

pub(super) const fn panel_words(nest: Nest, depth: usize) -> usize {
    match nest {
        Nest::Gemm | Nest::Gemv => depth.div_ceil(4) * 4,
        Nest::Depthwise => depth,
    }
}

pub(super) fn pack_panel(weights: &CheckedWeights<'_>, lanes: Lanes, panel: &mut [i32]) -> Option<()> {
    let taps: &mut [[i8; LANES]] = bytemuck::cast_slice_mut(panel);
    for (lane, channel) in lanes.into_iter().flatten().enumerate() {
        for (tap, weight) in weights.filter(channel).enumerate() {
            *taps.get_mut(tap)?.get_mut(lane)? = weight;
        }
    }
    Some(())
}
