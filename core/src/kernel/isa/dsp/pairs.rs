//! Feeds the requantising matrix product two pixels at a time. Narrow layers spend much of their time here,
//! so it checks once for each row segment, where the shared tiler does for each pixel.

use super::asm::gemm::{Routine, multiply};
use super::asm::rows::widen_pair;
use super::gemm::{Panels, Requantizing};
use super::load::Loader;
use super::pack::TILE_QUAD_WORDS;
use crate::kernel::nest::int8::Layer;
use crate::kernel::nest::int8::gemm::{Filters, Gemv, Tiling, run_tiled};
use crate::kernel::nest::int8::patch::Patches;
use crate::kernel::nest::sweep::Segment;
use crate::tensor::GridMut;

/// Only the routine differs from mode to mode, so an image holds the loops around it once.
pub(super) fn run<const MODE: u8>(layer: &mut Layer<'_>) -> Option<()> {
    run_with(layer, Routine::of::<MODE>())
}

#[inline(never)]
fn run_with(layer: &mut Layer<'_>, routine: Routine) -> Option<()> {
    run_tiled(layer, InPairs(routine))
}

struct InPairs(Routine);

impl Tiling for InPairs {
    type Tile<'a, 's> = Pairs<'a, 's>;

    #[inline(always)]
    fn start<'a, 's>(
        &self,
        filters: Filters<'a>,
        scratch: &'s mut [i32],
        left: usize,
    ) -> Option<Self::Tile<'a, 's>> {
        let panels = Requantizing::group(filters)?;
        (panels.shared.is_none() && scratch.len() >= TILE_QUAD_WORDS * panels.quads).then_some(())?;
        Some(Pairs { panels, routine: self.0, scratch, waiting: None, left })
    }

    #[inline(always)]
    fn add<'a>(pairs: &mut Self::Tile<'a, '_>, patches: &Patches<'_>, segment: &Segment<'a>) -> Option<()> {
        pairs.run(patches, &segment.output)
    }
}

struct Pairs<'a, 's> {
    /// They have scalings of their own.
    panels: Panels<'a>,
    routine: Routine,
    /// It starts with a tile as deep as the panels.
    scratch: &'s mut [i32],
    /// The output of the pixel in the tile's first slot, which has a byte for each of the panels' channels.
    waiting: Option<*mut i8>,
    /// The pixels still to come.
    left: usize,
}

impl<'a> Pairs<'a, '_> {
    #[inline(always)]
    fn run(&mut self, patches: &Patches<'_>, outputs: &GridMut<'a, i8, 2>) -> Option<()> {
        let loader = Loader::new(patches)?;
        self.panels.fits(outputs.at(0)?).then_some(())?;
        let (pixels, mut pixel) = (outputs.dims()[0], 0);
        let takes_pairs =
            patches.quads == self.panels.quads && (!patches.in_words || patches.in_place(0).is_some());
        while pixel < pixels {
            if takes_pairs && self.waiting.is_none() && pixels - pixel >= 2 {
                let pairs = (pixels - pixel) / 2;
                // SAFETY: the outputs fit, and the rest was just checked.
                unsafe { self.run_pairs(loader, outputs, pixel, pairs) }?;
                (pixel, self.left) = (pixel + 2 * pairs, self.left - 2 * pairs);
                continue;
            }
            let output = outputs.at(pixel)?;
            self.left -= 1;
            if let Some(first) = self.waiting.take() {
                loader.load(pixel, 1, self.scratch)?;
                // SAFETY: both outputs are pixels of a row segment that fits the panels.
                unsafe { self.multiply([first, output.as_ptr()]) };
            } else if self.left > 0 {
                loader.load(pixel, 0, self.scratch)?;
                self.waiting = Some(output.as_ptr());
            } else {
                Requantizing::multiply_one(&self.panels, patches, pixel, self.scratch, output)?;
            }
            pixel += 1;
        }
        Some(())
    }

    /// Runs whole pairs from pixel `first` on, straight from the input or by way of the scratch after the tile.
    ///
    /// # Safety
    /// The outputs fit the panels and have those pixels. The patches are as deep as the panels, and in
    /// place if they are in words.
    #[inline(never)]
    unsafe fn run_pairs(
        &mut self,
        loader: Loader<'_, '_>,
        outputs: &GridMut<'_, i8, 2>,
        first: usize,
        pairs: usize,
    ) -> Option<()> {
        let (patches, quads) = (loader.patches(), self.panels.quads);
        let inputs = patches.runs.narrow(0, first, 2 * pairs)?;
        let (mut from, mut to) = (inputs.as_ptr().cast_const(), outputs.at(first)?.as_ptr());
        for pixel in (0..pairs).map(|pair| first + 2 * pair) {
            let (next_from, next_to) =
                (from.wrapping_offset(inputs.strides()[0]), to.wrapping_offset(outputs.strides()[0]));
            let mut values = [from, next_from];
            if !patches.in_words {
                let lined_up = self.scratch.get_mut(TILE_QUAD_WORDS * quads..)?;
                loader.copy(pixel, lined_up)?;
                loader.copy(pixel + 1, lined_up.get_mut(quads..)?)?;
                values = [0, quads].map(|start| lined_up.as_ptr().wrapping_add(start).cast());
            }
            // SAFETY: the values are two whole patches, and the caller vouches for the outputs.
            unsafe {
                widen_pair(values, self.scratch.as_mut_ptr(), quads);
                self.multiply([to, next_to]);
            }
            (from, to) = (
                next_from.wrapping_offset(inputs.strides()[0]),
                next_to.wrapping_offset(outputs.strides()[0]),
            );
        }
        Some(())
    }

    /// # Safety
    /// Each output has a byte for each of the panels' channels.
    #[inline(never)]
    unsafe fn multiply(&self, outputs: [*mut i8; 2]) {
        let Self { panels, routine, scratch, .. } = self;
        // SAFETY: the fields' invariants cover the tile and the scalings, and `for_outputs` the rest.
        unsafe {
            panels.for_outputs(outputs, |weights, count, outputs| {
                multiply(*routine, weights, count, scratch.as_ptr(), panels.quads, outputs, panels.rounding);
            });
        }
    }
}
