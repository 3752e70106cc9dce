//! Feeds Winograd's products four tiles at a time.

use core::{mem, ptr};

use super::asm::winograd::{multiply, transform};
use super::format::winograd::{BLOCK_WORDS, FILTERS, TILES, panel_words};
use crate::kernel::nest::int8::Layer;
use crate::kernel::nest::int8::winograd::for_each_tile;

pub(super) fn run(layer: &mut Layer<'_>) -> Option<()> {
    let (channels, filters) = (layer.input.dims()[3], layer.output.dims()[3]);
    let is_adjacent = layer.input.strides()[3] == 1 && (layer.output.strides()[3] == 1 || filters == 1);
    (is_adjacent && channels > 0 && channels.is_multiple_of(4) && filters > 0).then_some(())?;
    let panels = layer.packed.panels.get(..filters.div_ceil(FILTERS).checked_mul(panel_words(channels))?)?;
    let block_words = BLOCK_WORDS.checked_mul(channels / 2 + FILTERS)?;
    let (blocks, padding) = mem::take(&mut layer.scratch).split_at_mut_checked(block_words)?;
    let (blocks, padding) = (blocks.as_mut_ptr(), padding.get_mut(..channels / 4)?);
    for word in &mut *padding {
        *word = bytemuck::cast([layer.packed.header.input_zero_point; 4]);
        keep_rolled!();
    }

    let (mut outputs, mut filled) = ([[ptr::null_mut(); 4]; TILES], 0);
    // SAFETY: the panels and the blocks were measured for these counts, and the outputs are pixels of adjacent filters.
    let finish =
        |outputs: &[_]| unsafe { multiply((panels.as_ptr(), filters), (blocks, channels / 2), outputs) };
    for_each_tile(layer, padding.as_ptr().cast(), |cells, pixels| {
        let slot = filled % TILES;
        // SAFETY: each cell is the padding or a pixel of adjacent channels, and each block has a word for the slot.
        unsafe { transform(cells, blocks.add(slot), channels) };
        (outputs[slot], filled) = (pixels, slot + 1);
        if filled == TILES {
            finish(&outputs);
        }
    })?;
    if let Some(last @ [_, ..]) = outputs.get(..filled % TILES) {
        finish(last);
    }
    Some(())
}
