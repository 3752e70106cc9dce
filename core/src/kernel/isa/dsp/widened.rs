//! Widens a fully connected layer's input, and multiplies it by panels of eight filters.

use super::asm::widened::{multiply, widen};
use super::format::scaling::SCALING_WORDS;
use super::format::widened::FILTERS;
use crate::kernel::nest::int8::Layer;

pub(super) fn run(layer: &mut Layer<'_>) -> Option<()> {
    let (input, output) = (layer.input.line([0; 4])?.contiguous()?, layer.output.line([0; 4])?.contiguous()?);
    let (quads, last, shared) =
        (input.len() / 4, output.len().checked_sub(FILTERS)?, layer.packed.table.first_chunk());
    let panel_words = FILTERS * (1 + quads + if shared.is_some() { 0 } else { SCALING_WORDS });
    let panels = layer.packed.panels.get(..output.len().div_ceil(FILTERS).checked_mul(panel_words)?)?;
    let values = layer.scratch.get_mut(..2 * quads).filter(|_| quads > 0)?;
    // SAFETY: the input has those quads, and the values twice as many words.
    let sum = unsafe { widen(input.as_ptr(), values.as_mut_ptr(), quads) };
    let whole = output.len() / FILTERS;
    // SAFETY: the panels were measured for this depth, and the output has a byte for each of their filters. A last
    // one that is not whole ends with the output.
    unsafe {
        multiply((panels.as_ptr(), whole), shared, (values, sum), output.as_ptr());
        if !output.len().is_multiple_of(FILTERS) {
            multiply(
                (panels.as_ptr().add(whole * panel_words), 1),
                shared,
                (values, sum),
                output.as_ptr().add(last),
            );
        }
    }
    Some(())
}
