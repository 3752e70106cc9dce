//! Reductions, and the operators that normalise each row.

use tensorlet::DType::{self, Bool, F32, I8, I16, I32, I64, U8};
use tensorlet::op::{Extreme, Reduce};

use crate::build::{Result, unsupported};
use crate::graph::Value;
use crate::import::tflite::decode::Lower::{self, Single};
use crate::import::tflite::decode::{Lowering, options};

pub(super) const OPERATORS: &[(&str, Lower)] = &[
    ("ARG_MAX", Single(|it| index_of(it, Extreme::Max))),
    ("ARG_MIN", Single(|it| index_of(it, Extreme::Min))),
    ("L2_NORMALIZATION", Single(l2_normalization)),
    ("LOG_SOFTMAX", Single(log_softmax)),
    ("MEAN", Single(|it| reduce(it, Reduce::Mean, SUMMANDS))),
    ("REDUCE_ALL", Single(|it| reduce(it, Reduce::Min, &[Bool]))),
    ("REDUCE_ANY", Single(|it| reduce(it, Reduce::Max, &[Bool]))),
    ("REDUCE_MAX", Single(|it| extreme(it, Reduce::Max))),
    ("REDUCE_MIN", Single(|it| extreme(it, Reduce::Min))),
    ("REDUCE_PROD", Single(product)),
    ("SOFTMAX", Single(softmax)),
    ("SUM", Single(|it| reduce(it, Reduce::Sum, SUMMANDS))),
];

options! {
    SoftmaxOptions = 9 {
        0 beta: f32 = 0.0,
    }
    L2NormOptions = 12 {
        0 activation: u8 = 0,
    }
    ReducerOptions = 27 {
        0 keep_dims: bool = false,
    }
}

const SUMMANDS: &[DType] = &[I8, I16, I32, I64, F32];

/// The axes to reduce, and whether they are kept. TFLite ignores the axes of a scalar.
fn axes(it: &mut Lowering<'_, '_>, input: &Value) -> Result<(Vec<i64>, bool)> {
    let axes = it.integers(1)?;
    Ok((if input.rank() > 0 { axes } else { Vec::new() }, it.options::<ReducerOptions<'_>>()?.keep_dims()?))
}

fn reduce(it: &mut Lowering<'_, '_>, op: Reduce, dtypes: &[DType]) -> Result<Value> {
    let input = it.input(0, dtypes)?;
    let ((axes, keep_dims), output) = (axes(it, &input)?, it.output(&[input.dtype()])?);
    it.builder().reduce(op, &input, &axes, keep_dims, &output)
}

fn extreme(it: &mut Lowering<'_, '_>, op: Reduce) -> Result<Value> {
    let input = it.plain_input(0, &[I8, U8, I16, I32, I64, F32])?;
    let (output, (axes, keep_dims)) = (it.plain_output(&[input.dtype()])?, axes(it, &input)?);
    it.builder().reduce(op, &input, &axes, keep_dims, &output)
}

fn product(it: &mut Lowering<'_, '_>) -> Result<Value> {
    let input = it.input(0, &[I32, I64, F32])?;
    let ((axes, keep_dims), output) = (axes(it, &input)?, it.output(&[input.dtype()])?);
    it.builder().reduce_product(&input, &axes, keep_dims, &output)
}

/// The options only repeat the output's type.
fn index_of(it: &mut Lowering<'_, '_>, extreme: Extreme) -> Result<Value> {
    let input = it.plain_input(0, &[Bool, I8, U8, I16, I32, F32])?;
    let [axis] = it.integers(1)?[..] else { return Err(unsupported!("it must have one axis to search")) };
    let output = it.output(&[I32, I64])?;
    it.builder().index_of(extreme, &input, axis, false, &output)
}

fn softmax(it: &mut Lowering<'_, '_>) -> Result<Value> {
    let (input, beta) = (it.input(0, &[I8, I16, F32])?, it.options::<SoftmaxOptions<'_>>()?.beta()?);
    let output = if input.dtype() == I8 { it.output(&[I8, I16])? } else { it.output(&[input.dtype()])? };
    it.builder().softmax(&input, beta, &output)
}

fn log_softmax(it: &mut Lowering<'_, '_>) -> Result<Value> {
    let input = it.input(0, &[I8, F32])?;
    let output = it.output(&[input.dtype()])?;
    it.builder().log_softmax(&input, &output)
}

fn l2_normalization(it: &mut Lowering<'_, '_>) -> Result<Value> {
    const EPSILON: f32 = 1e-6;

    if it.options::<L2NormOptions<'_>>()?.activation()? != 0 {
        return Err(unsupported!("it may not have a fused activation"));
    }
    let input = it.input(0, &[I8, U8, F32])?;
    let output = it.output(&[input.dtype()])?;
    it.builder().l2_normalize(&input, EPSILON, &output)
}
