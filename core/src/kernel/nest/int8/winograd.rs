//! Winograd's F(2x2, 3x3), exactly: 16 multiplications for a channel's share of four outputs, where they take 36.
//!
//! ```text
//! 4 * outputs = A (sum over channels of (G filter G') .* (B cells B')) A'
//!
//!     | 2  0  0 |        | 1  0 -1  0 |
//! G = | 1  1  1 |    B = | 0  1  1  0 |    A = | 1  1  1  0 |
//!     | 1 -1  1 |        | 0 -1  1  0 |        | 0  1 -1 -1 |
//!     | 0  0  2 |        | 0  1  0 -1 |
//! ```
//!
//! `G` is twice the usual one, so nothing is halved. Transformed weights take 12 bits and cells 10, and sums may wrap
//! on the way to a result that fits. A set brings `B`, the products and `A` as micro-kernels.

use core::ptr;

use super::Layer;
use crate::call::Overlap;
use crate::kernel::nest::overlap::overlap_in_order;
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::Spec;
use crate::op::{Axis, BoundConv, CheckedWeights, ConvGeometry};
use crate::tensor::step;

/// The cells of a tile, and the transformed weights of one channel of a filter.
pub(crate) const CELLS: usize = 16;

/// The output transform gives accumulators shifted left by this many bits.
#[allow(dead_code, reason = "only some sets ask")]
pub(crate) const GAIN_BITS: u32 = 2;

/// The weights take 3.5 times the memory, so the kernels are only for layers that have few, and use each many times.
const MAX_CHANNELS_BY_FILTERS: usize = 1024;

/// What a kernel that takes `tiles` at a time asks of a layer, but for its requantisation.
pub(crate) fn takes(spec: &Spec, problem: &Problem<'_, '_>, tiles: usize) -> bool {
    let conv = problem.conv.op();
    suits(conv, tiles)
        && conv.group_channels.is_multiple_of(4)
        && conv.group_channels * conv.group_filters <= MAX_CHANNELS_BY_FILTERS
        && problem.reads_adjacent()
        && super::takes(spec, problem)
}

/// Whether the layer has the window, and so few spare outputs in whole groups of `tiles` that it still gains.
fn suits(conv: &ConvGeometry, tiles: usize) -> bool {
    let [rows, columns] = conv.axes.map(|axis| axis.positions as u64);
    let computed = rows.div_ceil(2).saturating_mul(columns.div_ceil(2)).div_ceil(tiles as u64);
    conv.groups == 1
        && conv.axes.iter().all(|axis| (axis.size, axis.stride, axis.dilation) == (3, 1, 1))
        && computed.saturating_mul(4 * tiles as u64) <= rows.saturating_mul(columns).saturating_mul(3) / 2
}

/// A tile is written once it has been read, and reaches a row and a pixel past its first output.
pub(crate) const fn overlap(conv: &BoundConv) -> Overlap {
    overlap_in_order(conv, conv.op().axes[1].positions.saturating_add(2))
}

/// `G filter G'` for one input channel, by rows.
pub(crate) fn transformed(
    weights: &CheckedWeights<'_>,
    filter: usize,
    channel: usize,
) -> Option<[i16; CELLS]> {
    let transform = |[a, b, c]: [i16; 3]| [2 * a, a + b + c, a - b + c, 2 * c];
    let weight = |row, column| weights.int8_tap(filter, [row, column])?.get([channel]).map(i16::from);
    let column = |column| Some(transform([weight(0, column)?, weight(1, column)?, weight(2, column)?]));
    let columns = [column(0)?, column(1)?, column(2)?];
    Some(bytemuck::cast([0, 1, 2, 3].map(|row| transform(columns.map(|column| column[row])))))
}

/// The layer's channels and filters, if both are adjacent, neither count is zero, and the channels are whole fours.
#[allow(dead_code, reason = "only some sets ask")]
#[inline(always)]
pub(crate) fn adjacent_counts(layer: &Layer<'_>) -> Option<[usize; 2]> {
    let (channels, filters) = (layer.input.dims()[3], layer.output.dims()[3]);
    let is_adjacent = layer.input.strides()[3] == 1 && (layer.output.strides()[3] == 1 || filters == 1);
    (is_adjacent && channels > 0 && channels.is_multiple_of(4) && filters > 0).then_some([channels, filters])
}

/// Gives `transform` each tile's cells and a slot below `TILES`, and `finish` the outputs of each group of filled slots,
/// both as [`for_each_tile`] does. `padding` is room for a pixel.
#[allow(dead_code, reason = "only some sets ask")]
#[inline(always)]
pub(crate) fn in_groups<const TILES: usize>(
    layer: &Layer<'_>,
    padding: &mut [i32],
    transform: impl Fn(&[*const i8; CELLS], usize),
    finish: impl Fn(&[[*mut i8; 4]]),
) -> Option<()> {
    for word in &mut *padding {
        *word = bytemuck::cast([layer.packed.header.input_zero_point; 4]);
        keep_rolled!();
    }
    let (mut outputs, mut filled) = ([[ptr::null_mut(); 4]; TILES], 0);
    for_each_tile(layer, padding.as_ptr().cast(), |cells, pixels| {
        let slot = filled % TILES;
        transform(cells, slot);
        (outputs[slot], filled) = (pixels, slot + 1);
        if filled == TILES {
            finish(&outputs);
        }
    })?;
    if let Some(last @ [_, ..]) = outputs.get(..filled % TILES) {
        finish(last);
    }
    Some(())
}

/// Visits each tile in order, with the first channel of its cells and of its outputs, both by rows. A cell outside
/// the image is `padding`. An output outside it is its neighbour above or to the left, so write the later ones first.
#[inline(always)]
fn for_each_tile(
    layer: &Layer<'_>,
    padding: *const i8,
    mut visit: impl FnMut(&[*const i8; CELLS], [*mut i8; 4]),
) -> Option<()> {
    let ([rows, columns], mut cells) = (&layer.conv.axes, [padding; CELLS]);
    let first = |axis: &Axis, position: usize| position.wrapping_sub(axis.before);
    for image in 0..layer.output.dims()[0] {
        let (input, output) = (layer.input.at(image)?, layer.output.at(image)?);
        let ([height, width, _], [row_step, column_step, _]) = (input.dims(), input.strides());
        let ([output_height, output_width, _], [down, right, _]) = (output.dims(), output.strides());
        for y in (0..output_height.div_ceil(2)).map(|tile| 2 * tile) {
            for x in (0..output_width.div_ceil(2)).map(|tile| 2 * tile) {
                for (row, cells) in cells.as_chunks_mut::<4>().0.iter_mut().enumerate() {
                    keep_rolled!();
                    let row = first(rows, y + row);
                    let (start, width) =
                        (step(input.as_ptr(), row, row_step), if row < height { width } else { 0 });
                    for (column, cell) in cells.iter_mut().enumerate() {
                        let column = first(columns, x + column);
                        *cell = if column < width { step(start, column, column_step) } else { padding };
                    }
                }
                let corner = step(step(output.as_ptr(), y, down), x, right);
                let below = step(corner, (y + 1 < output_height).into(), down);
                let beside = |pixel| step(pixel, (x + 1 < output_width).into(), right);
                visit(&cells, [corner, beside(corner), below, beside(below)]);
            }
        }
    }
    Some(())
}
