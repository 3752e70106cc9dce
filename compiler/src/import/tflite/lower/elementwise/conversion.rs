//! Operators that change how numbers are stored.

use tensorlet::DType::{F32, I8, I16, I32, U8};
use tensorlet::op::Convert;

use super::{Lowering, map, plain_input, plain_output};
use crate::build::{Result, unsupported};
use crate::graph::{MapOp, Op, spelled};
use crate::import::tflite::decode::stored::Stored;
use crate::import::tflite::decode::stored::VALUE_TYPES;

pub(in crate::import::tflite) fn quantize(it: &mut Lowering<'_, '_>) -> Result<()> {
    let input = it.input(0, &[F32, I8, U8, I16, I32])?;
    if input.dtype() == F32 {
        let output = it.output(&[I8, U8, I16], input.shape())?;
        return it.push(Op::Convert(spelled!(Convert::quantize(output.codes()))), &[&input], &output);
    }
    let output = it.output(&[I8, U8, I16, I32], input.shape())?;
    let codes =
        |stored: Stored| stored.quantization()?.ok_or_else(|| unsupported!("{stored} has no quantisation"));
    let (from, to) = (codes(it.stored_input(0)?)?, codes(it.stored_output()?)?);
    it.push(Op::Convert(spelled!(Convert::requantize(from, to)?)), &[&input], &output)
}

pub(in crate::import::tflite) fn dequantize(it: &mut Lowering<'_, '_>) -> Result<()> {
    let input = it.input(0, &[I8, U8, I16])?;
    let output = it.output(&[F32], input.shape())?;
    it.push(Op::Convert(spelled!(Convert::dequantize(input.codes()))), &[&input], &output)
}

/// Any quantisation is ignored, as in both runtimes.
pub(in crate::import::tflite) fn cast(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (input, dtype) = (plain_input(it, 0, VALUE_TYPES)?, it.stored_output()?.dtype_among(VALUE_TYPES)?);
    let output = plain_output(it, dtype, input.shape())?;
    if dtype == input.dtype() { it.copy(&input, &output) } else { map(it, MapOp::Cast, &[&input], &output) }
}
