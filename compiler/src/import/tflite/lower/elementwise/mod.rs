//! Operators that keep their input's shape, or broadcast their inputs.

mod activation;
mod arithmetic;
mod conversion;
mod fixed_point;
mod function;
mod logic;
mod table;

use tensorlet::DType::{self, I8, I16, U8};
use tensorlet::op::Convert;

pub(super) use self::activation::{elu, gelu, hard_swish, leaky_relu, logistic, prelu, relu, tanh};
pub(super) use self::arithmetic::{add, add_n, div, extreme, floor_division, mul, squared_difference, sub};
pub(super) use self::conversion::{cast, dequantize, quantize};
pub(super) use self::function::{abs, exp, log, neg, of_floats, rsqrt, sqrt, square};
pub(super) use self::logic::{and, compare, not, or, select, select_v2};
use super::Lowering;
use crate::build::{Result, unsupported};
use crate::graph::{MapOp, Op, Value, spelled};

/// Whether an input holds codes, as opposed to plain numbers of whatever type.
fn is_quantized(it: &Lowering<'_, '_>, position: usize) -> Result<bool> {
    let stored = it.stored_input(position)?;
    Ok(matches!(stored.dtype()?, I8 | U8 | I16) && stored.quantization()?.is_some())
}

/// An input of one of these types, quantised or not.
fn plain_input(it: &mut Lowering<'_, '_>, position: usize, dtypes: &[DType]) -> Result<Value> {
    it.stored_input(position)?.dtype_among(dtypes)?;
    it.any_input(position)
}

fn plain_output(it: &mut Lowering<'_, '_>, dtype: DType, shape: &[usize]) -> Result<Value> {
    it.stored_output()?.dtype_among(&[dtype])?;
    it.any_output_at(0, shape)
}

/// The input, and an output of its type and shape. Codes must be quantised.
fn unary_operands(it: &mut Lowering<'_, '_>, dtypes: &[DType]) -> Result<[Value; 2]> {
    let input = it.input(0, dtypes)?;
    let output = it.output(&[input.dtype()], input.shape())?;
    Ok([input, output])
}

/// Two inputs of one type, and an output of that type that they broadcast to. Codes must be quantised.
fn binary_operands(it: &mut Lowering<'_, '_>, dtypes: &[DType]) -> Result<[Value; 3]> {
    let lhs = it.input(0, dtypes)?;
    let rhs = it.input(1, &[lhs.dtype()])?;
    let output = it.output(&[lhs.dtype()], &broadcast_shape(&[&lhs, &rhs])?)?;
    Ok([lhs, rhs, output])
}

/// As [`binary_operands`], whether or not they are quantised.
fn plain_operands(it: &mut Lowering<'_, '_>, dtypes: &[DType]) -> Result<[Value; 3]> {
    let lhs = plain_input(it, 0, dtypes)?;
    let rhs = plain_input(it, 1, &[lhs.dtype()])?;
    let output = plain_output(it, lhs.dtype(), &broadcast_shape(&[&lhs, &rhs])?)?;
    Ok([lhs, rhs, output])
}

fn broadcast_shape(values: &[&Value]) -> Result<Vec<usize>> {
    let mut shape = vec![1; values.iter().map(|value| value.rank()).max().unwrap_or(0)];
    for value in values {
        for (len, &own) in shape.iter_mut().rev().zip(value.shape().iter().rev()) {
            if *len == 1 {
                *len = own;
            } else if own != 1 && own != *len {
                let inputs: Vec<_> = values.iter().map(ToString::to_string).collect();
                return Err(unsupported!("its inputs, {}, do not broadcast", inputs.join(" and ")));
            }
        }
    }
    Ok(shape)
}

fn map(it: &mut Lowering<'_, '_>, op: MapOp, inputs: &[&Value], output: &Value) -> Result<()> {
    it.push(Op::Map(op), inputs, output)
}

/// As [`map`], into a temporary of this type and shape.
fn mapped(
    it: &mut Lowering<'_, '_>,
    op: MapOp,
    inputs: &[&Value],
    dtype: DType,
    shape: &[usize],
) -> Result<Value> {
    let output = it.temporary(dtype, shape, None);
    map(it, op, inputs, &output)?;
    Ok(output)
}

/// A later pass makes one table of whatever leads from 8-bit codes through floats back to such codes.
fn dequantized(it: &mut Lowering<'_, '_>, codes: &Value) -> Result<Value> {
    let reals = it.temporary(DType::F32, codes.shape(), None);
    it.push(Op::Convert(spelled!(Convert::dequantize(codes.codes()))), &[codes], &reals)?;
    Ok(reals)
}
