//! The product of two matrices. The left one is read where it lies, and the right one packed in blocks.

use super::family::PANEL;
use super::product::{Order, Product, TILE_ROWS, tile_columns};
use super::tile::Tile;
use super::transpose::transpose;
use super::{CACHED_FLOATS, COLUMNS, Transposing, Vectors};
use crate::ViewMut;
use crate::tensor::{Grid, GridMut, step};

/// The most columns of one call of the micro-kernel.
const BLOCK_COLUMNS: usize = 512;
const BLOCK_DEPTH: usize = 1024;
static ZEROS: [f32; BLOCK_COLUMNS] = [0.0; _];

/// A right side that spans no more floats stays in the nearest cache as it is.
const SMALL: usize = 1 << 13;
/// With no more rows, packing takes longer than it saves.
const FEW_ROWS: usize = 2 * TILE_ROWS;
/// The rows of a larger right side that are read at once where they lie: as many as a prefetcher follows.
const STREAMS: usize = 16;

/// The most floats of stack that stand in for scratch.
const STACK_FLOATS: usize = 1 << 14;
/// A right side of no more floats is packed whole.
const FEW_FLOATS: usize = 2048;
/// The same for a lone panel.
const TINY: usize = 256;

#[repr(align(64))]
pub(super) struct Aligned<const N: usize>(pub(super) [f32; N]);

/// `output = lhs * rhs`. The output's columns are adjacent, and the depth is not zero.
#[derive(Clone, Copy)]
pub(super) struct Matmul<'a, I> {
    pub(super) isa: I,
    pub(super) lhs: Grid<'a, f32, 2>,
    pub(super) rhs: Grid<'a, f32, 2>,
    pub(super) output: GridMut<'a, f32, 2>,
    /// Whether to add to what the output holds.
    pub(super) adds: bool,
}

