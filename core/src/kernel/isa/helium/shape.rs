//! How the kernels walk an image, and the scratch that takes.

use super::strip;
use crate::kernel::nest::axis::is_padded;
use crate::kernel::nest::spec::Nest;
use crate::op::{BoundConv, ConvGeometry};

/// The bytes in a vector, and so the weights of one filter that a matrix product takes at once.
pub(super) const CHUNK: usize = 16;

/// The channels that a depthwise kernel takes at once.
pub(super) const OCTET: usize = 8;

/// A matrix product keeps a patch of up to this many chunks in registers.
const HELD_CHUNKS: usize = 4;

/// A tile has as many patches as fit in this, or else one. More would save little but calls.
const TILE_BYTES: usize = 512;

/// A strip may take this many bytes, or else an eighth of what its image does.
pub(super) const SMALL_STRIP_BYTES: usize = 4096;

/// Whether a layer is one column, which runs as one row so that its row segments are long. That changes
/// the order of neither its taps nor its pixels.
pub(super) const fn is_column(conv: &ConvGeometry) -> bool {
    conv.axes[1].size == 1 && conv.axes[1].positions == 1
}

/// Whether a patch is for the matrix product that holds `HELD` chunks in registers, or with 0 streams them.
pub(super) const fn holds<const HELD: usize>(conv: &ConvGeometry) -> bool {
    let chunks = conv.depth().div_ceil(CHUNK);
    if HELD == 0 { chunks > HELD_CHUNKS } else { chunks == HELD }
}

/// Whether a depthwise layer suits the kernel that keeps the addresses of nine taps in registers.
pub(super) const fn has_nine_taps(conv: &ConvGeometry) -> bool {
    conv.depth() == 9 && conv.group_filters == 1 && conv.groups.is_multiple_of(2)
}

/// Whether a matrix product can read a patch of adjacent values without passing its end.
pub(super) const fn reads_exactly(nest: Nest, depth: usize) -> bool {
    depth.is_multiple_of(CHUNK) || matches!(nest, Nest::Gemm) && depth <= HELD_CHUNKS * CHUNK
}

/// Whether a matrix product reads its patches from a [`strip`]. A window of one row gains nothing by that, since its cells
/// are adjacent already.
#[inline(always)]
pub(super) const fn has_strip(nest: Nest, conv: &ConvGeometry) -> bool {
    let [rows, columns] = &conv.axes;
    matches!(nest, Nest::Gemm)
        && rows.size > 1
        && !is_column(conv)
        && strip::suits(rows)
        && strip::suits(columns)
        && (strip_bytes(conv) <= SMALL_STRIP_BYTES
            || strip::places(&conv.axes) <= rows.len.saturating_mul(columns.len) / 8)
}

/// The last patch is read in whole chunks.
#[inline(always)]
pub(super) const fn strip_bytes(conv: &ConvGeometry) -> usize {
    strip::places(&conv.axes).saturating_mul(conv.group_channels).saturating_add(CHUNK)
}

pub(super) const fn scratch_words(nest: Nest, conv: &BoundConv) -> usize {
    let (op, depth) = (conv.op(), conv.op().depth());
    let (down, across) = if is_column(op) { (1, 0) } else { (0, 1) };
    let (rows, columns) = (&op.axes[down], &op.axes[across]);
    if matches!(nest, Nest::Depthwise) {
        // An address for each tap, then zero points for padded taps to read all along a row segment.
        let input = conv.inputs()[0].layout();
        // An empty input's strides may be anything.
        let pixel_step = if input.is_empty() { 0 } else { input.strides()[1 + across].unsigned_abs() };
        let padding = match (is_padded(rows), is_padded(columns)) {
            (true, _) => columns.len.saturating_sub(1) * pixel_step + op.groups,
            (false, true) => op.groups,
            (false, false) => 0,
        };
        return depth + padding.div_ceil(4);
    }

    if has_strip(nest, op) {
        return if conv.output().layout().is_empty() { 0 } else { strip_bytes(op).div_ceil(4) };
    }
    let one_cell = depth == op.group_channels && !is_padded(rows) && !is_padded(columns);
    if one_cell && reads_exactly(nest, depth) {
        return 0;
    }
    let patch = depth.next_multiple_of(CHUNK);
    let pixels = if TILE_BYTES / patch < columns.positions { TILE_BYTES / patch } else { columns.positions };
    (if pixels == 0 { patch } else { pixels * patch }) / 4
}
