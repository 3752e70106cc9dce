//! What the planning half and the assembly agree on: tiles, panels and requantisation.

pub(super) mod pack;
#[cfg(kernels = "rv32")]
pub(super) mod requantize;
pub(super) mod scaling;

/// The pixels in a tile.
pub(super) const PIXELS: usize = 4;
