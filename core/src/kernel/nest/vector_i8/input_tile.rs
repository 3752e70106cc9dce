//! Copies the input under a block into a tile in the workspace, with its padding.

use bytemuck::Pod;

use super::LANES;
use super::vectors::read;
use crate::Element;
use crate::kernel::nest::axis::extent;
use crate::op::Axis;
use crate::tensor::Grid;

/// The values that the widest registers hold.
const LONG: usize = 4 * LANES;

/// One image, or one group's channels of it.
pub(super) struct Source<'a, X> {
    pub(super) axes: &'a [Axis; 2],
    /// `[row, column, channel]`.
    pub(super) image: Grid<'a, X, 3>,
    /// How often each value is copied: a depthwise layer's multiplier.
    pub(super) copies: usize,
    pub(super) padding: X,
}

impl<X: Element + Pod> Source<'_, X> {
    /// Copies what `size` output pixels from `origin` on read, in rows that are `pitch` values apart.
    #[inline(always)]
    pub(super) fn fill<T: Copy>(
        &self,
        origin: [usize; 2],
        size: [usize; 2],
        pitch: usize,
        tile: &mut [T],
        convert: impl Fn(X) -> T + Copy,
    ) -> Option<()> {
        let ([rows, columns], channels) = (self.axes, self.image.dims()[2] * self.copies);
        let (left, width) = (origin[1] * columns.stride, extent(columns, size[1]));
        let before = columns.before.saturating_sub(left).min(width);
        let first = left.saturating_sub(columns.before).min(columns.len);
        let inside = (columns.len - first).min(width - before);
        // A window of one row reads nothing between its strides.
        let (top, height, gap) =
            (origin[0] * rows.stride, extent(rows, size[0]), if rows.size == 1 { rows.stride } else { 1 });
        // Most small layers read one stretch of the image, and setting up the loop below would be much of their time.
        if (self.copies, inside) == (1, width)
            && (height == 1 || gap == 1 && pitch == width * channels)
            && let Some(cells) = top.checked_sub(rows.before).and_then(|y| self.image.narrow(0, y, height))
            && let Some(line) =
                cells.narrow(1, first, inside)?.merged(0).and_then(|it| it.at(0)?.as_one_line())
        {
            return copy_line(line, tile.get_mut(..line.len())?, convert);
        }
        let mut next = 0;
        while next < height {
            let row = next;
            next = row.saturating_add(gap);
            let line = tile.get_mut(row * pitch..)?.get_mut(..width * channels)?;
            let Some(y) = (top + row).checked_sub(rows.before).filter(|&y| y < rows.len) else {
                line.fill(convert(self.padding));
                continue;
            };
            let (margin, rest) = line.split_at_mut_checked(before * channels)?;
            let (cells, after) = rest.split_at_mut_checked(inside * channels)?;
            pad(margin, convert(self.padding));
            pad(after, convert(self.padding));
            self.copy_cells(self.image.at(y)?.narrow(0, first, inside)?, cells, convert)?;
        }
        Some(())
    }

    #[inline(always)]
    fn copy_cells<T: Copy>(
        &self,
        cells: Grid<'_, X, 2>,
        mut to: &mut [T],
        convert: impl Fn(X) -> T + Copy,
    ) -> Option<()> {
        if self.copies == 1
            && let Some(line) = cells.as_one_line()
        {
            return copy_line(line, to, convert);
        }
        let [count, channels] = cells.dims();
        for cell in 0..count {
            let (line, mut to) = (cells.at(cell)?, to.split_off_mut(..channels * self.copies)?);
            if self.copies == 1 {
                copy_line(line, to, convert)?;
            } else {
                for value in line.values() {
                    to.split_off_mut(..self.copies)?.fill(convert(value));
                }
            }
        }
        Some(())
    }
}

/// Most margins are empty or one cell wide, and not worth a call of `memset`.
#[inline(always)]
fn pad<T: Copy>(margin: &mut [T], padding: T) {
    match margin.len() {
        0 => {}
        LANES..=LONG => each!(chunk < LONG / LANES => {
            let first = (chunk * LANES).min(margin.len() - LANES);
            if let Some(chunk) = margin.get_mut(first..).and_then(<[T]>::first_chunk_mut) {
                *chunk = [padding; LANES];
            }
        }),
        _ => margin.fill(padding),
    }
}

#[inline(always)]
fn copy_line<X: Element + Pod, T>(
    line: Grid<'_, X, 1>,
    to: &mut [T],
    convert: impl Fn(X) -> T + Copy,
) -> Option<()> {
    match (line.contiguous(), to.len()) {
        (Some(line), LONG..) => copy_chunks::<X, T, LONG>(line, to, convert),
        (Some(line), LANES..) => copy_chunks::<X, T, LANES>(line, to, convert),
        _ => {
            to.iter_mut().zip(line.values()).for_each(|(to, value)| *to = convert(value));
            Some(())
        }
    }
}

/// The last chunk moves back to end with the line.
#[inline(always)]
fn copy_chunks<X: Element + Pod, T, const N: usize>(
    line: Grid<'_, X, 1>,
    to: &mut [T],
    convert: impl Fn(X) -> T + Copy,
) -> Option<()> {
    let (line, last) = (line.contiguous()?.narrow(0, 0, to.len())?, to.len().checked_sub(N)?);
    for (index, chunk) in to.as_chunks_mut::<N>().0.iter_mut().enumerate() {
        // SAFETY: the line has as many adjacent values as `to` has, and any bytes make an `X`.
        copy_chunk(unsafe { line.as_ptr().cast::<[X; N]>().add(index).read() }, chunk, convert);
    }
    copy_chunk::<X, T, N>(read(line, last)?, to.last_chunk_mut()?, convert);
    Some(())
}

#[inline(always)]
fn copy_chunk<X: Copy, T, const N: usize>(values: [X; N], to: &mut [T; N], convert: impl Fn(X) -> T) {
    each!(lane < N => { to[lane] = convert(values[lane]) });
}
