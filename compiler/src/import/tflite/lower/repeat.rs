//! Operators that repeat their input.

use super::Lowering;
use super::movement::regrouped;
use crate::build::{Result, unsupported};

pub(super) fn tile(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (input, copies) = (it.any_input(0)?, it.lengths(1)?);
    if copies.len() != input.rank() {
        return Err(unsupported!("it tiles {} axes of {input}", copies.len()));
    }
    let axes = || copies.iter().copied().zip(input.shape().iter().copied());
    let output = it.moved_output(
        0,
        &input,
        &axes().map(|(copies, len)| copies.saturating_mul(len)).collect::<Vec<_>>(),
    )?;
    let tile: Vec<_> = axes().flat_map(|(_, len)| [1, len]).collect();
    let tiles: Vec<_> = axes().flat_map(|(copies, len)| [copies, len]).collect();
    it.copy(&regrouped(&input, &tile), &regrouped(&output, &tiles))
}

pub(super) fn broadcast_to(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (input, shape) = (it.any_input(0)?, it.lengths(1)?);
    let output = it.moved_output(0, &input, &shape)?;
    let view = input.broadcast(&shape);
    it.copy(
        &view.ok_or_else(|| unsupported!("its input, {input}, does not broadcast to {shape:?}"))?,
        &output,
    )
}

pub(super) fn fill(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (shape, value) = (it.lengths(0)?, it.scalar_input(1)?);
    let output = it.moved_output(0, &value, &shape)?;
    it.copy(&value, &output)
}

/// As in TFLM, a quantised tensor gets code 0 and not its zero point.
pub(super) fn zeros_like(it: &mut Lowering<'_, '_>) -> Result<()> {
    let input = it.any_input(0)?;
    let (zero, output) =
        (it.zero_among(&input.with_quantization(None)), it.moved_output(0, &input, input.shape())?);
    it.copy(&zero, &output)
}
