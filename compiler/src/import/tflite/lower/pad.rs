//! Padding. No element of the output is written twice.

use super::Lowering;
use crate::build::{Result, damaged, unsupported};
use crate::graph::Value;
use crate::import::tflite::decode::schema::MirrorPadOptions;

/// PAD and PADV2.
pub(super) fn pad(it: &mut Lowering<'_, '_>) -> Result<()> {
    let input = it.any_input(0)?;
    let margins = it.margins(1, input.rank())?;
    let mut interior = padded_output(it, &input, &margins)?;
    let padding =
        if it.optional_input(2)?.is_some() { it.scalar_input(2)? } else { it.zero_among(&interior) };
    if padding.dtype() != input.dtype() {
        return Err(damaged!("{} has another type than the tensor that it pads", it.stored_input(2)?));
    }
    for (axis, (&len, &[before, after])) in input.shape().iter().zip(&margins).enumerate() {
        it.copy(&padding, &interior.narrowed(axis, 0, before))?;
        it.copy(&padding, &interior.narrowed(axis, before + len, after))?;
        interior = interior.narrowed(axis, before, len);
    }
    it.copy(&input, &interior)
}

pub(super) fn mirror_pad(it: &mut Lowering<'_, '_>) -> Result<()> {
    let input = it.any_input(0)?;
    let margins = it.margins(1, input.rank())?;
    // REFLECT leaves the edge out of the mirror image, and SYMMETRIC repeats it.
    let skipped = match it.options::<MirrorPadOptions<'_>>()?.mode()? {
        0 => 1,
        1 => 0,
        mode => return Err(damaged!("there is no mirror padding mode {mode}")),
    };
    let mut copies = vec![(input.clone(), padded_output(it, &input, &margins)?)];
    for (axis, (&len, &[before, after])) in input.shape().iter().zip(&margins).enumerate() {
        if before.max(after) > len.saturating_sub(skipped) {
            return Err(unsupported!(
                "axis {axis} of its input, {input}, is too short to mirror by {}",
                before.max(after)
            ));
        }
        let thirds = |(from, to): &(Value, Value)| {
            let mirrored =
                |start, len| from.narrowed(axis, start, len).stepped(axis, len.max(1) - 1, len, -1);
            [
                (mirrored(skipped, before), to.narrowed(axis, 0, before)),
                (from.clone(), to.narrowed(axis, before, len)),
                (
                    mirrored(len.saturating_sub(skipped + after), after),
                    to.narrowed(axis, before + len, after),
                ),
            ]
        };
        copies = copies.iter().flat_map(thirds).filter(|(_, to)| to.elements() > 0).collect();
    }
    copies.iter().try_for_each(|(from, to)| it.copy(from, to))
}

fn padded_output(it: &mut Lowering<'_, '_>, input: &Value, margins: &[[usize; 2]]) -> Result<Value> {
    let padded = |(len, &[before, after]): (&usize, &[usize; 2])| len.saturating_add(before + after);
    it.moved_output(0, input, &input.shape().iter().zip(margins).map(padded).collect::<Vec<_>>())
}
