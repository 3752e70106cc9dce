//! An operator as several ops, each of which takes the result of the one before.

use tensorlet::op::Binary;
use tensorlet::{Activation, DType};

use super::Lowering;
use crate::build::Result;
use crate::graph::{MapOp, Op, Value};

/// An op, and its second input if it has one.
pub(super) type Stage = (Op, Option<Value>);

/// The stages of a fused activation, for an `output` of float32 or int8.
pub(super) fn clamp(it: &mut Lowering<'_, '_>, activation: Activation, output: &Value) -> Vec<Stage> {
    let (low, high) = activation.limits();
    let stage = |(op, limit): (Binary, f32)| {
        let limit = match output.dtype() {
            DType::F32 => it.constant(&[], &[limit]),
            _ => it.constant(&[], &[output.codes().quantize::<i8>(limit)]),
        };
        (Op::Map(MapOp::Binary(op)), Some(limit))
    };
    [(Binary::Max, low), (Binary::Min, high)]
        .into_iter()
        .filter(|(_, limit)| limit.is_finite())
        .map(stage)
        .collect()
}

/// Takes `value` through the stages into `output`. Each result before the last has the type of `value`.
pub(super) fn push(
    it: &mut Lowering<'_, '_>,
    mut value: Value,
    stages: Vec<Stage>,
    output: &Value,
) -> Result<()> {
    let Some(last) = stages.len().checked_sub(1) else { return it.copy(&value, output) };
    let codes = output.quantization().filter(|_| value.dtype() == output.dtype());
    for (index, (op, other)) in stages.into_iter().enumerate() {
        let result =
            if index == last { output.clone() } else { it.temporary(value.dtype(), output.shape(), codes) };
        it.push(op, &[&value].into_iter().chain(&other).collect::<Vec<_>>(), &result)?;
        value = result;
    }
    Ok(())
}
