//! Operators that make or take `bool`.

use tensorlet::DType::I16;
use tensorlet::op::{Arithmetic, Compare};

use crate::build::constants::is_quantized;
use crate::build::shapes::broadcast_shape;
use crate::build::{Builder, Output, Result};
use crate::graph::{MapOp, Op, Value, recipe};

impl Builder {
    /// Quantised inputs may have different scales.
    pub(crate) fn compare(
        &mut self,
        op: Compare,
        lhs: &Value,
        rhs: &Value,
        output: &Output,
    ) -> Result<Value> {
        let result = self.define(output, &broadcast_shape(&[lhs, rhs])?)?;
        // Int16 values are ordered exactly: as they are if they share a quantisation, and otherwise as floats.
        let orders_int16 = lhs.dtype() == I16 && !matches!(op, Compare::Eq | Compare::Ne);
        if is_quantized(lhs) && !orders_int16 {
            let op = recipe!(Arithmetic::compare(op, lhs.quant_params(), rhs.quant_params())?);
            return self.push(Op::Arithmetic(op), &[lhs, rhs], &result).map(|()| result);
        }
        let [lhs, rhs] = match is_quantized(lhs) && lhs.quant_params() != rhs.quant_params() {
            true => [self.dequantized(lhs)?, self.dequantized(rhs)?],
            false => [lhs.clone(), rhs.clone()],
        };
        self.push(Op::Map(MapOp::Compare(op)), &[&lhs, &rhs], &result).map(|()| result)
    }

    pub(crate) fn and(&mut self, lhs: &Value, rhs: &Value, output: &Output) -> Result<Value> {
        self.node(Op::Map(MapOp::Select), &[lhs, rhs, lhs], &broadcast_shape(&[lhs, rhs])?, output)
    }

    pub(crate) fn or(&mut self, lhs: &Value, rhs: &Value, output: &Output) -> Result<Value> {
        self.node(Op::Map(MapOp::Select), &[lhs, lhs, rhs], &broadcast_shape(&[lhs, rhs])?, output)
    }

    pub(crate) fn not(&mut self, input: &Value, output: &Output) -> Result<Value> {
        let no = self.constant(&[], &[false]);
        self.node(Op::Map(MapOp::Compare(Compare::Eq)), &[input, &no], input.shape(), output)
    }

    /// It copies bits, whatever the scales.
    pub(crate) fn select(
        &mut self,
        condition: &Value,
        if_true: &Value,
        if_false: &Value,
        output: &Output,
    ) -> Result<Value> {
        let inputs = [condition, if_true, if_false];
        self.node(Op::Map(MapOp::Select), &inputs, &broadcast_shape(&inputs)?, output)
    }
}
