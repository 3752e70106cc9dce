//! The matrix-product routines, behind checks of everything that they rely on.

use core::ptr;

use super::asm::gemm::Tile;
use super::asm::gemv::Pixel;
use super::asm::{self, Frame};
use super::format::requantize::Range;
use super::format::{PIXELS, TILE_QUAD_WORDS};
use crate::kernel::nest::int8::LANES;
use crate::kernel::nest::int8::gemm::{Filters, Gemm, Gemv};
use crate::kernel::nest::int8::patch::{CopyRows, Patches};
use crate::tensor::{Grid, GridMut};

pub(super) struct Thumb;

/// The panels of one group, measured.
pub(super) struct Panels<'a> {
    /// Exactly enough panels for `channels`, each with `quads` of taps. Neither count is zero.
    words: &'a [i32],
    channels: usize,
    quads: usize,
    /// The mantissas, if the panels have none of their own.
    shared: Option<&'a [i32; LANES]>,
    range: Range,
}

impl Panels<'_> {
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
    fn group(Filters { packed, conv, .. }: Filters<'_>) -> Option<Panels<'_>> {
        // Binding keeps these above zero, and their products far from overflow.
        let (channels, quads) = (conv.group_filters, conv.depth().div_ceil(4));
        let shared = packed.table.first_chunk();
        let panel_words = LANES * (quads + if shared.is_some() { 1 } else { 2 });
        let words = packed.panels.get(..channels.div_ceil(LANES) * panel_words)?;
        Some(Panels { words, channels, quads, shared, range: Range::new(packed.header) })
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
        unsafe { asm::gemv::multiply(panels.frame(values.cast(), 4 * panels.quads, pixel)) };
        Some(())
    }
}

impl Gemm<PIXELS> for Thumb {
    #[inline(always)]
    fn load(patches: &Patches<'_>, pixel: usize, slot: usize, scratch: &mut [i32]) -> Option<()> {
        let (tile, lined_up) = scratch.split_at_mut_checked(TILE_QUAD_WORDS * patches.quads)?;
        let values = quads_of(patches.as_words::<Self>(pixel, lined_up)?, patches.quads)?;
        // SAFETY: a patch is never empty, and both the values and the tile were just measured against it.
        unsafe { asm::rows::spread(values, tile.as_mut_ptr(), patches.quads, slot % PIXELS) };
        Some(())
    }

    #[inline(never)]
    fn multiply(panels: &Panels<'_>, tile: &[i32], outputs: &[GridMut<'_, i8, 1>; PIXELS]) -> Option<()> {
        let tile = tile.get(..TILE_QUAD_WORDS * panels.quads).filter(|_| panels.shared.is_none())?;
        let [a, b, c, d] = *outputs;
        let outputs = [panels.start_of(a)?, panels.start_of(b)?, panels.start_of(c)?, panels.start_of(d)?];
        let own =
            Tile { tap_bytes: 4 * LANES * panels.quads, channel: 0, channels: panels.channels, outputs };
        // SAFETY: the tile, the mantissas and the outputs were just checked against the panels.
        unsafe { asm::gemm::multiply(panels.frame(tile.as_ptr().cast(), size_of_val(tile), own)) };
        Some(())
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
