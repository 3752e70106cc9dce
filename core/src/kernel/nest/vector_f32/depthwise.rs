//! The micro-kernel of depthwise convolutions.

use super::Vectors;
use super::tile::{Tile, advance, offsets};
use crate::tensor::{Grid, GridMut, step};

/// The pixels that share each load of weights.
const PIXELS: usize = 4;

/// How wide the windows are.
#[derive(Clone, Copy)]
enum Columns {
    /// Three, and each window starts at the second of the one before, so that they share their loads.
    Sliding,
    Any(usize),
}

/// Windows that are clipped alike. Channels are adjacent in every operand.
pub(super) struct Depthwise<'a> {
    /// `[pixel, row, column, channel]`
    pub(super) cells: Grid<'a, f32, 4>,
    /// `[row, column, channel]`
    pub(super) taps: Grid<'a, f32, 3>,
    pub(super) biases: Grid<'a, f32, 1>,
    /// `[pixel, channel]`
    pub(super) output: GridMut<'a, f32, 2>,
    pub(super) limits: Option<[f32; 2]>,
}

impl Depthwise<'_> {
    /// `None` unless the operands are as described.
    pub(super) fn run(&self, isa: impl Vectors) -> Option<()> {
        let [pixels, rows, columns, channels] = self.cells.dims();
        let fits = self.taps.dims() == [rows, columns, channels]
            && self.biases.len() == channels
            && self.output.dims() == [pixels, channels];
        let adjacent = self.cells.has_adjacent_lines()
            && self.taps.has_adjacent_lines()
            && self.biases.has_adjacent_lines()
            && self.output.has_adjacent_lines();
        // SAFETY: the operands fit each other. Each arm is the last one, with more that is known.
        (fits && adjacent).then(|| unsafe {
            let [along, _, across, _] = self.cells.strides();
            match columns {
                3 if along == across => isa.enable(
                    #[inline(always)]
                    || self.pixels(isa, Columns::Sliding),
                ),
                3 => isa.enable(
                    #[inline(always)]
                    || self.pixels(isa, Columns::Any(3)),
                ),
                _ => isa.enable(
                    #[inline(always)]
                    || self.pixels(isa, Columns::Any(columns)),
                ),
            }
        })
    }

    /// # Safety
    /// The operands are as described, and the windows have that many columns.
    #[inline(always)]
    unsafe fn pixels<I: Vectors>(&self, isa: I, columns: Columns) {
        let pixels = self.cells.dims()[0];
        // SAFETY: the caller's promise, and no pixel is past the last.
        unsafe {
            for group in 0..pixels / PIXELS {
                self.channels::<I, PIXELS, 2>(isa, group * PIXELS, columns);
            }
            for pixel in pixels / PIXELS * PIXELS..pixels {
                self.channels::<I, 1, 4>(isa, pixel, columns);
            }
        }
    }

    /// # Safety
    /// As [`pixels`](Self::pixels), and there are `R` from `pixel` on.
    #[inline(always)]
    unsafe fn channels<I: Vectors, const R: usize, const V: usize>(
        &self,
        isa: I,
        pixel: usize,
        columns: Columns,
    ) {
        let (mut channel, channels) = (0, self.biases.len());
        // SAFETY: the caller's promise, and no tile is wider than the channels that are left.
        unsafe {
            while channels - channel >= V * I::LANES {
                self.tile::<I, R, V>(isa, [pixel, channel], columns, None);
                channel += V * I::LANES;
            }
            while channels - channel >= I::LANES {
                self.tile::<I, R, 1>(isa, [pixel, channel], columns, None);
                channel += I::LANES;
            }
            if channel < channels {
                self.tile::<I, R, 1>(isa, [pixel, channel], columns, Some(channels - channel));
            }
        }
    }

    /// # Safety
    /// As [`pixels`](Self::pixels), and the tile is inside the output.
    #[inline(always)]
    unsafe fn tile<I: Vectors, const R: usize, const V: usize>(
        &self,
        isa: I,
        [pixel, channel]: [usize; 2],
        columns: Columns,
        part: Option<usize>,
    ) {
        let ([along, down, across, _], [tap_down, tap_across, _]) =
            (self.cells.strides(), self.taps.strides());
        let pixels = offsets::<{ PIXELS + 2 }>(along);
        let mut cells = step(self.cells.as_ptr(), pixel, along).wrapping_add(channel);
        let (mut taps, pitch) = (self.taps.as_ptr().wrapping_add(channel), self.output.strides()[0]);
        // SAFETY: every index is within its grid's dims, by the caller's promise and the loops' bounds.
        unsafe {
            let mut tile = Tile::<I, R, V>::load(isa, self.biases.as_ptr().add(channel), 0, part);
            for _ in 0..self.taps.dims()[0] {
                for column in 0..if let Columns::Any(count) = columns { count } else { 3 } {
                    let weights = tile.load_row(step(taps, column, tap_across));
                    for pixel in 0..R {
                        let values = tile.load_row(match columns {
                            Columns::Sliding => cells.byte_offset(pixels[pixel + column]),
                            Columns::Any(_) => step(cells, column, across).byte_offset(pixels[pixel]),
                        });
                        for (index, acc) in tile.accs[pixel].iter_mut().enumerate() {
                            *acc = isa.multiply_add(*acc, values[index], weights[index]);
                        }
                    }
                }
                advance(&mut cells, down);
                advance(&mut taps, tap_down);
            }
            tile.store(step(self.output.as_ptr(), pixel, pitch).add(channel), pitch, self.limits);
        }
    }
}
