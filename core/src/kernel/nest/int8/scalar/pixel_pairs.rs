//! A matrix product whose tile holds a value of two pixels in each word.

use core::marker::PhantomData;
use core::ptr;

use crate::kernel::nest::int8::Layer;
use crate::kernel::nest::int8::gemm::{Filters, Tiling, run_tiled};
use crate::kernel::nest::int8::patch::{CopyRows, Patches};
use crate::kernel::nest::sweep::Segment;
use crate::op::ConvGeometry;
use crate::tensor::{GridMut, step};

/// The values of two patches, as rows of adjacent bytes. Neither count is zero.
#[repr(C)]
pub(crate) struct Pair {
    pub(crate) starts: [*const i8; 2],
    pub(crate) len: usize,
    pub(crate) rows: usize,
    pub(crate) row_step: isize,
}

/// Computes every channel of `P` pixels at once, where `P` is even.
pub(crate) trait MicroKernels<const P: usize>: CopyRows {
    /// What a kernel works out once for each group.
    type Group<'a>;

    /// Whether the last few pixels go to [`Self::multiply_one`]. If not, the last one fills up their tile.
    const HAS_SINGLES: bool;

    fn group(filters: Filters<'_>) -> Option<Self::Group<'_>>;

    /// Puts two patches in the words for pair `index` of the tile.
    ///
    /// # Safety
    /// The rows may be read, `tile` has `P / 2` words for each of their values, and `index` is below that.
    unsafe fn spread(pair: &Pair, tile: *mut i32, index: usize);

    /// # Safety
    /// Each output has a byte for each of the group's filters.
    unsafe fn multiply(group: &Self::Group<'_>, tile: &[i32], outputs: &[*mut i8; P]) -> Option<()>;

    fn multiply_one(
        _group: &Self::Group<'_>,
        _patches: &Patches<'_>,
        _pixel: usize,
        _scratch: &mut [i32],
        _output: GridMut<'_, i8, 1>,
    ) -> Option<()> {
        None
    }
}

/// The tile, then room to line up two patches.
pub(crate) const fn scratch_words(conv: &ConvGeometry, pixels: usize) -> usize {
    (2 * pixels + 2) * conv.depth().div_ceil(4)
}

#[inline(never)]
pub(crate) fn run<K: MicroKernels<P>, const P: usize>(layer: &mut Layer<'_>) -> Option<()> {
    let mut conv = *layer.conv;
    run_tiled(&mut layer.in_fewest_rows(&mut conv), InPairs::<K, P>(PhantomData))
}

struct InPairs<K, const P: usize>(PhantomData<K>);

impl<K: MicroKernels<P>, const P: usize> Tiling for InPairs<K, P> {
    type Tile<'a, 's> = Tiler<'a, 's, K, P>;

    #[inline(always)]
    fn start<'a, 's>(
        &self,
        filters: Filters<'a>,
        scratch: &'s mut [i32],
        pixels: usize,
    ) -> Option<Self::Tile<'a, 's>> {
        let quads = filters.conv.depth().div_ceil(4);
        let (tile, rest) = scratch.split_at_mut_checked(2 * P * quads)?;
        let (first, rest) = rest.split_at_mut_checked(quads)?;
        Some(Tiler {
            group: K::group(filters)?,
            channels: filters.conv.group_filters,
            tile,
            lined_up: [first, rest.get_mut(..quads)?],
            outputs: [ptr::null_mut(); P],
            slot: 0,
            tiled_left: if K::HAS_SINGLES { pixels / P * P } else { pixels },
        })
    }

    #[inline(always)]
    fn add<'a>(tile: &mut Self::Tile<'a, '_>, patches: &Patches<'_>, segment: &Segment<'a>) -> Option<()> {
        tile.run(patches, segment)
    }
}

/// A tile that is being filled.
struct Tiler<'a, 's, K: MicroKernels<P>, const P: usize> {
    /// Each filled slot's has `channels` bytes.
    outputs: [*mut i8; P],
    /// The next to fill. If it is odd, the patch before it waits in `lined_up`.
    slot: usize,
    /// The pixels still to come that go in tiles.
    tiled_left: usize,
    channels: usize,
    /// `P / 2` words for each byte of a lined-up patch.
    tile: &'s mut [i32],
    lined_up: [&'s mut [i32]; 2],
    group: K::Group<'a>,
}

impl<K: MicroKernels<P>, const P: usize> Tiler<'_, '_, K, P> {
    #[inline(never)]
    fn run(&mut self, patches: &Patches<'_>, segment: &Segment<'_>) -> Option<()> {
        let ([pixels, channels], [output_step, channel_step]) =
            (segment.output.dims(), segment.output.strides());
        (channels == self.channels && (channel_step == 1 || channels == 1)).then_some(())?;
        let ([count, rows, runs, len], [pixel_step, row_step, _, value_step]) =
            (patches.runs.dims(), patches.runs.strides());
        let tiled = pixels.min(self.tiled_left);
        self.tiled_left -= tiled;

        // Two neighbours with no padding are spread from where they lie.
        let is_direct = patches.padding.is_none()
            && (count, runs, value_step) == (pixels, 1, 1)
            && (1..=size_of_val(self.lined_up[0])).contains(&(rows * len));
        let direct = if is_direct { tiled } else { 0 };
        let mut pair = Pair { starts: [ptr::null(); 2], len, rows, row_step };
        let mut pixel = 0;
        while pixel < tiled || (!K::HAS_SINGLES && self.tiled_left == 0 && self.slot != 0) {
            let slot = self.slot;
            if slot.is_multiple_of(2) && pixel + 1 < direct {
                let first = step(patches.runs.as_ptr(), pixel, pixel_step);
                let output = step(segment.output.as_ptr(), pixel, output_step);
                pair.starts = [first, first.wrapping_offset(pixel_step)];
                *self.outputs.as_chunks_mut().0.get_mut(slot / 2)? =
                    [output, output.wrapping_offset(output_step)];
                // SAFETY: these are the rows of two of the segment's pixels, which were just measured.
                unsafe { K::spread(&pair, self.tile.as_mut_ptr(), slot / 2) };
                (self.slot, pixel) = (slot + 2, pixel + 2);
            } else {
                self.line_up(patches, segment, pixel.min(tiled.checked_sub(1)?))?;
                pixel += 1;
            }
            if self.slot == P {
                self.slot = 0;
                // SAFETY: every slot is filled.
                unsafe { K::multiply(&self.group, self.tile, &self.outputs) }?;
            }
        }
        (tiled..pixels).try_for_each(|pixel| {
            K::multiply_one(&self.group, patches, pixel, self.tile, segment.output.at(pixel)?)
        })
    }

    /// Fills one slot through a copy of the pixel's patch.
    #[inline(never)]
    fn line_up(&mut self, patches: &Patches<'_>, segment: &Segment<'_>, pixel: usize) -> Option<()> {
        let slot = self.slot;
        *self.outputs.get_mut(slot)? = segment.output.at(pixel)?.as_ptr();
        patches.copy_to::<K>(pixel, self.lined_up[slot % 2])?;
        if slot % 2 == 1 {
            let starts = self.lined_up.each_ref().map(|patch| patch.as_ptr().cast());
            let pair = Pair { starts, len: size_of_val(self.lined_up[0]), rows: 1, row_step: 0 };
            // SAFETY: both patches have that length, which binding keeps above zero, and the slot is below `P`.
            unsafe { K::spread(&pair, self.tile.as_mut_ptr(), slot / 2) };
        }
        self.slot = slot + 1;
        Some(())
    }
}
