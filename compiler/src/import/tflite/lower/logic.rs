//! Operators that make or take `bool`.

use tensorlet::DType::{Bool, I8, I16};
use tensorlet::op::Compare;

use crate::build::{Builder, Output, Result, unsupported};
use crate::graph::Value;
use crate::import::tflite::decode::Lower::{self, Single};
use crate::import::tflite::decode::Lowering;

pub(super) const OPERATORS: &[(&str, Lower)] = &[
    ("EQUAL", Single(|it| compare(it, Compare::Eq))),
    ("GREATER", Single(|it| compare(it, Compare::Gt))),
    ("GREATER_EQUAL", Single(|it| compare(it, Compare::Ge))),
    ("LESS", Single(|it| compare(it, Compare::Lt))),
    ("LESS_EQUAL", Single(|it| compare(it, Compare::Le))),
    ("LOGICAL_AND", Single(|it| logical(it, Builder::and))),
    ("LOGICAL_NOT", Single(not)),
    ("LOGICAL_OR", Single(|it| logical(it, Builder::or))),
    ("NOT_EQUAL", Single(|it| compare(it, Compare::Ne))),
    ("SELECT", Single(select)),
    ("SELECT_V2", Single(select_v2)),
];

fn compare(it: &mut Lowering<'_, '_>, op: Compare) -> Result<Value> {
    let is_quantized = it.is_quantized(0)?;
    let lhs = if is_quantized { it.input(0, &[I8, I16])? } else { it.any_input(0)? };
    let rhs = if is_quantized { it.input(1, &[lhs.dtype()])? } else { it.plain_input(1, &[lhs.dtype()])? };
    let output = it.output(&[Bool])?;
    it.builder().compare(op, &lhs, &rhs, &output)
}

fn logical(
    it: &mut Lowering<'_, '_>,
    op: fn(&mut Builder, &Value, &Value, &Output) -> Result<Value>,
) -> Result<Value> {
    let (lhs, rhs, output) = (it.input(0, &[Bool])?, it.input(1, &[Bool])?, it.output(&[Bool])?);
    op(it.builder(), &lhs, &rhs, &output)
}

fn not(it: &mut Lowering<'_, '_>) -> Result<Value> {
    let (input, output) = (it.input(0, &[Bool])?, it.output(&[Bool])?);
    it.builder().not(&input, &output)
}

/// Unlike in SELECT_V2, a vector of conditions goes along the first axis.
fn select(it: &mut Lowering<'_, '_>) -> Result<Value> {
    let (condition, rank) = (it.input(0, &[Bool])?, it.any_input(1)?.rank());
    let mut shape = condition.shape().to_vec();
    if shape.len() == 1 {
        shape.resize(rank.max(1), 1);
    }
    choose(it, &condition.reshaped(&shape).ok_or_else(|| unsupported!("its condition is {condition}"))?)
}

fn select_v2(it: &mut Lowering<'_, '_>) -> Result<Value> {
    let condition = it.input(0, &[Bool])?;
    choose(it, &condition)
}

fn choose(it: &mut Lowering<'_, '_>, condition: &Value) -> Result<Value> {
    let if_true = it.any_input(1)?;
    let (if_false, output) = (it.plain_input(2, &[if_true.dtype()])?, it.plain_output(&[if_true.dtype()])?);
    it.builder().select(condition, &if_true, &if_false, &output)
}
