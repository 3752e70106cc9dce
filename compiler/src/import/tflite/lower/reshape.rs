//! Operators that only change a shape. They become views, and cost nothing.

use super::Lowering;
use super::options::axis;
use crate::build::{Result, unsupported};
use crate::import::tflite::decode::schema::{self, ReshapeOptions, SqueezeOptions};

pub(super) fn reshape(it: &mut Lowering<'_, '_>) -> Result<()> {
    let input = it.any_input(0)?;
    let wanted = match (it.optional_input(1)?, it.options::<ReshapeOptions<'_>>()?.new_shape()?) {
        (Some(shape), _) if shape.shape()?.len() == 1 => it.integers(1)?,
        // Old converters wrote a scalar's shape as `[0]`.
        (_, Some(shape)) if shape.iter().eq([0]) => Vec::new(),
        (_, Some(shape)) => shape.iter().map(i64::from).collect(),
        (_, None) => it.stored_output()?.shape()?.into_iter().map(|dim| dim as i64).collect(),
    };
    let shape = fill_wildcard(&wanted, input.elements());
    let shape = shape.ok_or_else(|| unsupported!("its input, {input}, cannot take the shape {wanted:?}"))?;
    it.give(0, &input, &shape)
}

/// The shape with `elements` elements that `wanted` describes, where one -1 may stand for the rest.
fn fill_wildcard(wanted: &[i64], elements: usize) -> Option<Vec<usize>> {
    let mut known = wanted.iter().filter(|&&dim| dim != -1);
    let product = known.try_fold(1_usize, |product, &dim| product.checked_mul(dim.try_into().ok()?))?;
    let rest = match wanted.iter().filter(|&&dim| dim == -1).count() {
        0 => 1,
        1 => elements.checked_div(product)?,
        _ => return None,
    };
    (product * rest == elements).then(|| wanted.iter().map(|&dim| dim.try_into().unwrap_or(rest)).collect())
}

pub(super) fn expand_dims(it: &mut Lowering<'_, '_>) -> Result<()> {
    let input = it.any_input(0)?;
    let mut shape = input.shape().to_vec();
    shape.insert(it.axis_input(1, input.rank() + 1)?, 1);
    it.give(0, &input, &shape)
}

pub(super) fn squeeze(it: &mut Lowering<'_, '_>) -> Result<()> {
    let input = it.any_input(0)?;
    let named = schema::items(it.options::<SqueezeOptions<'_>>()?.squeeze_dims()?);
    let named =
        named.into_iter().map(|index| axis(index.into(), input.rank())).collect::<Result<Vec<_>>>()?;
    if let Some(long) = named.iter().find(|&&axis| input.shape()[axis] != 1) {
        return Err(unsupported!("axis {long} of its input, {input}, is not of length 1"));
    }
    let goes = |axis, dim| if named.is_empty() { dim == 1 } else { named.contains(&axis) };
    let shape: Vec<_> = input
        .shape()
        .iter()
        .enumerate()
        .filter(|&(axis, &dim)| !goes(axis, dim))
        .map(|(_, &dim)| dim)
        .collect();
    it.give(0, &input, &shape)
}
