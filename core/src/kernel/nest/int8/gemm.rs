//! Convolution as a matrix product: patches of a few pixels at a time, by panels of filters.

use core::marker::PhantomData;

use super::format::Lanes;
use super::patch::{CopyRows, Patches};
use super::{LANES, Layer, Packed, patch};
use crate::kernel::nest::sweep::{Segment, sweep};
use crate::op::{BoundConv, ConvGeometry};
use crate::tensor::{Grid, GridMut};

/// The filters of one group.
#[derive(Clone, Copy)]
pub(crate) struct Filters<'a> {
    pub(crate) packed: Packed<'a>,
    pub(crate) conv: &'a ConvGeometry,
    first: usize,
}

/// Computes every channel of one pixel.
pub(crate) trait Gemv {
    /// What a kernel works out once for each group.
    type Group<'a>;

    fn group(filters: Filters<'_>) -> Option<Self::Group<'_>>;
    fn multiply_one(
        group: &Self::Group<'_>,
        patches: &Patches<'_>,
        pixel: usize,
        scratch: &mut [i32],
        output: GridMut<'_, i8, 1>,
    ) -> Option<()>;
}

/// Computes every channel of `P` pixels at once.
pub(crate) trait Gemm<const P: usize>: Gemv {
    /// Puts a pixel's patch into one `slot` of the tile, in the form that `multiply` reads.
    fn load(patches: &Patches<'_>, pixel: usize, slot: usize, tile: &mut [i32]) -> Option<()>;
    fn multiply(group: &Self::Group<'_>, tile: &[i32], outputs: &[GridMut<'_, i8, 1>; P]) -> Option<()>;
}

/// Computes the accumulators of one panel. [`RequantizeAfter`] makes a whole kernel of it.
pub(crate) trait Accumulators<const P: usize>: CopyRows {
    /// As [`Gemm::load`].
    fn load(patches: &Patches<'_>, pixel: usize, slot: usize, tile: &mut [i32]) -> Option<()>;
    fn tile_accs(panel: &[i32], tile: &[i32]) -> Option<[[i32; LANES]; P]>;
    fn accs(panel: &[i32], values: Grid<'_, i8, 1>) -> Option<[i32; LANES]>;
}

/// The scratch for a lone pixel: none if its patch is always a run of whole words in the input.
pub(crate) const fn single_words(conv: &BoundConv) -> usize {
    let [rows, columns] = &conv.op().axes;
    let one_cell = rows.size == 1 && columns.size == 1 && rows.before == 0 && columns.before == 0;
    if one_cell && patch::comes_in_words(conv) { 0 } else { conv.op().depth().div_ceil(4) }
}

pub(crate) fn lanes(conv: &ConvGeometry, panel: usize) -> Option<Lanes> {
    let group_panels = conv.group_filters.div_ceil(LANES);
    let (group, first) = (panel.checked_div(group_panels)?, panel.checked_rem(group_panels)? * LANES);
    Some(core::array::from_fn(|lane| {
        (first + lane < conv.group_filters).then_some(group * conv.group_filters + first + lane)
    }))
}

/// Gathers the pixels of one group into tiles, which carry on across row segments, and multiplies each tile.
pub(crate) trait Tiling {
    /// A tile that is being filled.
    type Tile<'a, 's>;

    /// Whether all the set's matrix products use this one, so that inlining the nest's set-up saves flash.
    const IS_ONLY_TILING: bool = false;

    /// `pixels` is how many are to come.
    fn start<'a, 's>(
        &self,
        filters: Filters<'a>,
        scratch: &'s mut [i32],
        pixels: usize,
    ) -> Option<Self::Tile<'a, 's>>;
    fn add<'a>(tile: &mut Self::Tile<'a, '_>, patches: &Patches<'_>, segment: &Segment<'a>) -> Option<()>;
}

/// The nest of a matrix product: each group, and then each row segment of its pixels.
#[inline(always)]
pub(crate) fn run_tiled<T: Tiling>(layer: &mut Layer<'_>, tiling: T) -> Option<()> {
    let [images, height, width, _] = layer.output.dims();
    let (conv, zero_point) = (layer.conv, layer.packed.header.input_zero_point);
    for group in 0..conv.groups {
        let (filters, input, output) =
            if T::IS_ONLY_TILING { layer.group(group)? } else { layer.shared_group(group)? };
        let mut tile = tiling.start(filters, layer.scratch, images * height * width)?;
        sweep(&conv.axes, &input, &output, &mut |segment| {
            T::add(&mut tile, &Patches::new(conv, segment, zero_point), segment)
        })?;
    }
    Some(())
}

/// Runs pixels in tiles of `P`, and the last few one by one.
pub(crate) fn run<K: Gemm<P>, const P: usize>(layer: &mut Layer<'_>) -> Option<()> {
    run_tiled(layer, InTiles::<K, P>(PhantomData))
}

/// Runs a layer that has one pixel.
pub(crate) fn run_singly<K: Gemv>(layer: &mut Layer<'_>) -> Option<()> {
    run_tiled(layer, Singly::<K>(PhantomData))
}

struct Singly<K>(PhantomData<K>);

impl<K: Gemv> Tiling for Singly<K> {
    type Tile<'a, 's> = (K::Group<'a>, &'s mut [i32]);

    #[inline(always)]
    fn start<'a, 's>(
        &self,
        filters: Filters<'a>,
        scratch: &'s mut [i32],
        _: usize,
    ) -> Option<Self::Tile<'a, 's>> {
        Some((K::group(filters)?, scratch))
    }

    #[inline(always)]
    fn add<'a>(
        (group, scratch): &mut Self::Tile<'a, '_>,
        patches: &Patches<'_>,
        segment: &Segment<'a>,
    ) -> Option<()> {
        (segment.output.dims()[0] == 1).then_some(())?;
        K::multiply_one(group, patches, 0, scratch, segment.output.at(0)?)
    }
}

struct InTiles<K, const P: usize>(PhantomData<K>);

impl<K: Gemm<P>, const P: usize> Tiling for InTiles<K, P> {
    type Tile<'a, 's> = Tiler<'a, 's, K, P>;

