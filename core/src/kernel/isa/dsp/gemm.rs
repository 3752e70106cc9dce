//! The matrix-product routines, behind checks of everything that they rely on.

use core::ptr;

use super::asm::gemm::Routine;
use super::asm::{self, ACC32, SIGNED};
use super::load::Loader;
use super::pack::{BIAS_WORDS, PIXELS, TILE_QUAD_WORDS};
use super::scaling::ACC_SHIFT;
use crate::kernel::nest::int8::LANES;
use crate::kernel::nest::int8::gemm::{Accumulators, Filters, Gemv};
use crate::kernel::nest::int8::patch::Patches;
use crate::kernel::nest::int8::scaling::SCALING_WORDS;
use crate::tensor::{Grid, GridMut};

/// The most quads whose total always survives being held shifted: `512 * 128 * 127 < 2^23`.
const BLOCK_QUADS: usize = 128;

/// Requantises in the assembly. A lone pixel always takes the `SIGNED` routine, even with a ReLU, since that
/// costs little time and saves flash.
pub(super) struct Requantizing;

/// Hands back accumulators.
pub(super) struct Plain;

/// The panels of one group, measured.
pub(super) struct Panels<'a> {
    /// Exactly enough panels for `channels`, each with `quads` of weights. Neither count is zero.
    words: &'a [i32],
    panel_words: usize,
    channels: usize,
    pub(super) quads: usize,
    /// The scalings, if the panels have none of their own.
    pub(super) shared: Option<&'a [i32; SCALING_WORDS]>,
    pub(super) rounding: i32,
}

impl Gemv for Requantizing {
    type Group<'a> = Panels<'a>;

    #[inline(always)]
    fn group(Filters { packed, conv, .. }: Filters<'_>) -> Option<Panels<'_>> {
        // Binding keeps these above zero, and their products far from overflow.
        let (channels, quads) = (conv.group_filters, conv.depth().div_ceil(4));
        let shared = packed.table.first_chunk();
        let panel_words = BIAS_WORDS + 4 * quads + if shared.is_some() { 0 } else { SCALING_WORDS };
        let words = packed.panels.get(..channels.div_ceil(LANES) * panel_words)?;
        let rounding = asm::rounding(packed.header.output_zero_point);
        Some(Panels { words, panel_words, channels, quads, shared, rounding })
    }

    #[inline(never)]
    fn multiply_one(
        panels: &Panels<'_>,
        patches: &Patches<'_>,
        pixel: usize,
        scratch: &mut [i32],
        output: GridMut<'_, i8, 1>,
    ) -> Option<()> {
        let values = match patches.in_place(pixel) {
            Some(values) => values.as_ptr().cast_const(),
            None => Loader::new(patches)?.copy(pixel, scratch).map(|()| scratch.as_ptr().cast())?,
        };
        (patches.quads == panels.quads && panels.fits(output)).then_some(())?;
        let shared = panels.shared.map_or(ptr::null(), |shared| shared.as_ptr());
        // SAFETY: the values are a whole patch, the output was just measured, and `for_outputs` vouches for
        // the rest.
        unsafe {
            panels.for_outputs([output.as_ptr()], |weights, count, [output]| {
                asm::gemv::multiply::<SIGNED>(
                    weights,
                    count,
                    shared,
                    values,
                    panels.quads,
                    output,
                    panels.rounding,
                );
            });
        }
        Some(())
    }
}

impl Panels<'_> {
    #[inline(always)]
    pub(super) fn fits(&self, output: GridMut<'_, i8, 1>) -> bool {
        output.len() == self.channels && output.contiguous().is_some()
    }

