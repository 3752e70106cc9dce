//! Copies the input under a block into a tile in the workspace, with its padding.

use super::LANES;
use super::vectors::read;
use crate::kernel::nest::axis::extent;
use crate::op::Axis;
use crate::tensor::Grid;

/// One image, or one group's channels of it.
pub(super) struct Source<'a> {
    pub(super) axes: &'a [Axis; 2],
    /// `[row, column, channel]`.
    pub(super) image: Grid<'a, i8, 3>,
    /// How often each value is copied: a depthwise layer's multiplier.
    pub(super) copies: usize,
    pub(super) padding: i8,
}

impl Source<'_> {
    /// Copies what `size` output pixels from `origin` on read, in rows that are `pitch` values apart.
    #[inline(always)]
    pub(super) fn fill<T: Copy + From<i8>>(
        &self,
        origin: [usize; 2],
        size: [usize; 2],
        pitch: usize,
        tile: &mut [T],
    ) -> Option<()> {
        let ([rows, columns], channels) = (self.axes, self.image.dims()[2] * self.copies);
        let (left, width) = (origin[1] * columns.stride, extent(columns, size[1]));
        let before = columns.before.saturating_sub(left).min(width);
        let first = left.saturating_sub(columns.before).min(columns.len);
        let inside = (columns.len - first).min(width - before);
        for row in 0..extent(rows, size[0]) {
            let line = tile.get_mut(row * pitch..)?.get_mut(..width * channels)?;
            let Some(y) = (origin[0] * rows.stride + row).checked_sub(rows.before).filter(|&y| y < rows.len)
            else {
                line.fill(self.padding.into());
                continue;
            };
            let (margin, rest) = line.split_at_mut_checked(before * channels)?;
            margin.fill(self.padding.into());
            let (cells, margin) = rest.split_at_mut_checked(inside * channels)?;
            margin.fill(self.padding.into());
            self.copy_cells(self.image.at(y)?.narrow(0, first, inside)?, cells)?;
        }
        Some(())
    }

    #[inline(always)]
    fn copy_cells<T: Copy + From<i8>>(&self, cells: Grid<'_, i8, 2>, mut to: &mut [T]) -> Option<()> {
        if self.copies == 1
            && let Some(line) = cells.as_one_line()
        {
            return copy_line(line, to);
        }
        let [count, channels] = cells.dims();
        for cell in 0..count {
            let (line, mut to) = (cells.at(cell)?, to.split_off_mut(..channels * self.copies)?);
            if self.copies == 1 {
                copy_line(line, to)?;
            } else {
                for value in line.values() {
                    to.split_off_mut(..self.copies)?.fill(value.into());
                }
            }
        }
        Some(())
    }
}

#[inline(always)]
fn copy_line<T: Copy + From<i8>>(line: Grid<'_, i8, 1>, to: &mut [T]) -> Option<()> {
    let (Some(line), Some(last)) = (line.contiguous(), to.len().checked_sub(LANES)) else {
        to.iter_mut().zip(line.values()).for_each(|(to, value)| *to = value.into());
        return Some(());
    };
    let line = line.narrow(0, 0, to.len())?;
    for (index, chunk) in to.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
        copy_chunk(read(line, index * LANES)?, chunk);
    }
    copy_chunk(read(line, last)?, to.last_chunk_mut()?);
    Some(())
}

#[inline(always)]
fn copy_chunk<T: From<i8>>(values: [i8; LANES], to: &mut [T; LANES]) {
    each!(lane < LANES => { to[lane] = values[lane].into() });
}
