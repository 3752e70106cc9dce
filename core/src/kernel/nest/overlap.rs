//! How far a convolution's output may run over its input.

use crate::call::Overlap;
use crate::op::BoundConv;

/// How far the output must start before the input, for a kernel that finishes `tile` pixels at a time
/// and in order: so far that writing them destroys nothing that they or later pixels read.
pub(crate) const fn overlap_in_order(conv: &BoundConv, tile: usize) -> Overlap {
    let (input, output) = (conv.inputs()[0].layout(), conv.output().layout());
    let size = conv.output().dtype().size();
    if !(input.is_contiguous() && output.is_contiguous() && conv.inputs()[0].dtype().size() == size)
        || output.is_empty()
    {
        return Overlap::Never;
    }

    // Both positions are linear in the pixel's index, so the worst case is at a corner.
    let ([batch, height, width, channels], [rows, columns]) = (input.dims(), &conv.op().axes);
    let (pixel, row) = (conv.op().filters(), width * channels);
    let counts = [batch, rows.positions, columns.positions];
    let written = [rows.positions * columns.positions * pixel, columns.positions * pixel, pixel];
    let consumed = [height * row, rows.stride.saturating_mul(row), columns.stride.saturating_mul(channels)];
    let padding = rows.before.saturating_mul(row).saturating_add(columns.before.saturating_mul(channels));
    let mut lead = tile * pixel;
    each!(axis < 3 => { lead += (counts[axis] - 1) * written[axis].saturating_sub(consumed[axis]) });
    Overlap::Lead(lead.saturating_add(padding).saturating_mul(size))
}
