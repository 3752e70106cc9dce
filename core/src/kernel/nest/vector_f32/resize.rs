//! Bilinear resizing, a strip of columns at a time. The corners of a row's pixels are gathered into lines, so that the
//! compiler vectorises `Reference`'s own formula whatever the channels. Rows that share corners gather them once.

use super::{COLUMNS, Vectors};
use crate::call::Operands;
use crate::op::resize::Resampler;
use crate::op::{ResizeCall, Sampling};
use crate::tensor::{Grid, GridMut};
use crate::{Element, Host};

/// The most elements in a row of a strip.
const STRIP: usize = 512;

pub(crate) struct Strips<I>(pub(crate) I);

impl<I: Vectors> Resampler for Strips<I> {
    #[inline(never)]
    fn resize<T: Element, Share: Copy + Default>(
        self,
        call: ResizeCall<'_, Host>,
        locate: impl Fn(&Sampling, usize) -> ([usize; 2], Share),
        blend: impl Fn([T; 4], [Share; 2]) -> T,
    ) -> Option<()> {
        let Operands { op: resize, inputs: [input], output, .. } = call.open::<T, T>()?;
        let [images, height, width, channels] = output.dims();
        let (mut sides, mut shares) = ([[0; 2]; STRIP], [Share::default(); STRIP]);
        // The left and the right corners in an even row of the input, and in an odd one.
        let mut corners = [[[T::ZERO; STRIP]; 2]; 2];
        let mut strip = |input: Grid<'_, T, 4>, output: GridMut<'_, T, 4>, left: usize| {
            let [.., pixels, channels] = output.dims();
            let sides = sides.get_mut(..pixels)?;
            for (x, (sides, shares)) in (left..).zip(sides.iter_mut().zip(shares.chunks_mut(channels.max(1))))
            {
                let (columns, share) = locate(&resize.axes[1], x);
                *sides = columns;
                shares.fill(share);
            }
            for image in 0..images {
                let (input, output, mut held) = (input.at(image)?, output.at(image)?, [None; 2]);
                for y in 0..height {
                    // They are the same row, or neighbours.
                    let (rows, down) = locate(&resize.axes[0], y);
                    self.0.enable(
                        #[inline(always)]
                        || {
                            for row in rows {
                                if held[row % 2].replace(row) != Some(row) {
                                    gather(input.at(row)?, sides, &mut corners[row % 2])?;
                                }
                            }
                            let ([a, c], [b, d]) = (&corners[rows[0] % 2], &corners[rows[1] % 2]);
                            blend_row([a, b, c, d], &shares, output.at(y)?, |it, across| {
                                blend(it, [down, across])
                            })
                        },
                    )?;
                }
            }
            Some(())
        };
        for first in (0..channels).step_by(STRIP) {
            let depth = STRIP.min(channels - first);
            let (input, output) = (input.narrow(3, first, depth)?, output.narrow(3, first, depth)?);
            let pixels = STRIP.checked_div(depth)?.max(1);
            for left in (0..width).step_by(pixels) {
                strip(input, output.narrow(2, left, pixels.min(width - left))?, left)?;
            }
        }
        Some(())
    }
}

/// Copies the pixels on both `sides` out of a row, which is `[column, channel]`.
#[inline(always)]
fn gather<T: Element>(
    row: Grid<'_, T, 2>,
    sides: &[[usize; 2]],
    [lefts, rights]: &mut [[T; STRIP]; 2],
) -> Option<()> {
    let channels = row.dims()[1];
    if channels >= COLUMNS && row.has_adjacent_lines() {
        for (side, corners) in [lefts, rights].into_iter().enumerate() {
            for (columns, corner) in sides.iter().zip(corners.chunks_mut(channels)) {
                let values = row.at(columns[side % 2])?.contiguous()?.values();
                corner.iter_mut().zip(values).for_each(|(to, value)| *to = value);
            }
        }
        return Some(());
    }
    for channel in 0..channels {
        let line = row.swapped(0, 1).at(channel)?;
        for (pixel, &[left, right]) in sides.iter().enumerate() {
            let at = (pixel * channels + channel) % STRIP;
            (lefts[at], rights[at]) = (line.get([left])?, line.get([right])?);
        }
    }
    Some(())
}

/// `results` is `[pixel, channel]`, and the lines have its elements in that order.
#[inline(always)]
fn blend_row<T: Element, Share: Copy>(
    [a, b, c, d]: [&[T; STRIP]; 4],
    shares: &[Share; STRIP],
    results: GridMut<'_, T, 2>,
    blend: impl Fn([T; 4], Share) -> T,
) -> Option<()> {
    let results = results.as_one_line().map_or(results, Grid::lifted);
    let [lines, len] = results.dims();
    for index in 0..lines {
        let (line, span) = (results.at(index)?, || index * len..(index + 1) * len);
        let (lefts, rights) =
            (a.get(span())?.iter().zip(b.get(span())?), c.get(span())?.iter().zip(d.get(span())?));
        let values = lefts.zip(rights).zip(shares.get(span())?);
        let values = values.map(|(((&a, &b), (&c, &d)), &share)| blend([a, b, c, d], share));
        match line.contiguous() {
            Some(line) => line.fill_from(values),
            None => line.fill_from(values),
        }
    }
    Some(())
}
