//! Activations that are operators of their own.

use tensorlet::DType::{self, F32, I8, I16, U8};
use tensorlet::Quantization;
use tensorlet::op::{Arithmetic, Binary, Convert, Lookup, Math, Unary};

use super::fixed_point::{self, rescaling};
use super::{Lowering, broadcast_shape, map, mapped, table, unary_operands};
use crate::build::{Result, unsupported};
use crate::graph::{MapOp, Op, Spelled, Value, spelled};
use crate::import::tflite::decode::schema::{GeluOptions, LeakyReluOptions};

const TYPES: &[DType] = &[F32, I8, U8, I16];

/// Every kind of RELU, by its least and greatest output.
pub(in crate::import::tflite) fn relu(it: &mut Lowering<'_, '_>, [low, high]: [f32; 2]) -> Result<()> {
    let operands @ [input, output] = &unary_operands(it, TYPES)?;
    if input.dtype() == F32 {
        let op = if high.is_finite() {
            MapOp::Math(Math::Clamp(low.into(), high.into()))
        } else {
            MapOp::Unary(Unary::Relu)
        };
        return map(it, op, &[input], output);
    }
    let (from, to) = (input.codes(), output.codes());
    let [low, high] = [low, high].map(|real| (real / to.scale()).round() as i32);
    if input.dtype() == I16 {
        let limits = [low, high].map(|steps| steps.saturating_add(to.zero_point()));
        return it.push(
            Op::Convert(spelled!(Convert::requantize_within(from, to, limits)?)),
            &[input],
            output,
        );
    }
    let to_output = rescaling(from, to, 1.0)?;
    table::of_steps(it, operands, |steps| to_output.apply_saturating(steps.into()).max(low).min(high))
}

pub(in crate::import::tflite) fn leaky_relu(it: &mut Lowering<'_, '_>) -> Result<()> {
    let slope = it.options::<LeakyReluOptions<'_>>()?.alpha()?;
    let operands @ [input, output] = &unary_operands(it, TYPES)?;
    let (from, to) = (input.codes(), output.codes());
    match input.dtype() {
        F32 => map(it, MapOp::Math(Math::LeakyRelu(slope.into())), &[input], output),
        I16 => it.push(Op::Convert(spelled!(Convert::leaky_relu(from, to, slope)?)), &[input], output),
        _ => {
            let (positive, negative) = (rescaling(from, to, 1.0)?, rescaling(from, to, slope.abs())?);
            let sign = if slope < 0.0 { -1 } else { 1 };
            table::of_steps(it, operands, |steps| {
                if steps >= 0 {
                    positive.apply_saturating(steps.into())
                } else {
                    negative.apply_saturating(steps.into()).saturating_mul(sign)
                }
            })
        }
    }
}

pub(in crate::import::tflite) fn prelu(it: &mut Lowering<'_, '_>) -> Result<()> {
    let input = it.input(0, &[F32, I8, I16])?;
    let dtype = input.dtype();
    let slopes = if dtype == I16 { it.input(1, &[I8, I16])? } else { it.input(1, &[dtype])? };
    let output = it.output(&[dtype], &broadcast_shape(&[&input, &slopes])?)?;
    if dtype == F32 {
        return map(it, MapOp::Binary(Binary::Prelu), &[&input, &slopes], &output);
    }
    let op = Op::Arithmetic(spelled!(Arithmetic::prelu(input.codes(), slopes.codes(), output.codes())?));
    let slopes = match it.bytes_of(&slopes) {
        _ if slopes.dtype() == dtype => slopes,
        Some(bytes) => it.constant(
            slopes.shape(),
            &bytes.iter().map(|&byte| byte.cast_signed().into()).collect::<Vec<i16>>(),
        ),
        None => mapped(it, MapOp::Cast, &[&slopes], dtype, slopes.shape())?,
    };
    it.push(op, &[&input, &slopes], &output)
}

pub(in crate::import::tflite) fn hard_swish(it: &mut Lowering<'_, '_>) -> Result<()> {
    let operands @ [input, output] = &unary_operands(it, &[F32, I8, U8])?;
    if input.dtype() == F32 {
        return map(it, MapOp::Math(Math::HardSwish), &[input], output);
    }
    match fixed_point::hard_swish(input, output) {
        Some(function) => table::of_steps(it, operands, function),
        None => table::of_reals(it, operands, |x| x * (x / 6.0 + 0.5).clamp(0.0, 1.0)),
    }
}

