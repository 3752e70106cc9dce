//! Preprocesses a frame in strips of columns, a row at a time.
//!
//! Rows are summed first, as plain bytes in 16-bit lanes, whatever their format. That leaves one row to sum across,
//! with taps that every row of the strip shares. One load gathers a window of sums for each pixel, and the
//! weighing, the colours and the quantising are vectorised along the row.

use core::ops::Range;

use super::{LINE, Vectors};
use crate::op::camera::color::Channel;
use crate::op::camera::filter::{Taps, between, component};
use crate::op::camera::reference::rgb565;
use crate::op::{PreprocessCall, Samples, Unpack};
use crate::tensor::GridMut;
use crate::{Cast, DType, Element, Host, f16};

/// The most pixels in a strip.
const STRIP: usize = 320;
/// The most column sums under a strip. It is a power of two, and holds the widest box of any format.
const SUMS: usize = 1 << 12;

/// The most pairs of sums that one load gathers.
const MAX_WORDS: usize = 4;
/// Loops take a multiple of this many pixels, so that they have no scalar end.
const GROUP: usize = 32;

type Sums = [u16; SUMS + 2 * MAX_WORDS];
/// One row of a strip, for each of up to three components or channels.
type Rows<T> = [[T; STRIP]; 3];

struct Scratch {
    sums: Sums,
    windows: [u32; MAX_WORDS * STRIP],
}

#[inline(always)]
pub(crate) fn run(isa: impl Vectors, call: PreprocessCall<'_, Host>) -> Option<()> {
    match call.bound().output().dtype() {
        DType::I8 => paint::<i8>(isa, call),
        DType::U8 => paint::<u8>(isa, call),
        DType::F16 => paint::<f16>(isa, call),
        _ => paint::<f32>(isa, call),
    }
}

fn paint<T: Element>(isa: impl Vectors, call: PreprocessCall<'_, Host>) -> Option<()> {
    let (op, output) = (call.bound().op(), call.output::<T>()?);
    let [height, width, channels] = output.dims();
    let (rows, columns) = (op.axes[0].shown(height), op.axes[1].shown(width));

    let mut values: Rows<T> = op.channels.map(|channel| [channel.value(channel.fill); STRIP]);
    for y in 0..height {
        let bars = if rows.contains(&y) { [0..columns.start, columns.end..width] } else { [0..width, 0..0] };
        for strip in bars.into_iter().flat_map(|bar| strips(bar, STRIP)) {
            store(isa, &values, output.at(y)?.narrow(0, strip.start, strip.len())?)?;
        }
    }

    let mut pixels = Filter::new(call.input_slice(0)?, &op.samples[0], op.unpack);
    let mut chroma = Filter::new(call.input_slice(1)?, &op.samples[1], op.unpack);
    let has_chroma = op.unpack == Unpack::LumaAndChroma;
    let most = if has_chroma { pixels.most_pixels().min(chroma.most_pixels()) } else { pixels.most_pixels() };
    let (mut scratch, mut components) = (Scratch { sums: [0; _], windows: [0; _] }, [[0; STRIP]; 3]);
    for strip in strips(columns, most) {
        let first = op.axes[1].pixel(strip.start)?;
        pixels.aim(first..first + strip.len());
        chroma.aim(first..first + strip.len());
        for y in rows.clone() {
            let (row, (luma, rest)) = (op.axes[0].pixel(y)?, components.split_at_mut(1));
            match op.unpack {
                Unpack::Luma => pixels.run(isa, row, &mut scratch, luma),
                Unpack::LumaAndChroma => {
                    pixels.run(isa, row, &mut scratch, luma).and(chroma.run(isa, row, &mut scratch, rest))
                }
                Unpack::Triples | Unpack::Rgb565 { .. } => {
                    pixels.run(isa, row, &mut scratch, &mut components)
                }
            }?;
            for (channel, values) in op.channels.into_iter().zip(&mut values).take(channels) {
                color(isa, channel, &components, values, strip.len());
            }
            store(isa, &values, output.at(y)?.narrow(0, strip.start, strip.len())?)?;
        }
    }
    Some(())
}

#[inline(always)]
fn in_groups(len: usize) -> Range<usize> {
    0..len.div_ceil(GROUP).min(STRIP / GROUP) * GROUP
}

#[inline(never)]
fn color<T: Element>(
    isa: impl Vectors,
    channel: Channel,
    components: &Rows<u32>,
    values: &mut [T; STRIP],
    len: usize,
) {
    isa.enable(
        #[inline(always)]
        move || {
            let mut used = channel.weights.into_iter().zip(components).filter(|&(weight, _)| weight != 0);
            if let (Some((weight, only)), None) = (used.next(), used.next()) {
                let channel = Channel { weights: [weight, 0, 0], ..channel };
                in_groups(len).for_each(|x| values[x] = channel.value(channel.level([only[x] as i32, 0, 0])));
            } else {
                let [a, b, c] = components;
                for x in in_groups(len) {
                    values[x] = channel.value(channel.level([a[x] as i32, b[x] as i32, c[x] as i32]));
                }
            }
        },
    );
}

