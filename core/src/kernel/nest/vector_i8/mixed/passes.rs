//! Fills a block's planes, and passes the panels over their windows. Accumulators wait in memory for [`Output`], so the
//! micro-kernels are compiled once for all types and roundings.

use bytemuck::Pod;

use super::VectorMixed;
use super::family::Settings;
use super::nibbles::Nibbles;
use super::requantize::Output;
use crate::DType::{I8, I16};
use crate::call::Operands;
use crate::kernel::nest::spec::{Scales, Spec};
use crate::kernel::nest::vector_i8::blocks::MAX_PIXELS;
use crate::kernel::nest::vector_i8::format::{Format, Header, TABLE_WORDS};
use crate::kernel::nest::vector_i8::lanes::Lanes;
use crate::kernel::nest::vector_i8::nest::Layer;
use crate::kernel::nest::vector_i8::products::{Dense, Depthwise, Panels, Products};
use crate::kernel::nest::vector_i8::tiles::{Block, Pixel, TILE, find_excesses, list_pixels};
use crate::kernel::nest::vector_i8::vectors::{Table, Vectors};
use crate::kernel::nest::vector_i8::{LANES, Packing};
use crate::op::ConvCall;
use crate::{Code, Host};

/// The sets of accumulators that wait to be requantised.
const HELD: usize = 64;

/// One run of a convolution, whose types are still to be told apart.
pub(crate) struct MixedLayer<'a> {
    call: ConvCall<'a, Host>,
    format: Format,
}

impl<S: Packing> VectorMixed<S> {
    /// `nest` calls [`MixedLayer::dense`] or [`MixedLayer::depthwise`] with the set's vectors.
    #[inline(always)]
    pub(crate) fn run(
        spec: &Spec,
        _: Scales,
        call: ConvCall<'_, Host>,
        nest: impl FnOnce(MixedLayer<'_>) -> Option<()>,
    ) -> Option<()> {
        nest(MixedLayer { format: Self::format(spec, call.bound().op()), call })
    }
}

impl MixedLayer<'_> {
    #[inline(never)]
    pub(crate) fn dense<V: Vectors>(self, vectors: V) -> Option<()> {
        match (self.call.bound().inputs()[0].dtype(), self.call.bound().output().dtype()) {
            (I8, I8) => self.run::<V, Dense, i8, i8>(vectors, Passes::in_tiles),
            (I8, I16) => self.run::<V, Dense, i8, i16>(vectors, Passes::in_tiles),
            _ => self.run::<V, Dense, i16, i16>(vectors, Passes::in_tiles),
        }
    }

    /// Only for int16.
    pub(crate) fn depthwise<V: Vectors>(self, vectors: V) -> Option<()> {
        self.run::<V, Depthwise, i16, i16>(vectors, Passes::in_tiles)
    }

    /// Only for int8, with weights that were packed as int4.
    #[allow(dead_code, reason = "only some sets have it")]
    pub(crate) fn int4_row<V: Vectors>(self, vectors: V) -> Option<()> {
        self.run::<V, Nibbles, i8, i8>(vectors, Passes::singly)
    }

    #[inline(always)]
    fn run<V: Vectors, K: Products<V>, X: Code + Pod + From<i8> + Into<i16>, Y: Code + Pod>(
        self,
        vectors: V,
        pass: Pass<V, K>,
    ) -> Option<()> {
        let Operands { op: conv, inputs: [input], output, packed, scratch } = self.call.open::<X, Y>()?;
        let (settings, packed) = packed.split_first_chunk()?;
        let (header, panels) = packed.split_first_chunk()?;
        let (settings, header) = (Settings::read(settings), Header::read(header));
        let layer = Layer { conv, input, output, format: self.format, header, panels, is_relu: false };
        let output = Output { settings, bytes: size_of::<Y>(), format: &layer.format };
        layer.for_each_block::<K::Value>(scratch, &mut |mut block, panels| {
            let mut gap = 0;
            if size_of::<X>() == 1 {
                block.fill(vectors, 0, |value: X| K::Value::from(Into::<i16>::into(value) as i8))?;
            } else if output.settings.has_two_planes {
                gap = block.values.len() / 2;
                for (first, shift, flip) in [(0, i8::BITS, 0), (gap, 0, i8::MIN)] {
                    block.fill(vectors, first, move |value: X| {
                        K::Value::from((Into::<i16>::into(value) >> shift) as i8 ^ flip)
                    })?;
                }
            } else if const { size_of::<K::Value>() == size_of::<X>() } {
                block.fill(vectors, 0, bytemuck::cast)?;
            }
            multiply::<V, K>(vectors, block.filled(), gap, panels, header.filter_zero_point, &output, pass)
        })
    }
}

