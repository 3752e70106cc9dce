//! The matrix-product routines, behind checks of everything that they rely on.

use core::ptr;

use super::asm::gemm::Tile;
use super::asm::gemv::Pixel;
use super::asm::{self, Frame};
use super::format::requantize::Range;
use super::format::{PIXELS, Thumb};
use crate::kernel::nest::int8::LANES;
use crate::kernel::nest::int8::gemm::{Filters, Gemv};
use crate::kernel::nest::int8::patch::{CopyRows, Patches};
use crate::kernel::nest::int8::scalar::pixel_pairs::{MicroKernels, Pair};
use crate::tensor::{Grid, GridMut};

/// The routine for one pixel.
type Single = unsafe extern "C" fn(Frame<Pixel>);

/// The panels of one group, measured.
pub(super) struct Panels<'a> {
    /// Exactly enough panels for `channels`, each with `quads` of taps. Neither count is zero.
    words: &'a [i32],
    channels: usize,
    quads: usize,
    /// The mantissas, if the panels have none of their own.
    shared: Option<&'a [i32; LANES]>,
    range: Range,
    single: Single,
}

impl<'a> Panels<'a> {
    #[inline(always)]
    fn new(Filters { packed, conv, .. }: Filters<'a>, single: Single) -> Option<Self> {
        // Binding keeps these above zero, and their products far from overflow.
        let (channels, quads) = (conv.group_filters, conv.depth().div_ceil(4));
        let shared = packed.table.first_chunk();
        let panel_words = LANES * (quads + if shared.is_some() { 1 } else { 2 });
        let words = packed.panels.get(..channels.div_ceil(LANES) * panel_words)?;
        Some(Self { single, words, channels, quads, shared, range: Range::new(packed.header) })
    }

    #[inline(always)]
    fn frame<T>(&self, source: *const u8, bytes: usize, own: T) -> Frame<T> {
        let source_end = source.wrapping_add(bytes);
        Frame { panels: self.words.as_ptr(), source, source_end, range: self.range, own }
    }

    /// Where `output` starts, if it is a byte for each channel, side by side.
    #[inline(always)]
    fn start_of(&self, output: GridMut<'_, i8, 1>) -> Option<*mut i8> {
        (output.contiguous()?.len() == self.channels).then_some(output.as_ptr())
    }
}

impl Gemv for Thumb {
    type Group<'a> = Panels<'a>;

    #[inline(always)]
    fn group(filters: Filters<'_>) -> Option<Panels<'_>> {
        Panels::new(filters, asm::gemv::multiply::<false>)
    }

    #[inline(never)]
    fn multiply_one(
        panels: &Panels<'_>,
        patches: &Patches<'_>,
        pixel: usize,
        scratch: &mut [i32],
        output: GridMut<'_, i8, 1>,
    ) -> Option<()> {
        let values = quads_of(patches.as_words::<Self>(pixel, scratch)?, panels.quads)?;
        let (shared, output) =
            (panels.shared.map_or(ptr::null(), |shared| shared.as_ptr()), panels.start_of(output)?);
        let pixel = Pixel { shared, output, output_end: output.wrapping_add(panels.channels) };
        // SAFETY: the values and the output were just measured against the panels.
        unsafe { (panels.single)(panels.frame(values.cast(), 4 * panels.quads, pixel)) };
        Some(())
    }
}

impl MicroKernels<PIXELS> for Thumb {
    type Group<'a> = Panels<'a>;

    const HAS_SINGLES: bool = true;

    #[inline(always)]
    fn group(filters: Filters<'_>) -> Option<Panels<'_>> {
        Panels::new(filters, asm::gemv::multiply::<true>).filter(|panels| panels.shared.is_none())
    }

    #[inline(always)]
    unsafe fn spread(pair: &Pair, tile: *mut i32, index: usize) {
        // SAFETY: the caller's promise.
        unsafe { asm::rows::spread(pair, tile.add(2 * index)) }
    }

    #[inline(always)]
    unsafe fn multiply(panels: &Panels<'_>, tile: &[i32], &outputs: &[*mut i8; PIXELS]) -> Option<()> {
        let tile = tile.get(..2 * PIXELS * panels.quads)?;
        let own =
            Tile { tap_bytes: 4 * LANES * panels.quads, channel: 0, channels: panels.channels, outputs };
        // SAFETY: the tile was just checked against the panels, which have their own mantissas. The caller answers
        // for the outputs.
        unsafe { asm::gemm::multiply(panels.frame(tile.as_ptr().cast(), size_of_val(tile), own)) };
        Some(())
    }

    #[inline(always)]
    fn multiply_one(
        panels: &Panels<'_>,
        patches: &Patches<'_>,
        pixel: usize,
        scratch: &mut [i32],
        output: GridMut<'_, i8, 1>,
    ) -> Option<()> {
        <Self as Gemv>::multiply_one(panels, patches, pixel, scratch, output)
    }
}

/// Where `values` start, if they are exactly so many quads of adjacent bytes.
#[inline(always)]
fn quads_of(values: Grid<'_, i8, 1>, quads: usize) -> Option<*const i8> {
    (values.contiguous()?.len() == 4 * quads).then_some(values.as_ptr())
}

impl CopyRows for Thumb {
    #[inline(always)]
    fn copy_rows(block: Grid<'_, i8, 2>, to: &mut [i8], pitch: usize) -> Option<()> {
        let ([count, len], [step, _]) = (block.dims(), block.strides());
        if count > 0 && len > 0 {
            let from = block.at(0)?.contiguous()?.as_ptr();
            // These are parts of one patch, whose size binding has limited.
            let to = to.get_mut(..(count - 1) * pitch + len)?;
            // SAFETY: the rows are a grid's, neither count is zero, and the last row ends within `to`.
            unsafe { asm::rows::copy(from, step, count, len, to.as_mut_ptr(), pitch) };
        }
        Some(())
    }
}