fn strips(columns: Range<usize>, most: usize) -> impl Iterator<Item = Range<usize>> {
    columns.clone().step_by(most.max(1)).map(move |start| start..columns.end.min(start + most))
}

/// Writes the first of `values` to `[pixels, channels]`.
fn store<T: Element>(isa: impl Vectors, values: &Rows<T>, output: GridMut<'_, T, 2>) -> Option<()> {
    let [len, channels] = output.dims();
    isa.enable(
        #[inline(always)]
        || {
            if let (3, Some(line)) = (channels, output.as_one_line()) {
                let mut pixels = [[0.cast_to::<T>(); 3]; STRIP];
                for x in in_groups(len) {
                    pixels[x] = [values[0][x], values[1][x], values[2][x]];
                }
                line.fill_from(pixels.as_flattened().iter().copied());
                return Some(());
            }
            for (channel, values) in values.iter().enumerate().take(channels) {
                let line = output.with_last(0)?.at(channel)?;
                match line.contiguous() {
                    Some(line) => line.fill_from(values.iter().copied()),
                    None => line.fill_from(values.iter().copied()),
                }
            }
            Some(())
        },
    )
}

/// Filters one grid of samples, under one strip.
struct Filter<'a> {
    plane: &'a [u8],
    samples: &'a Samples,
    unpack: Unpack,
    /// The samples under the strip.
    span: Range<usize>,
    /// The strip's pixels.
    len: usize,
    /// Where each pixel's first tap is among the sums.
    starts: [u16; STRIP],
    /// The rest of its taps, counted from that one.
    lasts: [u32; STRIP],
    heads: [u32; STRIP],
    tails: [u32; STRIP],
    /// The greatest of `lasts`.
    longest: u32,
}

impl<'a> Filter<'a> {
    fn new(plane: &'a [u8], samples: &'a Samples, unpack: Unpack) -> Self {
        let [lasts, heads, tails] = [[0; STRIP]; 3];
        Self {
            plane,
            samples,
            unpack,
            span: 0..0,
            len: 0,
            starts: [0; STRIP],
            lasts,
            heads,
            tails,
            longest: 0,
        }
    }

    /// The column sums of one sample: one for each byte, or one for each field of a word and a spare.
    fn step(&self) -> usize {
        if matches!(self.unpack, Unpack::Rgb565 { .. }) { 4 } else { self.samples.step }
    }

    fn most_pixels(&self) -> usize {
        self.samples.boxes[1].pixels_within(SUMS / self.step().max(1)).min(STRIP)
    }

    fn aim(&mut self, pixels: Range<usize>) {
        let boxes = &self.samples.boxes[1];
        let first = boxes.taps(pixels.start).first;
        (self.span, self.len) = (first as usize..boxes.taps(pixels.end - 1).last as usize + 1, pixels.len());
        self.longest = 0;
        for (x, taps) in (0..STRIP).zip(pixels.map(|pixel| boxes.taps(pixel))) {
            self.starts[x] = ((taps.first - first) as usize * self.step()) as u16;
            (self.lasts[x], self.heads[x], self.tails[x]) = (taps.last - taps.first, taps.head, taps.tail);
            self.longest = self.longest.max(self.lasts[x]);
        }
    }

    /// Fills `components`, which has a row for each, for this resized `row`.
    #[inline(never)]
    fn run(
        &self,
        isa: impl Vectors,
        row: usize,
        scratch: &mut Scratch,
        components: &mut [[u32; STRIP]],
    ) -> Option<()> {
        self.sum_rows(isa, row, &mut scratch.sums)?;
        match (components.len(), self.step()) {
            (1, 1) => self.sum_columns::<1, 1, 2>(isa, scratch, components),
            (1, _) => self.sum_columns::<1, 2, 2>(isa, scratch, components),
            (2, 2) => self.sum_columns::<2, 2, 2>(isa, scratch, components),
            (2, _) => self.sum_columns::<2, 4, 4>(isa, scratch, components),
            (_, 3) => self.sum_columns::<3, 3, 4>(isa, scratch, components),
            _ => self.sum_columns::<3, 4, 4>(isa, scratch, components),
        }
    }

