//! Winograd's F(2x2, 3x3): a tile of 2x2 outputs takes 16 products for each channel, where its windows take 36.
//!
//! Larger tiles save more, but mix each output with inputs from outside its window. Here every term of an output comes
//! from its own window, so a huge value or a NaN reaches no further than it does in a direct convolution.
//!
//! The packed form is all `f32`: [`PLANES`] matrices as `[panel, channel, lane]`, the biases, as many zeros, and the
//! activation's limits. Filters of zeros fill the last panel.

#[cfg(float_vectors)]
mod nest;

use super::family::PANEL;
use crate::call::Overlap;
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Scales, Spec};
use crate::op::{Axis, BoundConv, CheckedWeights, ConvGeometry, Needs};
use crate::{DType, ViewMut};

/// The cells of a transformed tile. Each is a matrix product of its own.
const CELLS: usize = 16;
/// The plane that holds each of the filter's own taps, which outputs that are not finite need. The transform leaves
/// the corners as they are, and the other five follow its planes.
const TAP_PLANES: [usize; 9] = [0, 16, 3, 17, 18, 19, 12, 20, 15];
const PLANES: usize = CELLS + 5;

/// Packing holds one filter on the stack.
const MAX_CHANNELS: usize = 1024;
const MAX_FILTERS: usize = 2048;

/// The family. It takes weights of any type, and widens them as it packs.
pub(crate) struct WinogradF32;

impl WinogradF32 {
    /// Whether it can run the layer, and saves enough to be worth its larger weights. Costs are in multiply-adds.
    pub(crate) fn pays(conv: &ConvGeometry) -> bool {
        /// For each channel and each filter of a tile.
        const TRANSFORM: u64 = 100;
        /// With more weights than this, a layer's planes do not stay in the second cache.
        const CACHED: u64 = 1 << 14;

        let slides = |axis: &Axis| (axis.size, axis.stride, axis.dilation) == (3, 1, 1);
        let is_small = conv.group_channels <= MAX_CHANNELS && conv.group_filters <= MAX_FILTERS;
        if !(conv.groups == 1 && conv.axes.iter().all(slides) && is_small) {
            return false;
        }
        // Longer sides change nothing.
        let [height, width] = conv.axes.map(|axis| axis.positions.min(1 << 10) as u64);
        let [padded_channels, filters] = padded_widths(conv).map(|it| it as u64);
        let (tiles, weights) = (height.div_ceil(2) * width.div_ceil(2), conv.group_channels as u64 * filters);
        // Bringing a weight takes as long as so many products with it.
        let fetch = if weights <= CACHED { 16 } else { 32 };
        let direct = 9 * weights * (height * width).max(fetch);
        let own = CELLS as u64 * weights * tiles.max(fetch) + TRANSFORM * (padded_channels + filters) * tiles;
        own + own / 8 < direct
    }

    pub(crate) fn accepts(_: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        let is_float = problem.conv.inputs()[0].dtype() == DType::F32;
        (is_float && problem.reads_adjacent() && problem.writes_adjacent()).then_some(Scales::PerChannel)
    }

    pub(crate) const fn attach(_: &Spec, conv: BoundConv) -> BoundConv {
        let [channels, filters] = padded_widths(conv.op());
        let packed = filters.saturating_mul(PLANES * conv.op().group_channels + 2).saturating_add(2);
        let tiles = block_tiles(conv.op(), conv.output().layout().dims()[0]);
        // One more panel leaves room to align it.
        let scratch = CELLS * (plane_pitch(tiles, channels) + plane_pitch(tiles, filters)) + PANEL;
        let needs =
            Needs::new(packed.saturating_mul(size_of::<f32>()), scratch.saturating_mul(size_of::<f32>()));
        conv.for_kernel(needs, [Overlap::Never])
    }

    pub(crate) fn pack(
        _: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        let (conv, floats) = (conv.op(), bytemuck::must_cast_slice_mut::<_, f32>(words));
        let (channels, [_, filters]) = (conv.group_channels, padded_widths(conv));
        floats.fill(0.0);
        let (planes, rest) = floats.split_at_mut_checked(PLANES * filters * channels)?;
        *rest.last_chunk_mut()? = weights.activation().limits().into();
        let mut filter = [0.0; 9 * MAX_CHANNELS];
        let filter = filter.get_mut(..9 * channels)?;
        for (index, bias) in rest.get_mut(..conv.filters())?.iter_mut().enumerate() {
            // As in a direct convolution, a sum of zeros is positive.
            *bias = 0.0 + weights.float_bias(index);
            weights.write_real_filter(index, ViewMut::from(&mut *filter).grid_mut())?;
            for channel in 0..channels {
                let mut taps = [0.0; 9];
                each!(tap < 9 => { taps[tap] = *filter.get(tap * channels + channel)? });
                let first = (index / PANEL * channels + channel) * PANEL + index % PANEL;
                for (plane, weight) in planes_of(taps).into_iter().enumerate() {
                    *planes.get_mut(first + plane * filters * channels)? = weight;
                }
            }
        }
        Some(())
    }
}

/// What one channel of a filter has in each plane. Each is rounded once.
#[inline(always)]
fn planes_of(taps: [f32; 9]) -> [f32; PLANES] {
    let spread = |[a, b, c]: [f64; 3]| [a, (a + c + b) / 2.0, (a + c - b) / 2.0, c];
    let rows = [0, 3, 6].map(|first| spread([0, 1, 2].map(|column| taps[first + column].into())));
    let mut planes = [0.0; PLANES];
    each!(column < 4 => {
        let cells = spread(rows.map(|row| row[column]));
        each!(row < 4 => { planes[4 * row + column] = cells[row] as f32 });
    });
    each!(tap < 9 => { planes[TAP_PLANES[tap]] = taps[tap] });
    planes
}

/// The channels and the filters, in whole panels.
const fn padded_widths(conv: &ConvGeometry) -> [usize; 2] {
    [conv.group_channels.next_multiple_of(PANEL), conv.group_filters.next_multiple_of(PANEL)]
}

/// The tiles that are transformed at once. All the weights are read for each such block.
const fn block_tiles(conv: &ConvGeometry, images: usize) -> usize {
    /// The rows of a product's tile divide it.
    const USUAL: usize = 48;
    let [rows, columns] = &conv.axes;
    let all = images.saturating_mul(rows.positions.div_ceil(2)).saturating_mul(columns.positions.div_ceil(2));
    let blocks = all.saturating_add(USUAL / 2) / USUAL;
    match blocks {
        0 | 1 => all,
        2..8 => all.div_ceil(blocks).next_multiple_of(6),
        _ => USUAL,
    }
}

/// From one cell's matrix to the next in the scratch. The gap keeps them from sharing sets of the cache.
const fn plane_pitch(tiles: usize, width: usize) -> usize {
    (((tiles * width) / PANEL) | 1) * PANEL
}
