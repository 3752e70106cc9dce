//! Multiplies a block's input tile by every panel, some pixels at a time. Bounds are checked once for a
//! block, and not in the loops.

use core::marker::PhantomData;

use super::LANES;
use super::blocks::MAX_PIXELS;
use super::format::{Format, Header, TABLE_WORDS};
use super::products::{Panels, Products};
use super::vectors::{Table, Vectors};
use crate::tensor::{GridMut, step};

/// The pixels that a micro-kernel computes at once.
pub(super) const TILE: usize = 4;

/// The padded input tile of a rectangle of output pixels.
pub(super) struct Block<'a, T> {
    pub(super) values: &'a [T],
    /// Where each run starts, from a window's first value.
    pub(super) runs: &'a [u32],
    /// The values from one window to the next, down and across.
    pub(super) strides: [usize; 2],
    /// `[row, column, filter]`, where a filter of int16 takes two places.
    pub(super) output: GridMut<'a, i8, 3>,
}

#[derive(Clone, Copy)]
pub(super) struct Pixel<T> {
    pub(super) window: *const T,
    pub(super) output: *mut i8,
    /// What the filter's zero point adds to each of the pixel's accumulators.
    pub(super) excess: i32,
}

/// The pixels of an earlier block of the layer. Most blocks have one shape, and differ only in where their output is.
pub(super) struct Pixels<T> {
    list: heapless::Vec<Pixel<T>, MAX_PIXELS>,
    /// What the list is for, and where that block's output was.
    listed: Option<(Shape<T>, *mut i8)>,
}

/// A block's tile and its strides there, and its output's dims and strides.
type Shape<T> = (*const [T], [usize; 2], [usize; 3], [isize; 3]);

impl<T> Pixels<T> {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self { list: heapless::Vec::new(), listed: None }
    }

    /// As [`list_pixels`], but gives the distance from each pixel's listed output to its own.
    #[inline(always)]
    fn list(&mut self, block: &Block<'_, T>, reach: usize, filters: usize) -> Option<isize> {
        let output = block.output;
        let shape: Shape<T> = (block.values, block.strides, output.dims(), output.strides());
        if let Some((_, start)) = self.listed.filter(|&(listed, _)| listed == shape) {
            check_block(block, reach, filters)?;
            return Some(output.as_ptr().addr().wrapping_sub(start.addr()).cast_signed());
        }
        self.listed = None;
        self.list.clear();
        list_pixels(block, reach, filters, &mut self.list)?;
        self.listed = Some((shape, output.as_ptr()));
        Some(0)
    }
}

/// Writes all of a block's output, from one group's `panels`.
#[inline(always)]
pub(super) fn multiply<V: Vectors, K: Products<V>>(
    vectors: V,
    block: &Block<'_, K::Value>,
    pixels: &mut Pixels<K::Value>,
    (format, header): (&Format, &Header),
    panels: &[i32],
    is_relu: bool,
) -> Option<()> {
    let shift = pixels.list(block, K::reach(format), format.group_filters)?;
    let pixels = &mut pixels.list;
    if K::IS_DENSE && header.filter_zero_point != 0 {
        vectors.enable(
            #[inline(always)]
            || find_excesses(block, format.run_len, header.filter_zero_point, pixels),
        )?;
    }
    // Lone pixels wait for their own accumulators, so two take longer than a tile that repeats one.
    if V::HAS_WIDE_TILES && K::IS_DENSE && pixels.len() > TILE {
        while pixels.len() % TILE > 1 {
            pixels.push(*pixels.last()?).ok()?;
        }
    }
    let mut passes =
        Passes::<V, K> { vectors, pixels, shift, runs: block.runs, format, header, panels, first: 0 };
    if is_relu { passes.run::<true>() } else { passes.run::<false>() }
}

/// Fails unless `reach` values follow every run of every window, and every pixel has `filters` adjacent
/// outputs.
#[inline(always)]
fn check_block<T>(block: &Block<'_, T>, reach: usize, filters: usize) -> Option<()> {
    let (output, [down, across]) = (block.output.narrow(2, 0, filters)?, block.strides);
    let [rows, columns, _] = output.dims();
    let last_window =
        rows.checked_sub(1)?.checked_mul(down)?.checked_add(columns.checked_sub(1)?.checked_mul(across)?)?;
    let end = last_window.checked_add(*block.runs.iter().max()? as usize + reach)?;
    (end <= block.values.len() && output.has_adjacent_lines()).then_some(())
}

