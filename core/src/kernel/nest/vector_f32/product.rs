//! The micro-kernel of convolutions and matrix products.
//!
//! A full tile is 6 rows by 2 vectors. Each step loads 2 vectors and 6 floats, for 12 multiply-adds.

use super::family::PANEL;
use super::tile::{Tile, advance, offsets};
use super::{LANES, LINE, Vectors};
use crate::tensor::{Grid, GridMut, step};

pub(super) const TILE_ROWS: usize = 6;
const BLOCK_TILES: usize = 8;

/// Which operand is read again while it is in the nearest cache.
#[derive(Clone, Copy)]
pub(super) enum Order {
    /// The rows of one tile meet every panel. For panels that are all in the cache already.
    RowsFirst,
    /// A panel meets [`BLOCK_TILES`] tiles, each of which prefetches its share of the next panel.
    PanelsFirst,
}

/// `output = limit(start + lhs * rhs)`, where the depth has three axes, as a window does.
pub(super) struct Product<'a> {
    /// `[row, i, j, k]`
    pub(super) lhs: Grid<'a, f32, 4>,
    /// `[panel, i, j, k, lane]`, with up to [`PANEL`] adjacent lanes. The panels lie side by side.
    pub(super) rhs: Grid<'a, f32, 5>,
    /// `[row, column]`, with adjacent columns. It may be the output.
    pub(super) start: Grid<'a, f32, 2>,
    /// As `start`.
    pub(super) output: GridMut<'a, f32, 2>,
    pub(super) limits: Option<[f32; 2]>,
    pub(super) order: Order,
}