impl<I: Vectors> Matmul<'_, I> {
    #[inline(never)]
    pub(super) fn run(&self, scratch: &mut [f32]) -> Option<()> {
        let ([depth, columns], rows) = (self.rhs.dims(), self.lhs.dims()[0]);
        if self.lhs.dims()[1] != depth || self.output.dims() != [rows, columns] {
            return None;
        }
        let is_small = depth.saturating_mul(self.rhs.strides()[0].unsigned_abs()) <= SMALL;
        if self.rhs.has_adjacent_lines() && (is_small || rows <= FEW_ROWS) {
            let block = [if is_small { depth } else { STREAMS }, BLOCK_COLUMNS];
            return self.for_each_block(block, |block, [panels, lanes]| {
                block.multiply(block.rhs.strips(panels, lanes)?)
            });
        }
        let skew = scratch.as_ptr().align_offset(align_of::<Aligned<0>>());
        if let Some(scratch) = scratch.get_mut(skew..).filter(|scratch| scratch.len() >= STACK_FLOATS) {
            return self.packing_into(scratch);
        }
        // A smaller buffer is quicker to clear.
        match depth.saturating_mul(columns.next_multiple_of(PANEL)) {
            ..=TINY if columns <= PANEL => self.packing_one_panel(),
            ..=FEW_FLOATS => self.packing_on_stack::<FEW_FLOATS>(),
            _ => self.packing_on_stack::<STACK_FLOATS>(),
        }
    }

    #[inline(never)]
    fn packing_one_panel(&self) -> Option<()> {
        let (mut buffer, [depth, columns]) = (Aligned([0.0; TINY]), self.rhs.dims());
        let panel = ViewMut::from(&mut buffer.0[..]).grid_mut().shaped([depth, columns])?;
        self.pack_panel(self.rhs, panel)?;
        self.multiply(panel.read_only().lifted())
    }

    #[inline(never)]
    fn packing_on_stack<const N: usize>(&self) -> Option<()> {
        self.packing_into(&mut Aligned([0.0; N]).0)
    }

    fn packing_into(&self, buffer: &mut [f32]) -> Option<()> {
        let (block, buffer) = (self.block_within(buffer.len())?, ViewMut::from(buffer));
        let buffer = buffer.grid_mut();
        self.for_each_block(block, |block, [panels, lanes]| {
            let packed = buffer.shaped([panels, block.rhs.dims()[0], lanes])?;
            block.pack(block.rhs.strips(panels, lanes)?, packed)?;
            block.multiply(packed.read_only())
        })
    }

    /// The depth and the columns of the blocks to pack into so many floats.
    #[inline(always)]
    fn block_within(&self, floats: usize) -> Option<[usize; 2]> {
        let depth = self.rhs.dims()[0];
        // The divisions below would be much of a small product's time.
        if depth.saturating_mul(self.rhs.dims()[1].next_multiple_of(PANEL)) <= FEW_FLOATS {
            return Some([depth, BLOCK_COLUMNS]);
        }
        // Deep blocks pass over the output less often. Those of one product are equally deep.
        let blocks = depth.div_ceil((floats / tile_columns::<I>().max(2 * PANEL)).clamp(PANEL, BLOCK_DEPTH));
        let depth = depth.div_ceil(blocks.max(1));
        let room = floats.checked_div(depth)?.min(BLOCK_COLUMNS);
        let unit = if room < tile_columns::<I>() { PANEL } else { tile_columns::<I>() };
        Some([depth, room / unit * unit])
    }

    /// Cuts the right side into blocks no larger than this. Each is panels of one width, which `visit` is told.
    #[inline(always)]
    fn for_each_block(
        &self,
        [most_depth, most_columns]: [usize; 2],
        visit: impl Fn(&Self, [usize; 2]) -> Option<()>,
    ) -> Option<()> {
        let ([depth, columns], mut top) = (self.rhs.dims(), 0);
        while top < depth {
            let (len, mut left) = (most_depth.min(depth - top).max(1), 0);
            while left < columns {
                let lanes = PANEL.min(columns - left);
                let panels = (most_columns.min(columns - left) / PANEL).max(1);
                let block = Self {
                    isa: self.isa,
                    lhs: self.lhs.narrow(1, top, len)?,
                    rhs: self.rhs.narrow(0, top, len)?.narrow(1, left, panels * lanes)?,
                    output: self.output.narrow(1, left, panels * lanes)?,
                    adds: self.adds || top > 0,
                };
                visit(&block, [panels, lanes])?;
                left += panels * lanes;
            }
            top += len;
        }
        Some(())
    }

    /// Both are `[panel, row, lane]`.
    fn pack(&self, from: Grid<'_, f32, 3>, to: GridMut<'_, f32, 3>) -> Option<()> {
        if copy_panels(self.isa.narrow(), from, to).is_some() {
            return Some(());
        }
        (0..to.dims()[0]).try_for_each(|panel| self.pack_panel(from.at(panel)?, to.at(panel)?))
    }

    #[inline(always)]
    fn pack_panel(&self, from: Grid<'_, f32, 2>, to: GridMut<'_, f32, 2>) -> Option<()> {
        if transpose(self.isa.narrow(), from, to).is_none() {
            for row in 0..to.dims()[0] {
                to.at(row)?.fill_from(from.at(row)?.values());
            }
        }
        Some(())
    }

    /// Takes the right side as `[panel, row, lane]`.
    #[inline(always)]
    fn multiply(&self, panels: Grid<'_, f32, 3>) -> Option<()> {
        let [rows, columns] = self.output.dims();
        Product {
            lhs: self.lhs.lifted().swapped(0, 2),
            rhs: panels.lifted().swapped(0, 2),
            start: if self.adds {
                self.output.read_only()
            } else {
                Grid::from(ZEROS.get(..columns)?).repeated(rows)
            },
            output: self.output,
            limits: None,
            epilogue: None,
            order: if columns * self.lhs.dims()[1] <= CACHED_FLOATS {
                Order::RowsFirst
            } else {
                Order::PanelsFirst
            },
        }
        .run(self.isa)
    }
}

/// Copies `[panel, row, lane]`. `None` unless both have [`PANEL`] adjacent lanes.
fn copy_panels<I: Transposing>(isa: I, from: Grid<'_, f32, 3>, to: GridMut<'_, f32, 3>) -> Option<()> {
    /// So few that the cache holds them all, even where their addresses differ by a power of two.
    const ROWS: usize = 8;
    let dims @ [panels, rows, lanes] = to.dims();
    let suits = from.dims() == dims && lanes == PANEL && from.has_adjacent_lines() && to.has_adjacent_lines();
    let ([from_panel, from_row, _], [to_panel, to_row, _]) = (from.strides(), to.strides());
    suits.then(|| {
        isa.enable(
            #[inline(always)]
            move || {
                for top in (0..rows).step_by(ROWS) {
                    for panel in 0..panels {
                        let (from, to) =
                            (step(from.as_ptr(), panel, from_panel), step(to.as_ptr(), panel, to_panel));
                        for row in top..rows.min(top + ROWS) {
                            isa.prefetch(step(from, row + ROWS, from_row).wrapping_add(PANEL - 1));
                            // SAFETY: the indices are within both grids' dims.
                            unsafe {
                                Tile::<I, 1, { PANEL / COLUMNS }>::load(
                                    isa,
                                    step(from, row, from_row),
                                    0,
                                    None,
                                )
                                .store(step(to, row, to_row), 0, None);
                            }
                        }
                    }
                }
            },
        )
    })
}
