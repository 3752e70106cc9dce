//! What the planning half and the assembly agree on: tiles, panels and requantisation.

pub(super) mod pack;
pub(super) mod pairs;
#[cfg(kernels = "rv32")]
pub(super) mod requantize;
pub(super) mod scaling;

use crate::kernel::nest::int8::LANES;
use crate::kernel::nest::int8::scalar::winograd::Shape;

/// The pixels in a tile.
pub(super) const PIXELS: usize = 4;

/// Stands for the set in the shared nests.
pub(super) struct RiscV;

impl Shape for RiscV {
    type Packer = pack::Panels;
    type Value = i16;
    const FILTERS: usize = LANES;
}
