//! Starts the tensor-core kernels for a first layer, whose few channels are too narrow to copy by themselves.

use bytemuck::{Pod, Zeroable};
use tensorlet::hook::{self, ConvGeometry};
use tensorlet::{DType, Element, View, ViewMut};

use super::conv::{Layer, NAME};
use super::conv_format::Order;
use super::epilogue::{Epilogue, PlacedEpilogue};
use super::tiling::{THREAD_COLUMNS, staged_bytes};
use crate::launch::{Axis, Divisor, Launch, Module, Strided, module};
use crate::{Cuda, Device, Result, TensorCores};

static MODULE: Module = module!("tensor_stem");

/// Of each pixel in shared memory, and of each tap of a filter.
pub(super) const CHANNELS: usize = 4;
/// A filter is a whole number of these.
pub(super) const SUBSTEP_BYTES: usize = 32;

/// A block makes this many pixels, of this many filters at a time.
const PIXELS: usize = 128;
const FILTERS: u32 = 32;
const THREADS: u32 = 128;
/// With the staged sums, three blocks then fit in an Orin's multiprocessor.
const MOST_PATCH_BYTES: usize = 32 << 10;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Parameters {
    epilogue: PlacedEpilogue,
    input: u64,
    weights: u64,
    input_strides: [i64; 4],
    window: [Axis; 2],
    filter_parts: Divisor,
    column_tiles: Divisor,
    row_tiles: Divisor,
    patch_columns: Divisor,
    tap_columns: Divisor,
    tile_shift: u32,
    patch_pixels: u32,
    taps: u32,
    channels: u32,
    filters: u32,
    filter_bytes: u32,
    padding: u32,
    weight_zero_point: i32,
    input_is_f32: u32,
}

/// A block's rectangle of outputs. Each pair is for rows, then columns.
#[derive(Clone, Copy)]
pub(super) struct StemTile {
    /// It has two to this power columns.
    shift: u32,
    /// How many cover an image.
    counts: [usize; 2],
    /// The pixels under its windows.
    patch: [usize; 2],
}

impl StemTile {
    /// The one that costs least to multiply and to fill, of those whose patch fits as `f16`.
    fn best(conv: &ConvGeometry) -> Option<Self> {
        let tiles = (0..=PIXELS.ilog2()).map(|shift| {
            let sides = [(conv.axes[0], PIXELS >> shift), (conv.axes[1], 1 << shift)];
            let span = |(axis, side): (hook::Axis, usize)| {
                let strides = (side.min(axis.positions).max(1) - 1) * axis.stride;
                strides + (axis.size - 1) * axis.dilation + 1
            };
            Self {
                shift,
                counts: sides.map(|(axis, side)| axis.positions.div_ceil(side)),
                patch: sides.map(span),
            }
        });
        // Of two alike, the wider has longer runs of adjacent pixels.
        let fitting = tiles.rev().filter(|tile| tile.patch_pixels() <= MOST_PATCH_BYTES / (2 * CHANNELS));
        fitting.min_by_key(|tile| {
            (tile.counts[0] * tile.counts[1]).saturating_mul(16 * PIXELS + tile.patch_pixels())
        })
    }

    fn patch_pixels(self) -> usize {
        self.patch[0].saturating_mul(self.patch[1])
    }
}

/// Whether to pack a layer's weights for these kernels. The gathering ones can read them too.
pub(super) fn suits(conv: &ConvGeometry) -> bool {
    conv.groups == 1 && conv.group_channels <= CHANNELS && StemTile::best(conv).is_some()
}

impl Cuda {
    pub(super) fn stem_tile(&self, layer: &Layer<'_>) -> Option<StemTile> {
        let is_usable = layer.order == Some(Order::Stem) && self.tensor_cores == TensorCores::Used;
        is_usable.then(|| StemTile::best(layer.conv)).flatten()
    }

