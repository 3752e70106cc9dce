//! The size of the padded input tile.

use super::LANES;
use super::format::Format;
use crate::kernel::nest::axis::extent;
#[cfg(int8_vectors)]
use crate::op::Axis;
use crate::op::{BoundConv, ConvGeometry};

/// The most output pixels in a block.
#[cfg(int8_vectors)]
pub(super) const MAX_PIXELS: usize = 256;

/// The tile starts on a cache line.
pub(super) const ALIGNMENT: usize = 64;

/// What a block aims to fill. Every panel reads all of it, so it should stay in the nearest cache.
const BLOCK_BYTES: usize = 24 * 1024;

/// However large windows are, there is room for this many: a block must pay for streaming the weights.
const MIN_WINDOWS: usize = 16;

/// Only a vast dilation makes a window span more, and then nearly all of it would be copied in vain.
const MAX_WINDOW_BYTES: usize = 4 << 20;

/// The room for a layer's input tile.
pub(super) struct InputTile {
    window_bytes: usize,
    /// The cells of the padded image that there is room for.
    cells: usize,
}

impl InputTile {
    #[inline]
    pub(super) const fn new(format: &Format, conv: &ConvGeometry) -> Self {
        let window = extent(&conv.axes[0], 1).saturating_mul(extent(&conv.axes[1], 1));
        let cell_bytes = format.channels * format.value_bytes;
        let least = window.saturating_mul(MIN_WINDOWS);
        Self {
            window_bytes: window.saturating_mul(cell_bytes),
            cells: match BLOCK_BYTES.checked_div(cell_bytes) {
                Some(cached) if cached > least => cached,
                _ => least,
            },
        }
    }

    pub(super) const fn is_bounded(&self) -> bool {
        self.window_bytes <= MAX_WINDOW_BYTES
    }

    /// Scratch holds where each run starts, then the values, and [`LANES`] more that meet only zero weights.
    pub(super) const fn scratch_words(&self, format: &Format, conv: &BoundConv) -> usize {
        let [rows, columns] = &conv.op().axes;
        let image = extent(rows, rows.positions).saturating_mul(extent(columns, columns.positions));
        // A pointwise layer takes its images as one.
        let all = image.saturating_mul(if rows.size * columns.size == 1 {
            conv.output().layout().dims()[0]
        } else {
            1
        });
        let cells = if all < self.cells { all } else { self.cells };
        let bytes =
            cells.saturating_mul(format.channels).saturating_add(LANES).saturating_mul(format.value_bytes);
        format.runs + ALIGNMENT / 4 + bytes.div_ceil(4)
    }

    /// The rows and columns of output pixels in a block. `None` for a layer whose windows are too large.
    #[cfg(int8_vectors)]
    #[inline]
    pub(super) fn block(&self, [rows, columns]: &[Axis; 2]) -> Option<[usize; 2]> {
        /// Rows that neighbouring blocks share are copied twice, which this many make a small part.
        const TALL: usize = 8;

        self.is_bounded().then_some(())?;
        let whole = extent(rows, rows.positions).saturating_mul(extent(columns, columns.positions));
        if whole <= self.cells && rows.positions.saturating_mul(columns.positions) <= MAX_PIXELS {
            return Some([rows.positions, columns.positions]);
        }
        let fit = |axis: &Axis, across: usize, most: usize| {
            let room = self.cells.checked_div(across)?.checked_sub(extent(axis, 1))?;
            Some((1 + room.checked_div(axis.stride)?).min(most).min(axis.positions))
        };
        let shares_rows = extent(rows, 1) > rows.stride;
        let height = fit(rows, extent(columns, 1), if shares_rows { TALL } else { 1 })?;
        let width =
            whole_tiles(fit(columns, extent(rows, height), MAX_PIXELS.checked_div(height)?)?, columns);
        Some([fit(rows, extent(columns, width), MAX_PIXELS.checked_div(width)?)?, width])
    }
}

/// Rounds down a width that leaves some of the row, so that no pixel is left over from a tile.
#[cfg(int8_vectors)]
fn whole_tiles(width: usize, columns: &Axis) -> usize {
    use super::tiles::TILE;
    let tile = if width > 2 * TILE { 2 * TILE } else { TILE };
    if width < columns.positions && width > tile { width / tile * tile } else { width }
}
