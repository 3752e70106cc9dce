//! What the planning half and the assembly agree on: tiles, panels and requantisation.

pub(super) mod pack;
#[cfg(any(kernels = "armv6m", test))]
pub(super) mod requantize;
pub(super) mod scaling;

/// The pixels in a tile.
pub(super) const PIXELS: usize = 4;

/// A word of a tile holds a value of two pixels, so four taps take this many.
pub(super) const TILE_QUAD_WORDS: usize = 4 * PIXELS / 2;
