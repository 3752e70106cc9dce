//! The micro-kernel of convolutions and matrix products.
//!
//! A full tile is 6 rows by the 2 vectors of a panel. Each step loads 2 vectors and 6 floats, for 12 multiply-adds.
//! Where a vector is a whole panel, a full tile is 6 rows by 4 panels, and 10 loads serve 24 multiply-adds. Either way
//! each output adds its terms in order, so the tile's shape changes no bit.

use core::ops::Range;

use super::epilogue::Epilogue;
use super::family::PANEL;
use super::tile::{Tile, advance, offsets};
use super::{LINE, Vectors};
use crate::tensor::{Grid, GridMut, step};

pub(super) const TILE_ROWS: usize = 6;
const BLOCK_TILES: usize = 8;

/// The columns of a full tile.
pub(super) const fn tile_columns<I: Vectors>() -> usize {
    if I::LANES == PANEL { 4 * PANEL } else { PANEL }
}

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
    /// `[panel, i, j, k, lane]`, with up to [`PANEL`] adjacent lanes, or fewer than twice that in a lone panel. The
    /// panels lie side by side.
    pub(super) rhs: Grid<'a, f32, 5>,
    /// `[row, column]`, with adjacent columns. It may be the output.
    pub(super) start: Grid<'a, f32, 2>,
    /// As `start`.
    pub(super) output: GridMut<'a, f32, 2>,
    pub(super) limits: Option<[f32; 2]>,
    /// It follows the limits.
    pub(super) epilogue: Option<Epilogue<'a, 2>>,
    pub(super) order: Order,
}