pub(in crate::import::tflite) fn elu(it: &mut Lowering<'_, '_>) -> Result<()> {
    let operands @ [input, output] = &unary_operands(it, &[F32, I8])?;
    if input.dtype() == F32 {
        return map(it, MapOp::Math(Math::Elu), &[input], output);
    }
    table::of_reals(it, operands, |x| if x < 0.0 { table::exp(x) - 1.0 } else { x })
}

pub(in crate::import::tflite) fn gelu(it: &mut Lowering<'_, '_>) -> Result<()> {
    use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

    let is_approximate = it.options::<GeluOptions<'_>>()?.approximate()?;
    let operands @ [input, output] = &unary_operands(it, TYPES)?;
    match (input.dtype(), is_approximate) {
        (F32, true) => map(it, MapOp::Math(Math::GeluTanh), &[input], output),
        (F32, false) => map(it, MapOp::Math(Math::Gelu), &[input], output),
        (_, true) => table::of_reals(it, operands, |x| {
            0.5 * x * (1.0 + libm::tanhf(FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * (x + 0.044_715 * x * x * x)))
        }),
        (_, false) => table::of_reals(it, operands, |x| 0.5 * x * libm::erfcf(x * -FRAC_1_SQRT_2)),
    }
}

pub(in crate::import::tflite) fn logistic(it: &mut Lowering<'_, '_>) -> Result<()> {
    let operands @ [input, output] = &unary_operands(it, TYPES)?;
    match input.dtype() {
        F32 => map(it, MapOp::Math(Math::Sigmoid), &[input], output),
        U8 => table::of_reals(it, operands, |x| 1.0 / (1.0 + table::exp(-x))),
        I16 => sigmoid_of_int16(it, spelled!(Lookup::logistic(input.codes())?), operands),
        _ => sigmoid_of_int8(it, fixed_point::logistic, Quantization::new(1.0 / 256.0, -128), operands),
    }
}

pub(in crate::import::tflite) fn tanh(it: &mut Lowering<'_, '_>) -> Result<()> {
    let operands @ [input, output] = &unary_operands(it, TYPES)?;
    match input.dtype() {
        F32 => map(it, MapOp::Math(Math::Tanh), &[input], output),
        U8 => table::of_reals(it, operands, libm::tanhf),
        I16 => sigmoid_of_int16(it, spelled!(Lookup::tanh(input.codes())?), operands),
        _ => sigmoid_of_int8(it, fixed_point::tanh, Quantization::new(1.0 / 128.0, 0), operands),
    }
}

fn sigmoid_of_int8(
    it: &mut Lowering<'_, '_>,
    function: fn(f32, i32) -> i32,
    codes: Quantization,
    operands: &[Value; 2],
) -> Result<()> {
    expect_codes(&operands[1], codes)?;
    table::of_steps(it, operands, |steps| function(operands[0].codes().scale(), steps))
}

fn sigmoid_of_int16(
    it: &mut Lowering<'_, '_>,
    op: Spelled<Lookup>,
    [input, output]: &[Value; 2],
) -> Result<()> {
    expect_codes(output, Lookup::SIGMOID_OUTPUT)?;
    let table = it.constant(&[Lookup::SIGMOID_TABLE.len()], Lookup::SIGMOID_TABLE);
    it.push(Op::Lookup(op), &[input, &table], output)
}

/// TFLite fixes the output's quantisation. Some converters write its scale a little off.
fn expect_codes(output: &Value, expected: Quantization) -> Result<()> {
    let (found, (scale, zero_point)) = (output.codes(), (expected.scale(), expected.zero_point()));
    if found.zero_point() == zero_point && (found.scale() / scale - 1.0).abs() < 1e-3 {
        return Ok(());
    }
    Err(unsupported!(
        "its output has scale {} and zero point {}, but must have 1/{} and {zero_point}",
        found.scale(),
        found.zero_point(),
        1.0 / scale
    ))
}