    fn sum_rows(&self, isa: impl Vectors, pixel: usize, sums: &mut Sums) -> Option<()> {
        let &Samples { offset, pitch, step, boxes: [ref boxes, _] } = self.samples;
        let (sums, left) = (sums.get_mut(..self.span.len() * self.step())?, offset + self.span.start * step);
        let rows = |pixel| boxes.taps(pixel).rows(boxes).filter(|&(_, weight)| weight > 0);
        isa.enable(
            #[inline(always)]
            || {
                for (index, (row, weight)) in rows(pixel).enumerate() {
                    // The plane may end within the last sample, after the bytes that matter.
                    let bytes = self.plane.get(left + row * pitch..)?;
                    let plus = |sum: u16, byte: u8| if index == 0 { 0 } else { sum } + u16::from(byte) * weight as u16;
                    if let Unpack::Rgb565 { is_big_endian } = self.unpack {
                        for (sums, &word) in sums.as_chunks_mut::<4>().0.iter_mut().zip(bytes.as_chunks().0) {
                            let [red, green, blue] = rgb565(word, is_big_endian).map(u32::from);
                            let old: [u32; 2] = if index == 0 { [0; 2] } else { bytemuck::must_cast(*sums) };
                            *sums = bytemuck::must_cast([old[0] + (red | green << 16) * weight, old[1] + blue * weight]);
                        }
                    } else {
                        sums.iter_mut().zip(bytes).for_each(|(sum, &byte)| *sum = plus(*sum, byte));
                    }
                }
                // A strip's part of a row is too short for the processor to foresee the next.
                for (row, _) in rows(pixel + 1) {
                    for at in (0..self.span.len() * step).step_by(LINE * size_of::<f32>()) {
                        isa.prefetch(self.plane.as_ptr().wrapping_add(left + row * pitch + at).cast());
                    }
                }
                Some(())
            },
        )
    }

    /// Sums the columns of each pixel, for `N` components of samples that are `STEP` sums apart. A window is `WORDS`
    /// pairs of sums, and has at least two taps.
    #[inline(always)]
    fn sum_columns<const N: usize, const STEP: usize, const WORDS: usize>(
        &self,
        isa: impl Vectors,
        Scratch { sums, windows }: &mut Scratch,
        totals: &mut [[u32; STRIP]],
    ) -> Option<()> {
        let (totals, windows) =
            (totals.first_chunk_mut::<N>()?, windows.as_chunks_mut::<WORDS>().0.first_chunk_mut()?);
        isa.enable(
            #[inline(always)]
            move || {
                let (whole, pixels, taps_in_window) = (self.samples.boxes[1].whole, in_groups(self.len), 2 * WORDS / STEP);
                let sum = |window: &[u32; WORDS], tap: usize, component: usize| {
                    let place = tap * STEP + component * if N == 2 { STEP / 2 } else { 1 };
                    window[place / 2] >> (u16::BITS as usize * (place % 2)) & u32::from(u16::MAX)
                };
                if self.longest <= 1 {
                    self.gather(sums, 0, windows);
                    for x in pixels {
                        each!(i < N => {
                            let pair = [sum(&windows[x], 0, i), sum(&windows[x], 1, i)];
                            totals[i][x] = component(between(pair, self.tails[x])) as u32;
                        });
                    }
                    return;
                }
                for first_tap in (0..=self.longest).step_by(taps_in_window) {
                    self.gather(sums, first_tap as usize * STEP, windows);
                    for x in pixels.clone() {
                        let taps = Taps { first: 0, last: self.lasts[x], head: self.heads[x], tail: self.tails[x] };
                        each!(i < N => {
                            let mut total = if first_tap == 0 { 0 } else { totals[i][x] };
                            each!(tap < taps_in_window => {
                                total += sum(&windows[x], tap, i) * taps.weight(first_tap + tap as u32, whole);
                            });
                            totals[i][x] = total;
                        });
                    }
                }
                for totals in totals {
                    pixels.clone().for_each(|x| totals[x] = component(totals[x]) as u32);
                }
            },
        );
        Some(())
    }

    /// Loads the window that starts `skipped` sums after each pixel's first tap.
    #[inline(always)]
    fn gather<const WORDS: usize>(&self, sums: &Sums, skipped: usize, windows: &mut [[u32; WORDS]; STRIP]) {
        const UNROLL: usize = 8;
        let groups = windows.as_chunks_mut::<UNROLL>().0.iter_mut().zip(self.starts.as_chunks::<UNROLL>().0);
        for (windows, starts) in groups.take(self.len.div_ceil(UNROLL)) {
            each!(x < UNROLL => {
                // The remainder spares a branch, and changes only windows with no weight.
                let at = (usize::from(starts[x]) + skipped) % SUMS;
                bytemuck::must_cast_slice_mut(&mut windows[x]).copy_from_slice(&sums[at..at + 2 * WORDS]);
            });
        }
    }
}