    #[inline(always)]
    fn start<'a, 's>(
        &self,
        filters: Filters<'a>,
        tile: &'s mut [i32],
        pixels: usize,
    ) -> Option<Self::Tile<'a, 's>> {
        let group = K::group(filters)?;
        Some(Tiler { group, tile, outputs: [GridMut::EMPTY; P], slot: 0, tiled_left: pixels / P * P })
    }

    #[inline(always)]
    fn add<'a>(tile: &mut Self::Tile<'a, '_>, patches: &Patches<'_>, segment: &Segment<'a>) -> Option<()> {
        tile.run(patches, segment)
    }
}

/// A tile that is being filled.
struct Tiler<'a, 't, K: Gemv, const P: usize> {
    group: K::Group<'a>,
    tile: &'t mut [i32],
    outputs: [GridMut<'a, i8, 1>; P],
    slot: usize,
    /// The pixels still to come that make whole tiles.
    tiled_left: usize,
}

impl<'a, K: Gemm<P>, const P: usize> Tiler<'a, '_, K, P> {
    #[inline(never)]
    fn run(&mut self, patches: &Patches<'_>, segment: &Segment<'a>) -> Option<()> {
        let pixels = segment.output.dims()[0];
        let tiled = pixels.min(self.tiled_left);
        self.tiled_left -= tiled;
        for pixel in 0..tiled {
            let slot = self.slot % P;
            K::load(patches, pixel, slot, self.tile)?;
            self.outputs[slot] = segment.output.at(pixel)?;
            self.slot = slot + 1;
            if self.slot == P {
                K::multiply(&self.group, self.tile, &self.outputs)?;
            }
        }
        (tiled..pixels).try_for_each(|pixel| {
            K::multiply_one(&self.group, patches, pixel, self.tile, segment.output.at(pixel)?)
        })
    }
}

/// One group's filters, input and output.
type Group<'a> = (Filters<'a>, Grid<'a, i8, 4>, GridMut<'a, i8, 4>);

impl<'a> Layer<'a> {
    /// [`group`](Self::group), for an image to hold once.
    #[inline(never)]
    fn shared_group(&self, group: usize) -> Option<Group<'a>> {
        self.group(group)
    }

    #[inline(always)]
    fn group(&self, group: usize) -> Option<Group<'a>> {
        let conv = self.conv;
        let (panels, first) = (conv.group_filters.div_ceil(LANES), group * conv.group_filters);
        Some((
            Filters { packed: self.packed.narrow(group * panels, panels)?, conv, first },
            self.input.narrow(3, group * conv.group_channels, conv.group_channels)?,
            self.output.narrow(3, first, conv.group_filters)?,
        ))
    }
}

impl Filters<'_> {
    /// Asks for each panel's accumulators in turn, and requantises them.
    #[inline(always)]
    fn requantize<const P: usize>(
        &self,
        outputs: &[GridMut<'_, i8, 1>; P],
        accs: impl Fn(&[i32]) -> Option<[[i32; LANES]; P]>,
    ) -> Option<()> {
        let requantizer = self.packed.requantizer(self.conv.filters())?;
        for panel in 0..self.conv.group_filters.div_ceil(LANES) {
            let accs = accs(self.packed.narrow(panel, 1)?.panels)?;
            for (channel, lane) in (panel * LANES..self.conv.group_filters).zip(0..LANES) {
                for (output, accs) in outputs.iter().zip(&accs) {
                    output.set([channel], requantizer.apply(self.first + channel, accs[lane])?)?;
                }
            }
        }
        Some(())
    }
}

/// The kernel that takes its accumulators from `S` and requantises them in shared code.
pub(crate) struct RequantizeAfter<S, const P: usize>(PhantomData<S>);

impl<S: Accumulators<P>, const P: usize> Gemv for RequantizeAfter<S, P> {
    type Group<'a> = Filters<'a>;

    #[inline(always)]
    fn group(filters: Filters<'_>) -> Option<Filters<'_>> {
        Some(filters)
    }

    #[inline(never)]
    fn multiply_one(
        filters: &Filters<'_>,
        patches: &Patches<'_>,
        pixel: usize,
        scratch: &mut [i32],
        output: GridMut<'_, i8, 1>,
    ) -> Option<()> {
        let values = patches.as_words::<S>(pixel, scratch)?;
        filters.requantize(&[output], |panel| Some([S::accs(panel, values)?]))
    }
}

impl<S: Accumulators<P>, const P: usize> Gemm<P> for RequantizeAfter<S, P> {
    #[inline(always)]
    fn load(patches: &Patches<'_>, pixel: usize, slot: usize, tile: &mut [i32]) -> Option<()> {
        S::load(patches, pixel, slot, tile)
    }

    #[inline(never)]
    fn multiply(filters: &Filters<'_>, tile: &[i32], outputs: &[GridMut<'_, i8, 1>; P]) -> Option<()> {
        filters.requantize(outputs, |panel| S::tile_accs(panel, tile))
    }
}
