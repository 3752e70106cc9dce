//! Multiplies a block's input tile by every panel, [`TILE`] pixels at a time. Bounds are checked once for a
//! block, and not in the loops. Those count with `each!`, since an adaptor that is not inlined puts
//! the accumulators in memory.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::LANES;
use super::blocks::MAX_PIXELS;
use super::format::{Format, Header, TABLE_WORDS};
use super::vectors::{Table, Vectors};
use crate::tensor::GridMut;

/// The pixels that a micro-kernel computes at once.
pub(super) const TILE: usize = 4;

/// The padded input tile of a rectangle of output pixels.
pub(super) struct Block<'a, T> {
    pub(super) values: &'a [T],
    /// Where each run starts, from a window's first value.
    pub(super) runs: &'a [u32],
    /// The values from one window to the next, down and across.
    pub(super) strides: [usize; 2],
    /// `[row, column, filter]`.
    pub(super) output: GridMut<'a, i8, 3>,
}

struct Pixel<T> {
    window: *const T,
    output: *mut i8,
    /// What the filter's zero point adds to each of the pixel's accumulators.
    excess: i32,
}

/// The accumulators of a dense or a depthwise layer.
pub(super) trait Products<V: Vectors> {
    /// The type of the input tile.
    type Value: Pod + From<i8> + Into<i32>;

    /// Whether the weights still have their zero point.
    const KEEPS_ZERO_POINT: bool;

    /// How many values [`add`](Self::add) may read from the start of a run.
    fn reach(format: &Format) -> usize;

    /// Adds each window's products with a panel.
    ///
    /// # Safety
    /// From each window, [`reach`](Self::reach) values must be readable at each of `runs`. The panel must
    /// be one of that format's.
    unsafe fn add<const P: usize>(
        vectors: V,
        accs: &mut [V::Accumulators; P],
        windows: [*const Self::Value; P],
        panel: &Panel<'_>,
    ) -> Option<()>;
}

/// One panel's weights, with what says which values they meet.
pub(super) struct Panel<'a> {
    weights: &'a [i32],
    runs: &'a [u32],
    padded_len: usize,
    /// Its lowest filter: a multiple of [`LANES`] below the format's `group_filters`.
    first: usize,
}

pub(super) struct Dense;

impl<V: Vectors> Products<V> for Dense {
    type Value = V::Value;

    const KEEPS_ZERO_POINT: bool = true;

    fn reach(format: &Format) -> usize {
        format.padded_len
    }

    #[inline(always)]
    unsafe fn add<const P: usize>(
        vectors: V,
        accs: &mut [V::Accumulators; P],
        windows: [*const V::Value; P],
        panel: &Panel<'_>,
    ) -> Option<()> {
        let steps = panel.padded_len / (size_of::<V::Step>() / size_of::<V::Value>());
        let mut weights: &[V::Weights] = bytemuck::try_cast_slice(panel.weights).ok()?;
        for &run in panel.runs {
            let weights = weights.split_off(..steps)?;
            each!(step < steps => {
                let mut values = [V::Step::zeroed(); P];
                each!(pixel < P => {
                    // SAFETY: the steps of a run cover no more than `padded_len` values, which is the reach.
                    values[pixel] =
                        unsafe { windows[pixel].add(run as usize).cast::<V::Step>().add(step).read_unaligned() };
                });
                vectors.dense(accs, values, &weights[step]);
            });
        }
        Some(())
    }
}

pub(super) struct Depthwise;

impl<V: Vectors> Products<V> for Depthwise {
    type Value = i16;

    const KEEPS_ZERO_POINT: bool = false;

    fn reach(format: &Format) -> usize {
        format.group_filters.next_multiple_of(LANES)
    }

    #[inline(always)]
    unsafe fn add<const P: usize>(
        vectors: V,
        accs: &mut [V::Accumulators; P],
        windows: [*const i16; P],
        panel: &Panel<'_>,
    ) -> Option<()> {
        let weights = bytemuck::must_cast_slice::<_, i16>(panel.weights).as_chunks().0;
        for (pair, weights) in panel.runs.as_chunks::<2>().0.iter().zip(weights) {
            each!(pixel < P => {
                // SAFETY: the panel's lanes end within the reach.
                let taps = unsafe {
                    let lanes = windows[pixel].add(panel.first);
                    [*lanes.add(pair[0] as usize).cast(), *lanes.add(pair[1] as usize).cast()]
                };
                accs[pixel] = vectors.depthwise(accs[pixel], taps, weights);
            });
        }
        Some(())
    }
}

