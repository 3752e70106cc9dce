//! Operators that repeat their input.

use crate::build::shapes::regrouped;
use crate::build::{Builder, Output, Result, unsupported};
use crate::graph::Value;

impl Builder {
    /// Repeats the whole input `copies[i]` times along each axis `i`.
    pub(crate) fn tile(&mut self, input: &Value, copies: &[usize], output: &Output) -> Result<Value> {
        if copies.len() != input.rank() {
            return Err(unsupported!("it tiles {} axes of {input}", copies.len()));
        }
        let axes = || copies.iter().copied().zip(input.shape().iter().copied());
        let shape: Vec<_> = axes().map(|(copies, len)| copies.saturating_mul(len)).collect();
        let result = self.define_moved(output, input, &shape)?;
        let tile: Vec<_> = axes().flat_map(|(_, len)| [1, len]).collect();
        let tiles: Vec<_> = axes().flat_map(|(copies, len)| [copies, len]).collect();
        self.copy(&regrouped(input, &tile), &regrouped(&result, &tiles)).map(|()| result)
    }

    /// With a scalar input, this fills a tensor.
    pub(crate) fn broadcast_to(&mut self, input: &Value, shape: &[usize], output: &Output) -> Result<Value> {
        let result = self.define_moved(output, input, shape)?;
        let view = input.broadcast(shape);
        let view = view.ok_or_else(|| unsupported!("its input, {input}, does not broadcast to {shape:?}"))?;
        self.copy(&view, &result).map(|()| result)
    }
}