/// Lists the pixels of a block that passes [`check_block`].
#[inline(always)]
pub(super) fn list_pixels<T>(
    block: &Block<'_, T>,
    reach: usize,
    filters: usize,
    pixels: &mut heapless::Vec<Pixel<T>, MAX_PIXELS>,
) -> Option<()> {
    check_block(block, reach, filters).filter(|()| pixels.is_empty())?;
    let (output, [down, across]) = (block.output, block.strides);
    let ([rows, columns, _], [output_down, output_across, _]) = (output.dims(), output.strides());
    let mut slots = pixels.spare_capacity_mut();
    for row in 0..rows {
        let (mut window, mut output) =
            (block.values.as_ptr().wrapping_add(row * down), step(output.as_ptr(), row, output_down));
        for slot in slots.split_off_mut(..columns)? {
            slot.write(Pixel { window, output, excess: 0 });
            (window, output) = (window.wrapping_add(across), output.wrapping_offset(output_across));
        }
    }
    // SAFETY: the loops wrote so many.
    unsafe { pixels.set_len(rows * columns) };
    Some(())
}

#[inline(always)]
pub(super) fn find_excesses<T: Copy + Into<i32>>(
    block: &Block<'_, T>,
    run_len: usize,
    zero_point: i8,
    pixels: &mut [Pixel<T>],
) -> Option<()> {
    for pixel in pixels {
        let window =
            block.values.get((pixel.window.addr() - block.values.as_ptr().addr()) / size_of::<T>()..)?;
        let mut total = 0_i32;
        for &run in block.runs {
            for &value in window.get(run as usize..)?.get(..run_len)? {
                total = total.wrapping_add(value.into());
            }
        }
        pixel.excess = total.wrapping_mul(zero_point.into());
    }
    Some(())
}

/// The panels that have yet to pass over a block's pixels, which are as [`list_pixels`] leaves them.
struct Passes<'a, V: Vectors, K: Products<V>> {
    vectors: V,
    pixels: &'a [Pixel<K::Value>],
    /// From each pixel's listed output to its own.
    shift: isize,
    runs: &'a [u32],
    format: &'a Format,
    header: &'a Header,
    panels: &'a [i32],
    /// Their lowest filter.
    first: usize,
}

impl<'a, V: Vectors, K: Products<V>> Passes<'a, V, K> {
    #[inline(always)]
    fn run<const RELU: bool>(&mut self) -> Option<()> {
        if const { K::IS_DENSE && V::NEEDS_FOUR_SUMS } && self.pixels.len() < TILE {
            self.in_groups::<4, RELU>()?;
        }
        if const { K::IS_DENSE && V::HAS_WIDE_TILES } {
            self.in_groups::<2, RELU>()?;
        }
        self.in_groups::<1, RELU>()
    }

    /// Takes `N` panels at a time, for as long as there are so many.
    #[inline(always)]
    fn in_groups<const N: usize, const RELU: bool>(&mut self) -> Option<()> {
        let (vectors, format, pixels) = (self.vectors, self.format, self.pixels);
        let groups = format.group_filters.saturating_sub(self.first).div_ceil(LANES) / N;
        if groups == 0 {
            return Some(());
        }
        vectors.enable(
            #[inline(always)]
            || {
                let range = vectors.range(self.header.range);
                for _ in 0..groups {
                    let pass = self.next::<N, RELU>(range)?;
                    let mut pixels = pixels;
                    // SAFETY: `list_pixels` checked the reach, and that each pixel has `group_filters` outputs.
                    unsafe {
                        if const { V::HAS_WIDE_TILES && N <= 2 } {
                            pixels = pass.run::<{ 2 * TILE }>(pixels)?;
                        }
                        if const { N <= 2 } {
                            pixels = pass.run::<TILE>(pixels)?;
                        }
                        pass.run::<1>(pixels)?;
                    }
                }
                Some(())
            },
        )
    }

