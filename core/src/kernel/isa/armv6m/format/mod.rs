//! What the planning half and the assembly agree on: tiles, panels and requantisation.

pub(super) mod pack;
#[cfg(any(kernels = "armv6m", test))]
pub(super) mod requantize;
pub(super) mod scaling;
pub(super) mod sliding;

use crate::kernel::nest::int8::scalar::winograd::Shape;

/// The pixels in a tile.
pub(super) const PIXELS: usize = 4;

/// Stands for the set in the shared nests.
pub(super) struct Thumb;

impl Shape for Thumb {
    type Packer = pack::Panels;
    type Value = i32;
    const FILTERS: usize = 1;
}