    /// # Safety
    /// As for `launch_layer`, and the tile is the layer's.
    pub(super) unsafe fn launch_stem(
        &self,
        layer: &Layer<'_>,
        tile: StemTile,
        epilogue: &Epilogue,
    ) -> Result<()> {
        let Layer { conv, input, filter, dtypes, .. } = *layer;
        if layer.outputs()? == 0 {
            return Ok(());
        }
        let padding = std::array::from_fn(|channel| match channel < conv.group_channels {
            true => layer.zero_points[0].cast_unsigned(),
            false => 0,
        });
        // Blocks that share a tile's filters each copy its patch, so they do only if multiprocessors would be idle.
        let tiles = (layer.images * tile.counts[0] * tile.counts[1]) as u32;
        let filter_parts =
            (2 * self.multiprocessors() / tiles).clamp(1, (conv.filters() as u32).div_ceil(FILTERS));
        let parameters = Parameters {
            epilogue: layer.place(epilogue, THREAD_COLUMNS),
            input: input.pointer,
            weights: filter.pointer,
            input_strides: input.strides,
            window: layer.window()?,
            filter_parts: Divisor::new(filter_parts),
            column_tiles: Divisor::new(tile.counts[1] as u32),
            row_tiles: Divisor::new(tile.counts[0] as u32),
            patch_columns: Divisor::new(tile.patch[1] as u32),
            tap_columns: Divisor::new(conv.axes[1].size as u32),
            tile_shift: tile.shift,
            patch_pixels: tile.patch_pixels() as u32,
            taps: (conv.axes[0].size * conv.axes[1].size) as u32,
            channels: conv.group_channels as u32,
            filters: conv.filters() as u32,
            filter_bytes: filter.strides[0] as u32,
            padding: u32::from_le_bytes(padding),
            weight_zero_point: layer.zero_points[1].into(),
            input_is_f32: (dtypes[0] == DType::F32).into(),
        };
        let launch = Launch {
            module: &MODULE,
            kernel: if dtypes[1] == DType::I8 { "stem_i8" } else { "stem_f16" },
            blocks: tiles * filter_parts,
            threads: THREADS,
            shared_bytes: staged_bytes(PIXELS as u32, FILTERS)
                + (tile.patch_pixels() * CHANNELS * dtypes[1].size()) as u32,
        };
        // SAFETY: the caller's promise, and the patch has room.
        unsafe { self.launch(launch, &parameters) }
    }

    /// Multiplies each row of `a` by each of `b` as a first layer would, with a window over a whole row of pixels.
    ///
    /// # Safety
    /// All three are contiguous and start on 16 bytes. `a` and `b` are int8 or `f16`, and have rows of one length, which
    /// is whole substeps. `output` has their numbers of rows for its dims.
    pub(crate) unsafe fn multiply_as_stem<T: Element>(
        &self,
        a: View<'_, T, 2, Device>,
        b: View<'_, T, 2, Device>,
        mut output: ViewMut<'_, i32, 2, Device>,
    ) -> Result<()> {
        let ([rows, depth], [filters, _], size) = (a.dims(), b.dims(), size_of::<T>());
        let axis = |size, len| hook::Axis {
            size,
            stride: 1,
            dilation: 1,
            before: 0,
            len,
            positions: len + 1 - size,
        };
        let axes = [axis(1, rows), axis(depth / CHANNELS, depth / CHANNELS)];
        let addresses = [a.address(), b.address(), output.address_mut()];
        let strided = |operand: usize, strides: [usize; 4]| Strided {
            pointer: addresses[operand].pointer(),
            strides: strides.map(|stride| stride as i64),
        };
        let layer = Layer {
            conv: &ConvGeometry { axes, groups: 1, group_channels: CHANNELS, group_filters: filters },
            dtypes: [T::DTYPE; 2],
            zero_points: [0; 2],
            images: 1,
            input: strided(0, [0, depth * size, CHANNELS * size, size]),
            filter: strided(1, [depth * size, 0, CHANNELS * size, size]),
            order: Some(Order::Stem),
            output: strided(2, [0, 4 * filters, 0, 4]),
            residual_strides: [0; 4],
        };
        let epilogue = self.epilogue(NAME, layer.output.pointer, DType::I32)?;
        // SAFETY: the views are borrowed, and by the caller's promise the strides reach just their elements.
        unsafe { self.using(addresses.into_iter(), || self.launch_layer(&layer, &epilogue)) }
    }
}
