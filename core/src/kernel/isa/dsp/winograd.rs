//! Feeds Winograd's products four tiles at a time.

use core::mem;

use super::asm::winograd::{multiply, transform};
use super::format::winograd::{BLOCK_WORDS, FILTERS, TILES, panel_words};
use crate::kernel::nest::int8::Layer;
use crate::kernel::nest::int8::winograd::{adjacent_counts, in_groups};

pub(super) fn run(layer: &mut Layer<'_>) -> Option<()> {
    let [channels, filters] = adjacent_counts(layer)?;
    let panels = layer.packed.panels.get(..filters.div_ceil(FILTERS).checked_mul(panel_words(channels))?)?;
    let block_words = BLOCK_WORDS.checked_mul(channels / 2 + FILTERS)?;
    let (blocks, padding) = mem::take(&mut layer.scratch).split_at_mut_checked(block_words)?;
    let blocks = blocks.as_mut_ptr();
    in_groups::<TILES>(
        layer,
        padding.get_mut(..channels / 4)?,
        // SAFETY: each cell is the padding or a pixel of adjacent channels, and each block has a word for the slot.
        |cells, slot| unsafe { transform(cells, blocks.add(slot), channels) },
        // SAFETY: the panels and the blocks were measured for these counts, and the outputs are pixels of adjacent filters.
        |outputs| unsafe { multiply((panels.as_ptr(), filters), (blocks, channels / 2), outputs) },
    )
}
