//! The product of one pixel, and those that hand back accumulators, behind checks of everything that they rely on.

use core::ptr;

use super::asm::gemm::Routine;
use super::asm::widen::{Source, widen};
use super::asm::{self, ACC32, SIGNED};
use super::format::panels::{BIAS_WORDS, PANEL_SCALING_WORDS, PIXELS, pair_words};
use super::format::scaling::ACC_SHIFT;
use super::load::Loader;
use crate::kernel::nest::int8::LANES;
use crate::kernel::nest::int8::gemm::{Accumulators, Filters, Gemv};
use crate::kernel::nest::int8::patch::Patches;
use crate::tensor::{Grid, GridMut};

/// The most quads whose total always survives being held shifted: `512 * 128 * 127 < 2^23`.
const BLOCK_QUADS: usize = 128;

/// Requantises a lone pixel in the assembly. It takes the `SIGNED` routine even with a ReLU, since that costs little
/// time and saves flash.
pub(super) struct Requantizing<const FULL: bool>;

/// Hands back accumulators.
pub(super) struct Plain;

/// The panels of one group, measured.
pub(super) struct Panels<'a> {
    /// Exactly enough panels for `channels`, each with `quads` of weights. Neither count is zero.
    words: &'a [i32],
    panel_words: usize,
    channels: usize,
    quads: usize,
    /// The scalings, if the panels have none of their own.
    shared: Option<&'a [i32; PANEL_SCALING_WORDS]>,
}

impl<const FULL: bool> Gemv for Requantizing<FULL> {
    type Group<'a> = Panels<'a>;

    #[inline(always)]
    fn group(Filters { packed, conv, .. }: Filters<'_>) -> Option<Panels<'_>> {
        // Binding keeps these above zero, and their products far from overflow.
        let (channels, quads) = (conv.group_filters, conv.depth().div_ceil(4));
        let shared = packed.table.first_chunk();
        let panel_words = BIAS_WORDS + 4 * quads + if shared.is_some() { 0 } else { PANEL_SCALING_WORDS };
        let words = packed.panels.get(..channels.div_ceil(LANES) * panel_words)?;
        Some(Panels { words, panel_words, channels, quads, shared })
    }

    #[inline(always)]
    fn multiply_one(
        &Panels { words, panel_words, channels, quads, shared }: &Panels<'_>,
        patches: &Patches<'_>,
        pixel: usize,
        scratch: &mut [i32],
        output: GridMut<'_, i8, 1>,
    ) -> Option<()> {
        let values = match patches.in_place(pixel) {
            Some(values) => values.as_ptr().cast_const(),
            None => Loader::new(patches)?.copy(pixel, scratch).map(|()| scratch.as_ptr().cast())?,
        };
        let output =
            output.contiguous().filter(|output| patches.quads == quads && output.len() == channels)?;
        let (whole, shared) = (channels / LANES, shared.map_or(ptr::null(), |shared| shared.as_ptr()));
        // SAFETY: the values are a whole patch, and each call has its panels and four bytes for each.
        let multiply = |first: usize, panels, output| unsafe {
            let weights = words.as_ptr().add(first * panel_words);
            asm::gemv::multiply::<SIGNED, FULL>(weights, panels, shared, values, quads, output);
        };
        if whole > 0 {
            multiply(0, whole, output.as_ptr());
        }
        // A panel with spare lanes goes through a buffer.
        if let rest @ 1.. = channels % LANES {
            let mut buffered = [0; LANES];
            multiply(whole, 1, buffered.as_mut_ptr());
            output.narrow(0, whole * LANES, rest)?.fill_from(buffered.into_iter());
        }
        Some(())
    }
}

/// How many words of adjacent bytes `values` is, if it is at least one and nothing is left over.
#[inline(always)]
fn whole_quads(values: Grid<'_, i8, 1>) -> Option<usize> {
    (values.contiguous().is_some() && values.len().is_multiple_of(4) && values.len() > 0)
        .then_some(values.len() / 4)
}

impl Accumulators<PIXELS> for Plain {
    /// The scratch is a tile of one pair, and then room to line a patch up.
    #[inline(never)]
    fn load(patches: &Patches<'_>, pixel: usize, slot: usize, scratch: &mut [i32]) -> Option<()> {
        let (loader, words) = (Loader::new(patches)?, pair_words(2 * patches.quads));
        let (tile, lined_up) = scratch.split_at_mut_checked(words)?;
        let source = match loader.in_place().filter(|_| patches.in_words && pixel < patches.runs.dims()[0]) {
            Some(first) => first.at(pixel),
            None => loader
                .copy(pixel, lined_up)
                .and_then(|()| Source::lined_up(lined_up, 1, 4 * patches.quads))?,
        };
        // SAFETY: the source is one patch, which `Loader` has found to lie within the quads that the tile has.
        unsafe { widen(source, (ptr::null_mut(), 0), (tile.as_mut_ptr(), words), [slot % PIXELS, 1]) };
        Some(())
    }

    #[inline(always)]
    fn tile_accs(panel: &[i32], tile: &[i32]) -> Option<[[i32; LANES]; PIXELS]> {
        let (panel, tile) = (panel.as_chunks::<4>().0, tile.get(PIXELS..)?.as_chunks::<4>().0);
        let mut accs = [[0; LANES]; PIXELS];
        for (weights, tile) in panel.chunks(BLOCK_QUADS).zip(tile.chunks(BLOCK_QUADS)) {
            let (routine, tile) = (const { Routine::of::<ACC32, false>() }, tile.get(..weights.len())?);
            // SAFETY: a chunk is never empty, the tile is as long as it, and a quad is two steps.
            let mixed =
                unsafe { routine.accs(weights.as_ptr().cast(), tile.as_ptr().cast(), 2 * tile.len()) };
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
                asm::gemv::multiply::<ACC32, false>(
                    weights.as_ptr().cast(),
                    1,
                    ptr::null(),
                    values.as_ptr(),
                    quads,
                    output,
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