    /// Calls `multiply` with the weights of a positive number of panels, and four bytes for each at
    /// every output. A last panel with spare lanes goes through a buffer.
    ///
    /// # Safety
    /// Each output has a byte for each channel.
    #[inline(always)]
    pub(super) unsafe fn for_outputs<const P: usize>(
        &self,
        outputs: [*mut i8; P],
        multiply: impl Fn(*const i32, usize, [*mut i8; P]),
    ) {
        let (whole, rest) = (self.channels / LANES, self.channels % LANES);
        if whole > 0 {
            multiply(self.words.as_ptr(), whole, outputs);
        }
        if rest > 0 {
            let mut buffered = [[0; LANES]; P];
            let last = self.words.as_ptr().wrapping_add(whole * self.panel_words);
            multiply(last, 1, buffered.each_mut().map(|buffered| buffered.as_mut_ptr()));
            for lane in (0..rest).inspect(|_| keep_rolled!()) {
                for (output, buffered) in outputs.iter().zip(&buffered) {
                    // SAFETY: this is one of the channels.
                    unsafe { output.add(whole * LANES + lane).write(buffered[lane % LANES]) };
                }
            }
        }
    }
}

/// How many words of adjacent bytes `values` is, if it is at least one and nothing is left over.
#[inline(always)]
fn whole_quads(values: Grid<'_, i8, 1>) -> Option<usize> {
    (values.contiguous().is_some() && values.len().is_multiple_of(4) && values.len() > 0)
        .then_some(values.len() / 4)
}

impl Accumulators<PIXELS> for Plain {
    #[inline(always)]
    fn load(patches: &Patches<'_>, pixel: usize, slot: usize, tile: &mut [i32]) -> Option<()> {
        Loader::new(patches)?.load(pixel, slot, tile)
    }

    #[inline(always)]
    fn tile_accs(panel: &[i32], tile: &[i32]) -> Option<[[i32; LANES]; PIXELS]> {
        let (panel, tile) = (panel.as_chunks::<4>().0, tile.as_chunks::<TILE_QUAD_WORDS>().0);
        let mut accs = [[0; LANES]; PIXELS];
        for (weights, tile) in panel.chunks(BLOCK_QUADS).zip(tile.chunks(BLOCK_QUADS)) {
            let tile = tile.get(..weights.len())?;
            let mut mixed = [[0_i32; LANES]; PIXELS];
            let output = mixed.as_mut_ptr().cast();
            // SAFETY: a chunk is never empty, the tile is as long as it, and `mixed` is eight words.
            unsafe {
                asm::gemm::multiply(
                    Routine::of::<ACC32>(),
                    weights.as_ptr().cast(),
                    1,
                    tile.as_ptr().cast(),
                    tile.len(),
                    [output; 2],
                    0,
                )
            };
            accs.iter_mut().zip(mixed).for_each(|(accs, mixed)| add_unmixed(accs, mixed));
        }
        Some(accs)
    }

    #[inline(always)]
    fn accs(panel: &[i32], values: Grid<'_, i8, 1>) -> Option<[i32; LANES]> {
        let mut accs = [0; LANES];
        for (block, weights) in panel.as_chunks::<4>().0.chunks(BLOCK_QUADS).enumerate() {
            let values = values.narrow(0, 4 * BLOCK_QUADS * block, 4 * weights.len())?;
            let quads = whole_quads(values)?;
            let mut mixed = [0_i32; LANES];
            let output = mixed.as_mut_ptr().cast();
            // SAFETY: there are `quads` of both values and weights, and `mixed` is four words.
            unsafe {
                asm::gemv::multiply::<ACC32>(
                    weights.as_ptr().cast(),
                    1,
                    ptr::null(),
                    values.as_ptr(),
                    quads,
                    output,
                    0,
                )
            };
            add_unmixed(&mut accs, mixed);
        }
        Some(accs)
    }
}

/// An odd lane's accumulator holds its own total, shifted, plus the even lane's.
#[inline(always)]
fn add_unmixed(accs: &mut [i32; LANES], [a, ab, c, cd]: [i32; LANES]) {
    let unmixed = [a, ab.wrapping_sub(a) >> ACC_SHIFT, c, cd.wrapping_sub(c) >> ACC_SHIFT];
    accs.iter_mut().zip(unmixed).for_each(|(acc, part)| *acc = acc.wrapping_add(part));
}
