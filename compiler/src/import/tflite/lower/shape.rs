//! Operators that read, compute or change a shape.

use tensorlet::DType::{F32, I32, I64};

use crate::build::{Result, unsupported};
use crate::graph::Value;
use crate::import::tflite::decode::Lower::{self, Single};
use crate::import::tflite::decode::schema::{self, List};
use crate::import::tflite::decode::{Lowering, options};

pub(super) const OPERATORS: &[(&str, Lower)] = &[
    ("BROADCAST_ARGS", Single(broadcast_args)),
    ("EXPAND_DIMS", Single(expand_dims)),
    ("RANGE", Single(range)),
    ("RANK", Single(rank)),
    ("RESHAPE", Single(reshape)),
    ("SHAPE", Single(shape)),
    ("SQUEEZE", Single(squeeze)),
];

options! {
    ReshapeOptions = 17 {
        0 new_shape: List<'a, i32>,
    }
    SqueezeOptions = 30 {
        0 squeeze_dims: List<'a, i32>,
    }
}

fn shape(it: &mut Lowering<'_, '_>) -> Result<Value> {
    let (input, output) = (it.any_input(0)?, it.plain_output(&[I32, I64])?);
    let lengths: Vec<_> = input.shape().iter().map(|&len| len as i64).collect();
    it.builder().integer_constant(&[lengths.len()], &lengths, &output)
}

fn rank(it: &mut Lowering<'_, '_>) -> Result<Value> {
    let (input, output) = (it.any_input(0)?, it.plain_output(&[I32, I64])?);
    it.builder().integer_constant(&[], &[input.rank() as i64], &output)
}

fn broadcast_args(it: &mut Lowering<'_, '_>) -> Result<Value> {
    let (a, b, output) = (it.integers(0)?, it.integers(1)?, it.plain_output(&[I32, I64])?);
    it.builder().broadcast_shapes(&a, &b, &output)
}

fn range(it: &mut Lowering<'_, '_>) -> Result<Value> {
    if it.stored_input(0)?.dtype_among(&[I32, I64, F32])? == F32 {
        let (range, output) = ([it.float(0)?, it.float(1)?, it.float(2)?], it.any_output()?);
        return it.builder().float_range(range, &output);
    }
    let (&[start], &[limit], &[step]) = (&it.integers(0)?[..], &it.integers(1)?[..], &it.integers(2)?[..])
    else {
        return Err(unsupported!("its start, limit and step must each have one element"));
    };
    let output = it.plain_output(&[I32, I64])?;
    it.builder().integer_range([start, limit, step], &output)
}

fn reshape(it: &mut Lowering<'_, '_>) -> Result<Value> {
    let input = it.any_input(0)?;
    let wanted = match (it.optional_input(1)?, it.options::<ReshapeOptions<'_>>()?.new_shape()?) {
        (Some(shape), _) if shape.shape()?.len() == 1 => it.integers(1)?,
        // Old converters wrote a scalar's shape as `[0]`.
        (_, Some(shape)) if shape.iter().eq([0]) => Vec::new(),
        (_, Some(shape)) => shape.iter().map(i64::from).collect(),
        (_, None) => it.stored_output()?.shape()?.into_iter().map(|len| len as i64).collect(),
    };
    let output = it.any_output()?;
    it.builder().reshape(&input, &wanted, &output)
}

fn expand_dims(it: &mut Lowering<'_, '_>) -> Result<Value> {
    let (input, axis, output) = (it.any_input(0)?, it.axis(1)?, it.any_output()?);
    it.builder().expand_dims(&input, &[axis], &output)
}

fn squeeze(it: &mut Lowering<'_, '_>) -> Result<Value> {
    let (input, output) = (it.any_input(0)?, it.any_output()?);
    let axes = schema::items(it.options::<SqueezeOptions<'_>>()?.squeeze_dims()?);
    it.builder().squeeze(&input, &axes.into_iter().map(i64::from).collect::<Vec<_>>(), &output)
}
