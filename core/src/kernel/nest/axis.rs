//! What kernels ask about a window on one axis. Binding has checked that no padded coordinate overflows.

use crate::op::Axis;

/// The cells of the padded image from the first of `pixels` windows to the last.
#[inline(always)]
pub(crate) const fn extent(axis: &Axis, pixels: usize) -> usize {
    pixels.saturating_sub(1) * axis.stride + (axis.size - 1) * axis.dilation + 1
}

/// The cells of padding that the last window reaches after the image.
#[inline(always)]
pub(crate) const fn overhang(axis: &Axis) -> usize {
    extent(axis, axis.positions).saturating_sub(axis.before + axis.len)
}

/// Whether any window reaches the padding.
pub(crate) const fn is_padded(axis: &Axis) -> bool {
    axis.before > 0 || overhang(axis) > 0
}

/// Whether each output reads just the cell in its own place.
#[inline(always)]
pub(crate) const fn is_pointwise(axis: &Axis) -> bool {
    axis.size == 1 && axis.stride == 1 && axis.positions == axis.len
}