impl Product<'_> {
    /// `None` unless the operands are as described.
    #[inline(always)]
    pub(super) fn run<I: Vectors>(&self, isa: I) -> Option<()> {
        let ([rows, depth @ ..], [panels, rhs_depth @ .., lanes]) = (self.lhs.dims(), self.rhs.dims());
        let dims = [rows, panels.checked_mul(lanes)?];
        let fits = depth == rhs_depth && self.start.dims() == dims && self.output.dims() == dims;
        let adjacent = self.rhs.has_adjacent_lines()
            && self.start.has_adjacent_lines()
            && self.output.has_adjacent_lines();
        if !(fits && adjacent && (lanes <= PANEL || panels == 1 && lanes < 2 * PANEL)) {
            return None;
        }
        macro_rules! blocks {
            ($vectors:literal, $panels:expr, $lane:expr, $part:expr) => {
                isa.enable(
                    #[inline(always)]
                    // SAFETY: the operands fit each other, and each call keeps within `panels` and `lanes`.
                    || unsafe { self.blocks::<I, $vectors>(isa, $panels, $lane, $part) },
                )?
            };
        }
        if const { I::LANES == PANEL } && lanes > PANEL {
            blocks!(2, 0..1, 0, Some(lanes - PANEL));
            return Some(());
        }
        let mut done = 0;
        if const { I::LANES == PANEL } && lanes == PANEL && panels >= 4 {
            done = panels / 4 * 4;
            blocks!(4, 0..done, 0, None);
        }
        let pairs = if I::LANES == PANEL { panels / 2 * 2 } else { panels };
        if lanes >= PANEL && done < pairs {
            blocks!(2, done..pairs, 0, None);
            done = pairs;
        }
        let (done, lane) = if lanes > PANEL { (0, PANEL) } else { (done, 0) };
        if done < panels && lanes - lane >= I::LANES {
            blocks!(1, done..panels, lane, None);
        }
        if lanes % I::LANES > 0 {
            blocks!(1, 0..panels, lanes / I::LANES * I::LANES, Some(lanes % I::LANES));
        }
        Some(())
    }

    /// Computes `V` vectors, or only a `part` of the last, from `lane` on in each of the `panels`. Vectors that are whole
    /// panels take that many at once.
    ///
    /// # Safety
    /// The operands are as described, and have those panels, in whole tiles, with those lanes.
    #[inline(always)]
    unsafe fn blocks<I: Vectors, const V: usize>(
        &self,
        isa: I,
        panels: Range<usize>,
        lane: usize,
        part: Option<usize>,
    ) -> Option<()> {
        let (rows, [.., lanes], span) = (self.lhs.dims()[0], self.rhs.dims(), (V * I::LANES).div_ceil(PANEL));
        let (block_rows, lead) = match self.order {
            Order::RowsFirst => (TILE_ROWS, 0),
            Order::PanelsFirst => (BLOCK_TILES * TILE_ROWS, span),
        };
        let mut first = 0;
        while first < rows {
            let is_last = (rows - first).saturating_sub(TILE_ROWS) < block_rows;
            let end = if is_last { rows } else { first + block_rows };
            let mut panel = panels.start;
            while panel < panels.end {
                let rhs = step(self.rhs.as_ptr(), panel, self.rhs.strides()[0]).wrapping_add(lane);
                let (mut row, column) = (first, panel * lanes + lane);
                let mut ahead = step(rhs, lead, self.rhs.strides()[0]);
                panel += span;
                while row < end {
                    if !is_last {
                        self.prefetch(isa, [row + block_rows, column], span, panel == panels.end);
                    }
                    if let Some(epilogue) = &self.epilogue {
                        epilogue.prefetch(isa, [row, column], [TILE_ROWS, span]);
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
                if let Some(epilogue) = &self.epilogue {
                    let width = (V - 1) * I::LANES + part.unwrap_or(I::LANES);
                    let results = self.output.narrow(0, first, end - first)?.narrow(1, column, width)?;
                    epilogue
                        .of(|it| it.narrow(0, first, end - first)?.narrow(1, column, width))?
                        .apply(isa, results)?;
                }
            }
            first = end;
        }
        Some(())
    }

    /// Asks for a later tile's outputs, and for the start of its rows. The hardware follows on from there.
    #[inline(always)]
    fn prefetch(&self, isa: impl Vectors, [row, column]: [usize; 2], panels: usize, starts_rows: bool) {
        let ask = |grid: *mut f32, pitch, column| {
            (row..row + TILE_ROWS).for_each(|row| isa.prefetch(step(grid, row, pitch).wrapping_add(column)));
        };
        for panel in 0..panels {
            ask(self.output.as_ptr(), self.output.strides()[0], column + panel * PANEL + PANEL - 1);
        }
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
        let [rhs_panel, rhs_i, rhs_j, rhs_k, _] = self.rhs.strides();
        let gaps = if I::LANES == PANEL && part.is_none() {
            offsets::<V>(rhs_panel)
        } else {
            core::array::from_fn(|index| (index * size_of::<I::Vector>()).cast_signed())
        };
        let share = I::UNROLL * (V * I::LANES).max(PANEL) / BLOCK_TILES;
        let (start_pitch, pitch) = (self.start.strides()[0], self.output.strides()[0]);
        let (lhs, rows) = (step(self.lhs.as_ptr(), row, down), offsets::<R>(down));
        let turns = if R >= 4 && (V > 1 || part.is_none()) && lhs_k == 1 { inner / I::UNROLL } else { 0 };
        // SAFETY: every index is within its grid's dims, by the caller's promise and the loops' bounds.
        unsafe {
            let start = step(self.start.as_ptr(), row, start_pitch).add(column);
            let mut tile = Tile::<I, R, V>::load(isa, start, start_pitch, part);
            for i in 0..outer {
                for j in 0..middle {
                    let (mut lhs, mut rhs) =
                        (step(step(lhs, i, lhs_i), j, lhs_j), step(step(rhs, i, rhs_i), j, rhs_j));
                    for _ in 0..turns {
                        each!(line < share.div_ceil(LINE) => { isa.prefetch(ahead.wrapping_add(line * LINE)) });
                        advance(ahead, share as isize);
                        for k in 0..I::UNROLL {
                            tile.add_products(lhs.add(k), &rows, (rhs, &gaps));
                            advance(&mut rhs, rhs_k);
                        }
                        advance(&mut lhs, I::UNROLL as isize);
                    }
                    for _ in turns * I::UNROLL..inner {
                        tile.add_products(lhs, &rows, (rhs, &gaps));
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
