//! An operator as several nodes, each of which takes the result of the one before.

use tensorlet::op::Binary;
use tensorlet::{Activation, DType};

use super::builder::Builder;
use super::output::Output;
use super::refusal::Result;
use crate::graph::{MapOp, Op, Value};

/// An op, and its second input if it has one.
pub(super) type Stage = (Op, Option<Value>);

impl Builder {
    /// An operator that is one node, with a result of this shape.
    pub(super) fn node(
        &mut self,
        op: Op,
        inputs: &[&Value],
        shape: &[usize],
        output: &Output,
    ) -> Result<Value> {
        let result = self.define(output, shape)?;
        self.push(op, inputs, &result).map(|()| result)
    }

    /// Adds an elementwise node that writes a new temporary.
    pub(super) fn mapped(
        &mut self,
        op: MapOp,
        inputs: &[&Value],
        dtype: DType,
        shape: &[usize],
    ) -> Result<Value> {
        let result = self.temporary(dtype, shape, None);
        self.push(Op::Map(op), inputs, &result).map(|()| result)
    }

    /// The stages of a fused activation, for a `result` of float32 or int8.
    pub(super) fn clamp_stages(&mut self, activation: Activation, result: &Value) -> Vec<Stage> {
        let (low, high) = activation.limits();
        let stage = |(op, limit): (Binary, f32)| {
            let limit = match result.dtype() {
                DType::F32 => self.constant(&[], &[limit]),
                _ => self.constant(&[], &[result.quant_params().quantize::<i8>(limit)]),
            };
            (Op::Map(MapOp::Binary(op)), Some(limit))
        };
        [(Binary::Max, low), (Binary::Min, high)]
            .into_iter()
            .filter(|(_, limit)| limit.is_finite())
            .map(stage)
            .collect()
    }

    /// Takes `value` through the stages into `result`. Each temporary between them has the type of `value`.
    pub(super) fn push_stages(&mut self, mut value: Value, stages: Vec<Stage>, result: &Value) -> Result<()> {
        let Some(last) = stages.len().checked_sub(1) else { return self.copy(&value, result) };
        let quantization = result.quantization().filter(|_| value.dtype() == result.dtype());
        for (index, (op, other)) in stages.into_iter().enumerate() {
            let next = match index == last {
                true => result.clone(),
                false => self.temporary(value.dtype(), result.shape(), quantization),
            };
            self.push(op, &[&value].into_iter().chain(&other).collect::<Vec<_>>(), &next)?;
            value = next;
        }
        Ok(())
    }
}
