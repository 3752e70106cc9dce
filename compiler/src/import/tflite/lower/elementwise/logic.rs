//! Operators that make or take `bool`.

use tensorlet::DType::{Bool, I8, I16};
use tensorlet::op::{Arithmetic, Compare};

use super::{
    Lowering, binary_operands, broadcast_shape, dequantized, is_quantized, map, plain_input, plain_output,
    unary_operands,
};
use crate::build::{Result, unsupported};
use crate::graph::{MapOp, Op, Value, spelled};
use crate::import::tflite::decode::stored::VALUE_TYPES;

pub(in crate::import::tflite) fn compare(it: &mut Lowering<'_, '_>, op: Compare) -> Result<()> {
    let is_quantized = is_quantized(it, 0)?;
    let lhs = if is_quantized { it.input(0, &[I8, I16])? } else { plain_input(it, 0, VALUE_TYPES)? };
    let rhs = if is_quantized { it.input(1, &[lhs.dtype()])? } else { plain_input(it, 1, &[lhs.dtype()])? };
    let output = it.output(&[Bool], &broadcast_shape(&[&lhs, &rhs])?)?;
    // LiteRT orders int16 codes as they are, which is right only if they share a quantisation.
    let orders_int16 = lhs.dtype() == I16 && !matches!(op, Compare::Eq | Compare::Ne);
    if is_quantized && !orders_int16 {
        let op = spelled!(Arithmetic::compare(op, lhs.codes(), rhs.codes())?);
        return it.push(Op::Arithmetic(op), &[&lhs, &rhs], &output);
    }
    let [lhs, rhs] = match is_quantized && lhs.codes() != rhs.codes() {
        true => [dequantized(it, &lhs)?, dequantized(it, &rhs)?],
        false => [lhs, rhs],
    };
    map(it, MapOp::Compare(op), &[&lhs, &rhs], &output)
}

pub(in crate::import::tflite) fn and(it: &mut Lowering<'_, '_>) -> Result<()> {
    let [lhs, rhs, output] = binary_operands(it, &[Bool])?;
    map(it, MapOp::Select, &[&lhs, &rhs, &lhs], &output)
}

pub(in crate::import::tflite) fn or(it: &mut Lowering<'_, '_>) -> Result<()> {
    let [lhs, rhs, output] = binary_operands(it, &[Bool])?;
    map(it, MapOp::Select, &[&lhs, &lhs, &rhs], &output)
}

pub(in crate::import::tflite) fn not(it: &mut Lowering<'_, '_>) -> Result<()> {
    let ([input, output], no) = (unary_operands(it, &[Bool])?, it.constant(&[], &[false]));
    map(it, MapOp::Compare(Compare::Eq), &[&input, &no], &output)
}

/// Unlike in SELECT_V2, a vector of conditions goes along the first axis.
pub(in crate::import::tflite) fn select(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (condition, rank) = (it.input(0, &[Bool])?, it.any_input(1)?.rank());
    let mut shape = condition.shape().to_vec();
    if shape.len() == 1 {
        shape.resize(rank.max(1), 1);
    }
    choose(it, &condition.reshaped(&shape).ok_or_else(|| unsupported!("its condition is {condition}"))?)
}

pub(in crate::import::tflite) fn select_v2(it: &mut Lowering<'_, '_>) -> Result<()> {
    let condition = it.input(0, &[Bool])?;
    choose(it, &condition)
}

/// Both runtimes move codes as they are, since converters give all three one quantisation.
fn choose(it: &mut Lowering<'_, '_>, condition: &Value) -> Result<()> {
    let if_true = plain_input(it, 1, VALUE_TYPES)?;
    let if_false = plain_input(it, 2, &[if_true.dtype()])?;
    let inputs = [condition, &if_true, &if_false];
    let output = plain_output(it, if_true.dtype(), &broadcast_shape(&inputs)?)?;
    map(it, MapOp::Select, &inputs, &output)
}
