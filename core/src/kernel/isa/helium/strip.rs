//! A strip: the lines of an image, copied so that every window is adjacent cells.
//!
//! For a window of `n` lines, cell `x` of line `y` of the padded image goes to place `n * x + y`. So a window's columns follow
//! each other, and a line replaces only the one that the windows have just left. Each cell is copied once.
//!
//! ```text
//! lines 0 to 2    a0 a1 a2 b0 b1 b2 c0 c1 c2 d0 d1 d2
//! then line 3        a1 a2 a3 b1 b2 b3 c1 c2 c3 d1 d2 d3
//! ```
//!
//! A strip starts out as padding, which stays in place above the image and after each line. The padding before a line and
//! below the image has to be written.

use crate::kernel::nest::axis::{extent, overhang};
use crate::op::Axis;

/// Whether windows skip no cell, and each has one of the image.
pub(super) const fn suits(axis: &Axis) -> bool {
    axis.dilation == 1
        && axis.stride <= axis.size
        && axis.before < axis.size
        && overhang(axis) < axis.size
        && axis.len > 0
        && axis.positions > 0
}

/// The cells of the padded image that windows read.
#[inline(always)]
pub(super) const fn padded_len(axis: &Axis) -> usize {
    extent(axis, axis.positions)
}

/// The cells of the image itself that they read.
#[cfg(kernels = "helium")]
#[inline(always)]
pub(super) const fn used_len(axis: &Axis) -> usize {
    let reached = padded_len(axis).saturating_sub(axis.before);
    if reached < axis.len { reached } else { axis.len }
}

/// The places in a strip, for lines that follow each other on the first axis.
#[inline(always)]
pub(super) const fn places([across, along]: &[Axis; 2]) -> usize {
    across.size.saturating_mul(padded_len(along)).saturating_add(padded_len(across))
}

/// Where a filter's tap, which counts along lines, is among its window's places.
pub(super) fn place_of_tap([across, along]: &[Axis; 2], tap: usize) -> Option<usize> {
    Some(tap.checked_rem(along.size)? * across.size + tap.checked_div(along.size)?)
}
