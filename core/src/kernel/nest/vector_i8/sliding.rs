//! A 3x3 depthwise layer, read where it lies. A window slides along a row, and keeps the columns that it shares
//! with the one before: with stride 1, an output takes one new column and three multiplications.
//!
//! A window of one row is folded into three, each of which starts three columns after the one above.

use core::hint::select_unpredictable;

use super::LANES;
use super::family::can_slide;
use super::format::{Header, TABLE_WORDS};
use super::vectors::{Stacking, Table};
use crate::kernel::nest::opaque::opaque;
use crate::op::{Axis, ConvGeometry};
use crate::tensor::{Grid, GridMut, step};

/// A table, and the weights of each column.
type Panel = [[i32; LANES]; TABLE_WORDS / LANES + 3];

/// `None` unless the layer and its operands suit.
#[inline(always)]
pub(super) fn run<V: Stacking>(
    vectors: V,
    conv: &ConvGeometry,
    (input, output): (Grid<'_, i8, 4>, GridMut<'_, i8, 4>),
    (header, panels): (&Header, &[i32]),
    is_relu: bool,
) -> Option<()> {
    let ([rows, columns], [images, height, _, channels]) = (&conv.axes, output.dims());
    if output.dims().contains(&0) {
        return Some(());
    }
    let fits = input.dims()[2..] == [columns.len, channels];
    (can_slide(conv) && fits && input.has_adjacent_lines() && output.has_adjacent_lines()).then_some(())?;
    let panels = panels.as_chunks().0.as_chunks().0.get(..channels.div_ceil(LANES))?;
    let (padding, skew) = ([header.input_zero_point; LANES], if rows.size == 1 { 3 } else { 0 });
    for image in 0..images {
        for y in 0..height {
            let mut sources = [None; 3];
            for (tap, source) in sources.iter_mut().enumerate() {
                if let Some(y) = rows.coordinate(y, tap.min(rows.size - 1)) {
                    *source = Some(input.at(image)?.at(y)?);
                }
            }
            let output = output.at(image)?.at(y)?;
            let row = Row { vectors, columns, sources, skew, padding: &padding, range: header.range, output };
            // SAFETY: the row is as described.
            unsafe {
                match (columns.stride, is_relu) {
                    (1, true) => row.run::<1, true>(panels),
                    (1, false) => row.run::<1, false>(panels),
                    (_, true) => row.run::<2, true>(panels),
                    (_, false) => row.run::<2, false>(panels),
                }
            }
        }
    }
    Some(())
}

/// One row of the output. It and its sources are `[column, channel]`, with the same number of adjacent channels.
struct Row<'a, V> {
    vectors: V,
    columns: &'a Axis,
    /// Each has the axis's `len` columns. `None` is a row of padding.
    sources: [Option<Grid<'a, i8, 2>>; 3],
    /// The columns by which each source is read ahead of the one before.
    skew: usize,
    padding: &'a [i8; LANES],
    range: [i8; 3],
    output: GridMut<'a, i8, 2>,
}