impl Product<'_> {
    /// `None` unless the operands are as described.
    #[inline(always)]
    pub(super) fn run(&self, isa: impl Vectors) -> Option<()> {
        let ([rows, depth @ ..], [panels, rhs_depth @ .., lanes]) = (self.lhs.dims(), self.rhs.dims());
        let dims = [rows, panels.checked_mul(lanes)?];
        let fits = depth == rhs_depth && self.start.dims() == dims && self.output.dims() == dims;
        let adjacent = self.rhs.has_adjacent_lines()
            && self.start.has_adjacent_lines()
            && self.output.has_adjacent_lines();
        if !(fits && adjacent && lanes <= PANEL) {
            return None;
        }
        // SAFETY: the operands fit each other, and each call keeps within `lanes`.
        unsafe {
            if lanes == PANEL {
                isa.enable(
                    #[inline(always)]
                    || self.blocks::<_, { PANEL / LANES }>(isa, 0, None),
                );
                return Some(());
            }
            if lanes >= LANES {
                isa.enable(
                    #[inline(always)]
                    || self.blocks::<_, 1>(isa, 0, None),
                );
            }
            if lanes % LANES > 0 {
                isa.enable(
                    #[inline(always)]
                    || self.blocks::<_, 1>(isa, lanes / LANES * LANES, Some(lanes % LANES)),
                );
            }
        }
        Some(())
    }

    /// Computes `V` vectors, or a `part` of one, from `lane` on in each panel.
    ///
    /// # Safety
    /// The operands are as described, and a panel has those lanes.
    #[inline(always)]
    unsafe fn blocks<I: Vectors, const V: usize>(&self, isa: I, lane: usize, part: Option<usize>) {
        let (rows, [panels, .., lanes]) = (self.lhs.dims()[0], self.rhs.dims());
        let (block_rows, lead) = match self.order {
            Order::RowsFirst => (TILE_ROWS, 0),
            Order::PanelsFirst => (BLOCK_TILES * TILE_ROWS, 1),
        };
        let mut first = 0;
        while first < rows {
            let is_last = (rows - first).saturating_sub(TILE_ROWS) < block_rows;
            let end = if is_last { rows } else { first + block_rows };
            for panel in 0..panels {
                let rhs = step(self.rhs.as_ptr(), panel, self.rhs.strides()[0]).wrapping_add(lane);
                let (mut row, column) = (first, panel * lanes + lane);
                let mut ahead = step(rhs, lead, self.rhs.strides()[0]);
                while row < end {
                    if !is_last {
                        self.prefetch(isa, [row + block_rows, column], panel + 1 == panels);
                    }
                    // SAFETY: no tile is higher than the rows that are left.
                    row += unsafe {
                        match end - row {
                            // Fewer than four rows wait for their own accumulators, so two short tiles beat a
                            // tiny one.
                            TILE_ROWS | 9.. => {
                                self.tile::<I, TILE_ROWS, V>(isa, [row, column], rhs, &mut ahead, part)
                            }
                            5 => self.tile::<I, 5, V>(isa, [row, column], rhs, &mut ahead, part),
                            4 | 7 | 8 => self.tile::<I, 4, V>(isa, [row, column], rhs, &mut ahead, part),
                            3 => self.tile::<I, 3, V>(isa, [row, column], rhs, &mut ahead, part),
                            2 => self.tile::<I, 2, V>(isa, [row, column], rhs, &mut ahead, part),
                            _ => self.tile::<I, 1, V>(isa, [row, column], rhs, &mut ahead, part),
                        }
                    };
                }
            }
            first = end;
        }
    }

    /// Asks for a later tile's outputs, and for the start of its rows. The hardware follows on from there.
    #[inline(always)]
    fn prefetch(&self, isa: impl Vectors, [row, column]: [usize; 2], starts_rows: bool) {
        let ask = |grid: *mut f32, pitch, column| {
            (row..row + TILE_ROWS).for_each(|row| isa.prefetch(step(grid, row, pitch).wrapping_add(column)));
        };
        ask(self.output.as_ptr(), self.output.strides()[0], column + PANEL - 1);
        if starts_rows {
            ask(self.output.as_ptr(), self.output.strides()[0], 0);
            ask(self.lhs.as_ptr(), self.lhs.strides()[0], 0);
            ask(self.lhs.as_ptr(), self.lhs.strides()[0], LINE);
        }
    }

    /// Computes `R` rows, and says how many that is.
    ///
    /// # Safety
    /// As [`blocks`](Self::blocks). The tile is inside the output, and `rhs` is the top of its first column.
    /// What is prefetched `ahead` may be anywhere.
    #[inline(always)]
    unsafe fn tile<I: Vectors, const R: usize, const V: usize>(
        &self,
        isa: I,
        [row, column]: [usize; 2],
        rhs: *mut f32,
        ahead: &mut *mut f32,
        part: Option<usize>,
    ) -> usize {
        let ([_, outer, middle, inner], [down, lhs_i, lhs_j, lhs_k]) = (self.lhs.dims(), self.lhs.strides());
        let [_, rhs_i, rhs_j, rhs_k, _] = self.rhs.strides();
        let (start_pitch, pitch) = (self.start.strides()[0], self.output.strides()[0]);
        let (lhs, rows) = (step(self.lhs.as_ptr(), row, down), offsets::<R>(down));
        let turns = if R >= 4 && part.is_none() && lhs_k == 1 { inner / I::UNROLL } else { 0 };
        // SAFETY: every index is within its grid's dims, by the caller's promise and the loops' bounds.
        unsafe {
            let start = step(self.start.as_ptr(), row, start_pitch).add(column);
            let mut tile = Tile::<I, R, V>::load(isa, start, start_pitch, part);
            for i in 0..outer {
                for j in 0..middle {
                    let (mut lhs, mut rhs) =
                        (step(step(lhs, i, lhs_i), j, lhs_j), step(step(rhs, i, rhs_i), j, rhs_j));
                    for _ in 0..turns {
                        isa.prefetch(*ahead);
                        advance(ahead, (I::UNROLL * PANEL / BLOCK_TILES) as isize);
                        for k in 0..I::UNROLL {
                            tile.add_products(lhs.add(k), &rows, rhs);
                            advance(&mut rhs, rhs_k);
                        }
                        advance(&mut lhs, I::UNROLL as isize);
                    }
                    for _ in turns * I::UNROLL..inner {
                        tile.add_products(lhs, &rows, rhs);
                        advance(&mut lhs, lhs_k);
                        advance(&mut rhs, rhs_k);
                    }
                }
            }
            tile.store(step(self.output.as_ptr(), row, pitch).add(column), pitch, self.limits);
        }
        R
    }
}