    #[inline(always)]
    fn next<const N: usize, const RELU: bool>(
        &mut self,
        range: V::OutputRange,
    ) -> Option<Pass<'a, V, K, N, RELU>> {
        let (vectors, format) = (self.vectors, self.format);
        let blank: &Table = &[[0; LANES]; 4];
        let mut pass = Pass {
            vectors,
            panels: Panels {
                weights: [&[]; N],
                runs: self.runs,
                padded_len: format.padded_len,
                first: self.first,
            },
            shift: self.shift.wrapping_add_unsigned(self.first),
            starts: [&blank[0]; N],
            factors: [vectors.factors::<RELU>(blank); N],
            range,
            filters: format.group_filters - self.first,
            has_excess: K::IS_DENSE && self.header.filter_zero_point != 0,
            products: PhantomData,
        };
        each!(panel < N => {
            let (table, weights) = self.panels.split_off(..format.panel_words())?.split_first_chunk::<TABLE_WORDS>()?;
            let table: &Table = bytemuck::must_cast_ref(table);
            (pass.starts[panel], pass.factors[panel]) = (&table[0], vectors.factors::<RELU>(table));
            pass.panels.weights[panel] = weights;
        });
        self.first += N * LANES;
        Some(pass)
    }
}

/// The pass of `N` panels over the pixels.
struct Pass<'a, V: Vectors, K, const N: usize, const RELU: bool> {
    vectors: V,
    panels: Panels<'a, N>,
    /// From each pixel's listed output to its own for the panels' first filter.
    shift: isize,
    starts: [&'a [i32; LANES]; N],
    factors: [V::Factors; N],
    range: V::OutputRange,
    /// Those from the panels' first on. Only the last panel may have fewer than [`LANES`].
    filters: usize,
    has_excess: bool,
    products: PhantomData<K>,
}

impl<V: Vectors, K: Products<V>, const N: usize, const RELU: bool> Pass<'_, V, K, N, RELU> {
    /// Computes tiles of `P` pixels, and gives the pixels that are left.
    ///
    /// # Safety
    /// The pixels must be as [`list_pixels`] leaves them, for the format that the panels are of.
    #[inline(always)]
    unsafe fn run<'p, const P: usize>(&self, pixels: &'p [Pixel<K::Value>]) -> Option<&'p [Pixel<K::Value>]> {
        let (vectors, (tiles, rest)) = (self.vectors, pixels.as_chunks::<P>());
        for tile in tiles {
            let (mut accs, mut windows) = ([[vectors.load(self.starts[0]); P]; N], [core::ptr::null(); P]);
            each!(panel < N => { accs[panel] = [vectors.load(self.starts[panel]); P] });
            each!(pixel < P => { windows[pixel] = tile[pixel].window });
            if self.has_excess {
                each!(index < P * N => {
                    let acc = &mut accs[index / P][index % P];
                    *acc = vectors.subtract(*acc, vectors.load(&[tile[index % P].excess; LANES]));
                });
            }
            // SAFETY: the caller vouches for the windows and the outputs.
            unsafe {
                K::add(vectors, &mut accs, windows, &self.panels)?;
                // Unrolled by hand: a loop this long might stay one, and index the accumulators in memory.
                (P * N <= 16).then_some(())?;
                self.requantize::<P, 0>(&accs, tile);
                self.requantize::<P, 4>(&accs, tile);
                self.requantize::<P, 8>(&accs, tile);
                self.requantize::<P, 12>(&accs, tile);
            }
        }
        Some(rest)
    }

    /// Writes up to four of a tile's sets of accumulators. They are numbered by pixel, and then by panel.
    ///
    /// # Safety
    /// As [`run`](Self::run).
    #[inline(always)]
    unsafe fn requantize<const P: usize, const FIRST: usize>(
        &self,
        accs: &[[V::Accumulators; P]; N],
        tile: &[Pixel<K::Value>; P],
    ) {
        if const { FIRST >= P * N } {
            return;
        }
        let (vectors, count) = (self.vectors, const { if P * N < 4 { P * N } else { 4 } });
        let (mut steps, mut values) = ([accs[0][0]; 4], [[0; LANES]; 4]);
        each!(index < count => {
            let (pixel, panel) = ((FIRST + index) / N % P, (FIRST + index) % N);
            steps[index] = vectors.scale::<RELU>(accs[panel][pixel], &self.factors[panel]);
        });
        if count == 4 {
            values = vectors.narrow_four(steps, self.range);
        } else {
            each!(index < count => { values[index] = vectors.narrow(steps[index], self.range) });
        }
        each!(index < count => {
            let (pixel, panel) = ((FIRST + index) / N % P, (FIRST + index) % N);
            let room = if panel + 1 < N { LANES } else { self.filters - panel * LANES };
            // SAFETY: the pixel has `filters` outputs from the panels' first on.
            unsafe { vectors.store(values[index], tile[pixel].output.wrapping_offset(self.shift).add(panel * LANES), room) };
        });
    }
}
