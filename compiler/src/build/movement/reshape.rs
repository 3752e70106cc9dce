//! Operators that only change a shape. They become views, and cost nothing.

use crate::build::{Builder, Output, Result, limits, shapes, unsupported};
use crate::graph::Value;

impl Builder {
    /// One length in `wanted` may be -1, which stands for the rest of the elements.
    pub(crate) fn reshape(&mut self, input: &Value, wanted: &[i64], output: &Output) -> Result<Value> {
        let shape = fill_wildcard(wanted, input.elements());
        let shape =
            shape.ok_or_else(|| unsupported!("its input, {input}, cannot take the shape {wanted:?}"))?;
        self.materialize(input, &shape, output)
    }

    /// Inserts axes of length 1, which are `axes` of the result.
    pub(crate) fn expand_dims(&mut self, input: &Value, axes: &[i64], output: &Output) -> Result<Value> {
        let rank = input.rank() + axes.len();
        limits::check_shape(output, &vec![1; rank])?;
        let (axes, mut lengths) = (shapes::distinct_axes(axes, rank)?, input.shape().iter().copied());
        let length = |axis| if axes.contains(&axis) { Some(1) } else { lengths.next() };
        self.materialize(input, &(0..rank).filter_map(length).collect::<Vec<_>>(), output)
    }

    /// Drops `axes`, or every axis of length 1 if none is named.
    pub(crate) fn squeeze(&mut self, input: &Value, axes: &[i64], output: &Output) -> Result<Value> {
        let axes = shapes::axes(axes, input.rank())?;
        if let Some(long) = axes.iter().find(|&&axis| input.shape()[axis] != 1) {
            return Err(unsupported!("axis {long} of its input, {input}, is not of length 1"));
        }
        let stays =
            |&(axis, &len): &(usize, &usize)| if axes.is_empty() { len != 1 } else { !axes.contains(&axis) };
        let shape: Vec<_> = input.shape().iter().enumerate().filter(stays).map(|(_, &len)| len).collect();
        self.materialize(input, &shape, output)
    }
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