impl<V: Stacking> Row<'_, V> {
    /// # Safety
    /// The row is as described.
    #[inline(always)]
    unsafe fn run<const STRIDE: usize, const RELU: bool>(&self, panels: &[Panel]) {
        let channels = self.output.dims()[1];
        self.vectors.enable(
            #[inline(always)]
            // SAFETY: the caller's promise, and no panel goes past the channels.
            || unsafe {
                let range = self.vectors.range(self.range);
                for (index, panel) in panels.iter().enumerate() {
                    match channels.saturating_sub(index * LANES) {
                        room @ ..LANES => self.slide::<STRIDE, RELU>(panel, range, index * LANES, room),
                        _ => self.slide::<STRIDE, RELU>(panel, range, index * LANES, LANES),
                    }
                }
            },
        );
    }

    /// # Safety
    /// The row is as described, and has `room` channels from `first` on, which are at most [`LANES`].
    #[inline(always)]
    unsafe fn slide<const STRIDE: usize, const RELU: bool>(
        &self,
        panel: &Panel,
        range: V::OutputRange,
        first: usize,
        room: usize,
    ) {
        let (vectors, [table @ .., left, middle, right]) = (self.vectors, panel);
        let (table, [left, middle, right]): (&Table, _) = (table, [*left, *middle, *right]);
        let (start, factors) = (vectors.load(&table[0]), vectors.factors::<RELU>(table));
        let mut reader = Reader::new(self, first, room);
        let ([pixels, _], [pitch, _]) = (self.output.dims(), self.output.strides());
        let mut to = self.output.as_ptr().wrapping_add(first);
        // SAFETY: the reader's channels are the row's, and so are those of each of the pixels.
        unsafe {
            let mut held = [reader.next(); 2];
            if STRIDE == 1 {
                held[1] = reader.next();
            }
            macro_rules! next_pixel {
                () => {{
                    let window = [held[0], if STRIDE == 1 { held[1] } else { reader.next() }, reader.next()];
                    held = [window[STRIDE], window[2]];
                    let accs =
                        vectors.add_column(vectors.add_column(start, window[0], &left), window[1], &middle);
                    vectors.scale::<RELU>(vectors.add_column(accs, window[2], &right), &factors)
                }};
            }
            for _ in 0..pixels / 4 {
                let values =
                    vectors.narrow_four([next_pixel!(), next_pixel!(), next_pixel!(), next_pixel!()], range);
                each!(pixel < 4 => { vectors.store(values[pixel], step(to, pixel, pitch), room) });
                to = step(to, 4, pitch);
            }
            for pixel in 0..pixels % 4 {
                vectors.store(vectors.narrow(next_pixel!(), range), step(to, pixel, pitch), room);
            }
        }
    }
}

/// Gives the columns of one panel of a row in turn, with the padding on both sides.
struct Reader<'a, V: Stacking> {
    row: &'a Row<'a, V>,
    /// The next column of the image. It wraps around to zero from the padding before.
    column: usize,
    /// Below this column, every source is read inside the image.
    inside: usize,
    /// Where that column is in each row, and how far on the one after.
    cursors: [(*mut i8, isize); 3],
    room: usize,
    padding: V::Column,
}

impl<'a, V: Stacking> Reader<'a, V> {
    #[inline(always)]
    fn new(row: &'a Row<'a, V>, first: usize, room: usize) -> Self {
        let (vectors, column) = (row.vectors, row.columns.before.wrapping_neg());
        let mut cursors = [(row.padding.as_ptr().cast_mut(), 0); 3];
        each!(tap < 3 => {
            if let Some(source) = row.sources[tap] {
                let (pitch, column) = (source.strides()[0], column.wrapping_add(tap * row.skew));
                cursors[tap] = (step(source.as_ptr().wrapping_add(first), column, pitch), pitch);
            }
        });
        Self {
            row,
            column,
            inside: row.columns.len.saturating_sub(2 * row.skew),
            cursors,
            room,
            padding: vectors.stack([*row.padding; 3]),
        }
    }

    /// # Safety
    /// As [`Row::slide`], for the arguments of `new`.
    #[inline(always)]
    unsafe fn next(&mut self) -> V::Column {
        let (vectors, mut values, mut column) = (self.row.vectors, [[0; LANES]; 3], self.padding);
        if self.column < self.inside {
            // SAFETY: the column is inside the image, and a row of padding has all the lanes.
            each!(tap < 3 => { values[tap] = unsafe { vectors.load_values(self.cursors[tap].0, self.room) } });
            column = vectors.stack(values);
        } else if self.row.skew > 0 {
            each!(tap < 3 => {
                let is_inside = self.column.wrapping_add(tap * self.row.skew) < self.row.columns.len;
                let from = select_unpredictable(is_inside, self.cursors[tap].0.cast_const(), self.row.padding.as_ptr());
                // SAFETY: likewise.
                values[tap] = unsafe { vectors.load_values(from, self.room) };
            });
            column = vectors.stack(values);
        }
        self.column = opaque(self.column.wrapping_add(1));
        each!(tap < 3 => { self.cursors[tap].0 = self.cursors[tap].0.wrapping_offset(self.cursors[tap].1).map_addr(opaque) });
        column
    }
}
