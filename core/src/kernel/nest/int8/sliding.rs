//! Which depthwise layers suit a 3x3 window that slides along the lines of a ring, and which way the lines run.

use crate::kernel::nest::axis::overhang;
use crate::op::{Axis, ConvGeometry};

/// Whether the layer has the window, one filter for each channel, and at most a cell of padding on each side.
pub(crate) fn suits(conv: &ConvGeometry) -> bool {
    let slides = |axis: &Axis| {
        (axis.size, axis.dilation) == (3, 1) && axis.stride <= 2 && axis.before <= 1 && overhang(axis) <= 1
    };
    conv.group_filters == 1 && conv.axes.iter().all(slides)
}

/// Starting a line costs about as much as three outputs, so a tall image is taken by columns. That works in place only if the
/// output has the input's shape.
#[inline(always)]
pub(crate) const fn slides_down(conv: &ConvGeometry) -> bool {
    let [rows, columns] = &conv.axes;
    rows.len > columns.len && rows.positions == rows.len && columns.positions == columns.len
}