/// Writes all of a block's output. A second plane is `gap` values after the first.
#[inline(never)]
fn multiply<V: Vectors, K: Products<V>>(
    vectors: V,
    mut block: Block<'_, K::Value>,
    gap: usize,
    panels: &[i32],
    filter_zero_point: i8,
    output: &Output<'_>,
    pass: Pass<V, K>,
) -> Option<()> {
    let (format, mut pixels) = (output.format, heapless::Vec::<_, MAX_PIXELS>::new());
    block.values = block.values.get(..block.values.len().checked_sub(gap)?)?;
    list_pixels(&block, K::reach(format), format.group_filters * output.bytes, &mut pixels)?;
    if K::IS_DENSE && filter_zero_point != 0 {
        vectors.enable(
            #[inline(always)]
            || find_excesses(&block, format.run_len, filter_zero_point, &mut pixels),
        )?;
    }
    let held = &mut [[0; LANES]; HELD];
    pass(&mut Passes { vectors, pixels: &pixels, gap, runs: block.runs, output, panels, first: 0, held })
}

/// Passes all the panels.
type Pass<V, K> = fn(&mut Passes<'_, V, K>) -> Option<()>;

/// The panels that have yet to pass over a block's pixels, which are as [`list_pixels`] leaves them. Their windows
/// have their reach `gap` values further on too.
struct Passes<'a, V: Vectors, K: Products<V>> {
    vectors: V,
    pixels: &'a [Pixel<K::Value>],
    gap: usize,
    runs: &'a [u32],
    output: &'a Output<'a>,
    panels: &'a [i32],
    /// Their lowest filter.
    first: usize,
    held: &'a mut [Lanes; HELD],
}

impl<V: Vectors, K: Products<V>> Passes<'_, V, K> {
    fn in_tiles(passes: &mut Passes<'_, V, K>) -> Option<()> {
        let windows = passes.pixels.len() * passes.output.planes();
        if const { K::IS_DENSE } {
            match windows {
                1 => passes.join_panels::<1>()?,
                2 => passes.join_panels::<2>()?,
                _ => {}
            }
        }
        if const { V::HAS_WIDE_TILES } && windows > TILE {
            if const { K::IS_DENSE } {
                passes.in_groups::<{ 2 * TILE }, 2>()?;
            }
            passes.in_groups::<{ 2 * TILE }, 1>()?;
        }
        passes.in_groups::<TILE, 1>()
    }

    fn singly(passes: &mut Passes<'_, V, K>) -> Option<()> {
        if const { V::NEEDS_FOUR_SUMS } {
            passes.join_panels::<1>()?;
        }
        passes.in_groups::<1, 1>()
    }

    /// A lone pixel takes several panels, so that no step waits for the one before.
    #[inline(always)]
    fn join_panels<const P: usize>(&mut self) -> Option<()> {
        if const { V::HAS_WIDE_TILES } { self.in_groups::<P, 4>() } else { self.in_groups::<P, 2>() }
    }

    /// Takes `N` panels and `P` windows at a time, for as long as there are so many panels.
    #[inline(never)]
    fn in_groups<const P: usize, const N: usize>(&mut self) -> Option<()> {
        let (format, share) = (self.output.format, HELD / N);
        for _ in 0..format.group_filters.saturating_sub(self.first).div_ceil(LANES) / N {
            let mut tables: [&Table; N] = [&[[0; LANES]; 4]; N];
            let mut panels = Panels {
                weights: [&[]; N],
                runs: self.runs,
                padded_len: format.padded_len,
                first: self.first,
            };
            each!(panel < N => {
                let (table, weights) = self.panels.split_off(..format.panel_words())?.split_first_chunk::<TABLE_WORDS>()?;
                (tables[panel], panels.weights[panel]) = (bytemuck::must_cast_ref(table), weights);
            });
            for pixels in self.pixels.chunks(share / self.output.planes()) {
                self.vectors.enable(
                    #[inline(always)]
                    || self.accumulate::<P, N>(pixels, &panels),
                )?;
                each!(panel < N => {
                    let (accs, first) = (self.held.get(panel * share..)?, self.first + panel * LANES);
                    // SAFETY: `list_pixels` checked that each pixel has `group_filters` outputs.
                    unsafe { self.output.write(self.vectors, pixels, accs, tables[panel], first) };
                });
            }
            self.first += N * LANES;
        }
        Some(())
    }

    /// Holds the accumulators by panel, then by pixel, and then by plane. The last pixel fills up a tile.
    #[inline(always)]
    fn accumulate<const P: usize, const N: usize>(
        &mut self,
        pixels: &[Pixel<K::Value>],
        panels: &Panels<'_, N>,
    ) -> Option<()> {
        let (vectors, last) = (self.vectors, pixels.last()?);
        let plane_bit = usize::from(self.output.settings.has_two_planes);
        for tile in 0..(pixels.len() << plane_bit).div_ceil(P) {
            let (mut accs, mut windows) = ([[vectors.load(&[0; LANES]); P]; N], [last.window; P]);
            each!(slot < P => {
                let index = tile * P + slot;
                let pixel = pixels.get(index >> plane_bit).unwrap_or(last);
                windows[slot] = pixel.window.wrapping_add((index & plane_bit) * self.gap);
            });
            // SAFETY: the windows of both planes have their reach, and the panels are the format's.
            unsafe { K::add(vectors, &mut accs, windows, panels)? };
            each!(panel < N => {
                let held = self.held.get_mut(panel * (HELD / N) + tile * P..)?.first_chunk_mut::<P>()?;
                each!(slot < P => { held[slot] = bytemuck::must_cast(accs[panel][slot]) });
            });
        }
        Some(())
    }
}
