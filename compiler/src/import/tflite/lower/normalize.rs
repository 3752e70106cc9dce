//! Operators that scale each row of the last axis: the softmax, its logarithm, and L2 normalisation.

use tensorlet::DType::{F32, I8, I16, U8};
use tensorlet::Quantization;
use tensorlet::op::{Binary, L2Normalize, Math, Reduce, Softmax, Unary};

use super::Lowering;
use crate::build::{Result, unsupported};
use crate::graph::{MapOp, Op, Value, spelled};
use crate::import::tflite::decode::schema::{L2NormOptions, SoftmaxOptions};

pub(super) fn softmax(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (mut input, beta) = (it.input(0, &[I8, I16, F32])?, it.options::<SoftmaxOptions<'_>>()?.beta()?);
    let dtype = input.dtype();
    let output =
        it.output(if dtype == I8 { &[I8, I16] } else { std::slice::from_ref(&dtype) }, input.shape())?;
    let (softmax, codes) = match (dtype, output.dtype()) {
        (F32, _) => {
            if beta != 1.0 {
                let beta = it.constant(&[], &[beta]);
                input = map(it, MapOp::Binary(Binary::Mul), &[&input, &beta])?;
            }
            return it.push(Op::FloatSoftmax, &[&input], &output);
        }
        (I16, _) => (spelled!(Softmax::int16(input.codes(), beta)?), Softmax::INT16_OUTPUT),
        (_, I16) => (spelled!(Softmax::new(input.codes(), beta)?), Softmax::WIDENED_OUTPUT),
        _ => (spelled!(Softmax::new(input.codes(), beta)?), Softmax::OUTPUT),
    };
    expect_codes(it, &output, codes)?;
    it.push(Op::Softmax(softmax), &[&input], &output)
}

pub(super) fn log_softmax(it: &mut Lowering<'_, '_>) -> Result<()> {
    let input = it.input(0, &[I8, F32])?;
    let output = it.output(&[input.dtype()], input.shape())?;
    if input.dtype() == I8 {
        expect_codes(it, &output, Softmax::LOG_OUTPUT)?;
        return it.push(Op::Softmax(spelled!(Softmax::log(input.codes())?)), &[&input], &output);
    }
    let peaks = reduce_rows(it, Reduce::Max, &input)?;
    let offsets = map(it, MapOp::Binary(Binary::Sub), &[&input, &peaks])?;
    let exponentials = map(it, MapOp::Math(Math::Exp), &[&offsets])?;
    let sums = reduce_rows(it, Reduce::Sum, &exponentials)?;
    let logs = map(it, MapOp::Math(Math::Ln), &[&sums])?;
    it.push(Op::Map(MapOp::Binary(Binary::Sub)), &[&offsets, &logs], &output)
}

pub(super) fn l2_normalization(it: &mut Lowering<'_, '_>) -> Result<()> {
    /// TFLite divides by no less.
    const LEAST_NORM: f32 = 1e-6;

    if it.options::<L2NormOptions<'_>>()?.activation()? != 0 {
        return Err(unsupported!("it may not have a fused activation"));
    }
    let input = it.input(0, &[I8, U8, F32])?;
    let output = it.output(&[input.dtype()], input.shape())?;
    if input.dtype() != F32 {
        expect_codes(
            it,
            &output,
            if input.dtype() == U8 { L2Normalize::UINT8_OUTPUT } else { L2Normalize::OUTPUT },
        )?;
        return it.push(Op::L2Normalize(spelled!(L2Normalize::new(input.codes()))), &[&input], &output);
    }
    let squares = map(it, MapOp::Unary(Unary::Square), &[&input])?;
    let sums = reduce_rows(it, Reduce::Sum, &squares)?;
    let (norms, least) = (map(it, MapOp::Math(Math::Sqrt), &[&sums])?, it.constant(&[], &[LEAST_NORM]));
    let divisors = map(it, MapOp::Binary(Binary::Max), &[&norms, &least])?;
    it.push(Op::Map(MapOp::Binary(Binary::Div)), &[&input, &divisors], &output)
}

/// The kernels write these codes whatever the file says. Like TFLite, this allows a scale 0.1% off.
fn expect_codes(it: &Lowering<'_, '_>, output: &Value, fixed: Quantization) -> Result<()> {
    let found = output.codes();
    if found.zero_point() == fixed.zero_point() && (found.scale() / fixed.scale() - 1.0).abs() <= 0.001 {
        return Ok(());
    }
    let stored = it.stored_output()?;
    let shift = if stored.dtype()? == output.dtype() { 0 } else { 128 };
    let (steps, zero_point) = (fixed.scale().recip(), fixed.zero_point() + shift);
    Err(unsupported!("{stored} must have scale 1/{steps} and zero point {zero_point}"))
}

/// Floats of the first input's shape.
fn map(it: &mut Lowering<'_, '_>, op: MapOp, inputs: &[&Value]) -> Result<Value> {
    let result = it.temporary(F32, inputs[0].shape(), None);
    it.push(Op::Map(op), inputs, &result).map(|()| result)
}

/// One float for each row, in a shape that broadcasts to the rows.
fn reduce_rows(it: &mut Lowering<'_, '_>, op: Reduce, rows: &Value) -> Result<Value> {
    let [outer @ .., _] = rows.shape() else { return Err(unsupported!("its input must have an axis")) };
    let result = it.temporary(F32, &[outer, &[1]].concat(), None);
    it.push(Op::Reduce(op, vec![-1]), &[rows], &result).map(|()| result)
}
