//! What the operators that only move elements share. Like TFLite, they copy codes whatever their scales.

use tensorlet::DType::{I8, I16, U8};

use super::{Lowering, options};
use crate::build::{Result, damaged, unsupported};
use crate::graph::Value;

impl Lowering<'_, '_> {
    /// An output for elements of `source`.
    pub(super) fn moved_output(&mut self, position: usize, source: &Value, shape: &[usize]) -> Result<Value> {
        let output = self.any_output_at(position, shape)?;
        if output.dtype() != source.dtype() {
            return Err(damaged!(
                "{} has another type than its source, {source}",
                self.stored_output_at(position)?
            ));
        }
        Ok(output)
    }

    /// Makes an output of the elements of `view`, in order. `shape` has as many.
    pub(super) fn give(&mut self, position: usize, view: &Value, shape: &[usize]) -> Result<()> {
        let output = self.moved_output(position, view, shape)?;
        match view.reshaped(shape) {
            Some(view) => self.copy(&view, &output),
            None => self.copy(view, &regrouped(&output, view.shape())),
        }
    }

    /// A constant input whose elements are counts.
    pub(super) fn lengths(&mut self, position: usize) -> Result<Vec<usize>> {
        let (stored, values) = (self.stored_input(position)?, self.integers(position)?);
        let length = |&value: &i64| usize::try_from(i32::try_from(value).ok()?).ok();
        let lengths: Option<_> = values.iter().map(length).collect();
        lengths.ok_or_else(|| {
            unsupported!("{stored} is {values:?}, but must hold lengths from 0 to {}", i32::MAX)
        })
    }

    /// A constant input with a length before and a length after each of `axes` axes.
    pub(super) fn margins(&mut self, position: usize, axes: usize) -> Result<Vec<[usize; 2]>> {
        let lengths = self.lengths(position)?;
        if lengths.len() != 2 * axes {
            return Err(unsupported!(
                "{} must have two lengths for each of {axes} axes",
                self.stored_input(position)?
            ));
        }
        Ok(lengths.as_chunks().0.to_vec())
    }

    /// A constant input that names one of `rank` axes.
    pub(super) fn axis_input(&mut self, position: usize, rank: usize) -> Result<usize> {
        match self.integers(position)?[..] {
            [index] => options::axis(index, rank),
            _ => Err(damaged!("{} must name one axis", self.stored_input(position)?)),
        }
    }

    /// An input with one element, as a scalar.
    pub(super) fn scalar_input(&mut self, position: usize) -> Result<Value> {
        let (stored, value) = (self.stored_input(position)?, self.any_input(position)?);
        value.reshaped(&[]).ok_or_else(|| unsupported!("{stored} is {value}, but must have one element"))
    }

    /// The scalar that stands for zero among the elements of `like`.
    pub(super) fn zero_among(&mut self, like: &Value) -> Value {
        let code = if matches!(like.dtype(), I8 | U8 | I16) { like.codes().zero_point() } else { 0 };
        let bytes = i64::from(code).to_le_bytes()[..like.dtype().size()].to_vec();
        self.constant_bytes(like.dtype(), &[], bytes.into())
    }
}

/// The same elements under a shape with as many, for a value that is contiguous or only has its axes split.
pub(super) fn regrouped(value: &Value, shape: &[usize]) -> Value {
    value.reshaped(shape).expect("the strides allow the shape")
}