/// Writes all of a block's output, from one group's `panels`.
#[inline(always)]
pub(super) fn multiply<V: Vectors, K: Products<V>, const RELU: bool>(
    vectors: V,
    block: &Block<'_, K::Value>,
    (format, header): (&Format, &Header),
    mut panels: &[i32],
) -> Option<()> {
    let mut pixels = heapless::Vec::<_, MAX_PIXELS>::new();
    list_pixels(block, K::reach(format), format.group_filters, &mut pixels)?;
    if K::KEEPS_ZERO_POINT && header.filter_zero_point != 0 {
        for pixel in &mut pixels {
            let start = (pixel.window.addr() - block.values.as_ptr().addr()) / size_of::<K::Value>();
            let window = block.values.get(start..)?;
            let mut total = 0_i32;
            for &run in block.runs {
                for &value in window.get(run as usize..)?.get(..format.run_len)? {
                    total = total.wrapping_add(value.into());
                }
            }
            pixel.excess = total.wrapping_mul(header.filter_zero_point.into());
        }
    }

    let (tiles, rest) = pixels.as_chunks::<TILE>();
    for first in (0..format.group_filters).step_by(LANES) {
        let (table, weights) =
            panels.split_off(..format.panel_words())?.split_first_chunk::<TABLE_WORDS>()?;
        let table: &Table = bytemuck::must_cast_ref(table);
        let pass = Pass::<V, K, RELU> {
            vectors,
            panel: Panel { weights, runs: block.runs, padded_len: format.padded_len, first },
            start: vectors.load(&table[0]),
            factors: vectors.factors::<RELU>(table),
            range: vectors.range(header.range),
            filters: format.group_filters - first,
            products: PhantomData,
        };
        // SAFETY: `list_pixels` checked the reach, and that each pixel has `group_filters` outputs.
        unsafe {
            for tile in tiles {
                pass.run(tile)?;
            }
            for pixel in rest {
                pass.run(core::array::from_ref(pixel))?;
            }
        }
    }
    Some(())
}

/// Fails unless `reach` values follow every run of every window, and every pixel has `filters` adjacent
/// outputs.
#[inline(always)]
fn list_pixels<T>(
    block: &Block<'_, T>,
    reach: usize,
    filters: usize,
    pixels: &mut heapless::Vec<Pixel<T>, MAX_PIXELS>,
) -> Option<()> {
    let last_run = *block.runs.iter().max()? as usize;
    let last_window = block.values.len().checked_sub(last_run + reach)?;
    let output = block.output.narrow(2, 0, filters)?;
    let [rows, columns, _] = output.dims();
    for row in 0..rows {
        for column in 0..columns {
            let window = row * block.strides[0] + column * block.strides[1];
            let window = block.values.as_ptr().wrapping_add((window <= last_window).then_some(window)?);
            let output = output.at(row)?.at(column)?.contiguous()?.as_ptr();
            pixels.push(Pixel { window, output, excess: 0 }).ok()?;
        }
    }
    Some(())
}

/// One panel's pass over the pixels.
struct Pass<'a, V: Vectors, K, const RELU: bool> {
    vectors: V,
    panel: Panel<'a>,
    start: V::Accumulators,
    factors: V::Factors,
    range: V::OutputRange,
    /// Those from the panel's first on.
    filters: usize,
    products: PhantomData<K>,
}

impl<V: Vectors, K: Products<V>, const RELU: bool> Pass<'_, V, K, RELU> {
    /// # Safety
    /// The pixels must be as [`list_pixels`] leaves them, for the format that the panel is of.
    #[inline(always)]
    unsafe fn run<const P: usize>(&self, pixels: &[Pixel<K::Value>; P]) -> Option<()> {
        let (vectors, mut accs, mut windows) = (self.vectors, [self.start; P], [core::ptr::null(); P]);
        each!(index < P => {
            windows[index] = pixels[index].window;
            if K::KEEPS_ZERO_POINT {
                accs[index] = vectors.subtract(self.start, vectors.load(&[pixels[index].excess; LANES]));
            }
        });
        // SAFETY: the caller vouches for the windows.
        unsafe { K::add(vectors, &mut accs, windows, &self.panel)? };
        // Unrolled by hand: a loop this long might stay one, and index the accumulators in memory.
        macro_rules! requantize {
            ($($index:literal)*) => {$(
                if let (Some(&accs), Some(pixel)) = (accs.get($index), pixels.get($index)) {
                    let values = vectors.narrow(vectors.scale::<RELU>(accs, &self.factors), self.range);
                    // SAFETY: the pixel has `filters` outputs from the panel's first on.
                    unsafe { store(values, pixel.output.add(self.panel.first), self.filters) };
                }
            )*};
        }
        const { assert!(P <= 6) };
        requantize!(0 1 2 3 4 5);
        Some(())
    }
}

/// # Safety
/// `room` outputs must be writable at `to`.
#[inline(always)]
unsafe fn store(values: [i8; LANES], to: *mut i8, room: usize) {
    // SAFETY: the pieces add up to no more than `room`.
    unsafe {
        if room >= LANES {
            return to.cast::<[i8; LANES]>().write(values);
        }
        // Pieces of fixed sizes, since calling `memcpy` would clobber the other pixels' accumulators.
        let ([mut piece, high], mut to) = (bytemuck::must_cast::<_, [u64; 2]>(values), to);
        if room & 8 != 0 {
            to.cast::<u64>().write_unaligned(piece);
            (piece, to) = (high, to.add(8));
        }
        if room & 4 != 0 {
            to.cast::<u32>().write_unaligned(piece as u32);
            (piece, to) = (piece >> 32, to.add(4));
        }
        if room & 2 != 0 {
            to.cast::<u16>().write_unaligned(piece as u16);
            (piece, to) = (piece >> 16, to.add(2));
        }
        if room & 1 != 0 {
            to.write(piece as i8);
        }
    }
}
