//! Convolution as a matrix product. A tile is pointers to patches, which are in the input if there is no
//! scratch.

use core::{ptr, slice};

use super::asm::tile::{self, Frame, Routine};
use super::format::requantize::OutputRange;
use super::format::{PIXELS, RiscV};
use super::gemv;
use crate::kernel::nest::int8::gemm::{Filters, Tiling, run_tiled};
use crate::kernel::nest::int8::patch::Patches;
use crate::kernel::nest::int8::scaling::SCALING_WORDS;
use crate::kernel::nest::int8::{LANES, Layer, Packed};
use crate::kernel::nest::sweep::Segment;

/// Runs pixels in tiles, and the last few one by one.
pub(super) fn run<const RELU: bool>(layer: &mut Layer<'_>) -> Option<()> {
    run_with(layer, Some(tile::multiply::<RELU>))
}

pub(super) fn run_singly(layer: &mut Layer<'_>) -> Option<()> {
    run_with(layer, None)
}

/// Only the routine differs from kernel to kernel, so an image holds the loops around it once.
#[inline(never)]
fn run_with(layer: &mut Layer<'_>, routine: Option<Routine>) -> Option<()> {
    run_tiled(layer, Tiles { routine })
}

/// With no routine, every pixel goes singly.
struct Tiles {
    routine: Option<Routine>,
}

impl Tiling for Tiles {
    type Tile<'a, 's> = Tiler<'a>;

    const IS_ONLY_TILING: bool = true;

    #[inline(always)]
    fn start<'a, 's>(
        &self,
        Filters { packed, conv, .. }: Filters<'a>,
        scratch: &'s mut [i32],
        pixels: usize,
    ) -> Option<Self::Tile<'a, 's>> {
        let (depth, range) = (conv.depth().next_multiple_of(4), OutputRange::new(packed.header));
        Some(Tiler {
            frame: Frame { patches: [ptr::null(); PIXELS], outputs: [ptr::null_mut(); PIXELS], depth, range },
            packed,
            channels: conv.group_filters,
            scratch,
            routine: self.routine,
            tiled_left: if self.routine.is_some() { pixels / PIXELS * PIXELS } else { 0 },
        })
    }

    #[inline(always)]
    fn add<'a>(tile: &mut Self::Tile<'a, '_>, patches: &Patches<'_>, segment: &Segment<'a>) -> Option<()> {
        tile.run(patches, segment)
    }
}

/// A tile that is being filled.
struct Tiler<'a> {
    /// Each filled slot has a patch of `depth` values, and an output of `channels` bytes.
    frame: Frame,
    packed: Packed<'a>,
    channels: usize,
    /// Room for a patch in each slot. Filled slots may point into it, so it is never borrowed whole
    /// meanwhile.
    scratch: *mut [i32],
    routine: Option<Routine>,
    /// The pixels still to come that make whole tiles.
    tiled_left: usize,
}

impl Tiler<'_> {
    #[inline(always)]
    fn run(&mut self, patches: &Patches<'_>, segment: &Segment<'_>) -> Option<()> {
        let (words, outputs) = (patches.quads, segment.output);
        let [_, rows, columns, channels] = segment.cells.dims();
        let in_place = self.scratch.len() < words * if self.routine.is_some() { PIXELS } else { 1 };
        let is_one_run =
            rows == 1 && columns == 1 && channels == 4 * words && segment.cells.strides()[3] == 1;
        if (in_place && !is_one_run) || outputs.dims()[1] != self.channels || 4 * words != self.frame.depth {
            return None;
        }
        for pixel in 0..outputs.dims()[0] {
            let (output, slot) = (outputs.at(pixel)?, self.tiled_left.wrapping_neg() % PIXELS);
            let patch = if in_place {
                segment.cells.at(pixel)?.as_ptr()
            } else {
                let start = self.scratch.cast::<i32>().wrapping_add(slot * words);
                // SAFETY: the scratch was just measured, and no filled slot points to these words.
                patches.copy_to::<RiscV>(pixel, unsafe { slice::from_raw_parts_mut(start, words) })?;
                start.cast()
            };
            if self.tiled_left == 0 {
                // SAFETY: either way the patch has `depth` values.
                unsafe { gemv::multiply(&self.packed, patch, self.frame.depth, &output) }?;
                continue;
            }
            (self.frame.patches[slot], self.frame.outputs[slot]) = (patch, output.contiguous()?.as_ptr());
            self.tiled_left -= 1;
            if slot == PIXELS - 1 {
                self.multiply()?;
            }
        }
        Some(())
    }

    /// Computes a full tile. A last panel with spare lanes goes through a buffer.
    #[inline(never)]
    fn multiply(&mut self) -> Option<()> {
        let (routine, panel_words) = (self.routine?, LANES + self.frame.depth + SCALING_WORDS);
        let (whole, rest) = (self.channels / LANES, self.channels % LANES);
        let panels = self.packed.panels.get(..self.channels.div_ceil(LANES) * panel_words)?.as_ptr();
        if whole > 0 {
            // SAFETY: every slot is filled, binding keeps the depth above zero, and the panels were just
            // measured.
            unsafe { routine(&self.frame, panels, whole * LANES) };
        }
        if rest > 0 {
            let mut buffered = [[0; LANES]; PIXELS];
            let buffers = buffered.each_mut().map(|buffered| buffered.as_mut_ptr());
            let outputs = core::mem::replace(&mut self.frame.outputs, buffers);
            // SAFETY: as above, for the last panel and four bytes of buffer. Each output ends with `rest`
            // bytes.
            unsafe {
                routine(&self.frame, panels.add(whole * panel_words), LANES);
                for (output, buffered) in outputs.iter().zip(&buffered) {
                    buffered
                        .iter()
                        .take(rest)
                        .enumerate()
                        .for_each(|(lane, &value)| output.add(whole * LANES + lane).write(value));
                }
            }
        }
        Some(())
    }
}
