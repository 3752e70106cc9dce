//! Mathematical functions of one input.

use tensorlet::DType::{self, F32, I8, I16, I32, I64};
use tensorlet::Quantization;
use tensorlet::hook::InverseRoot;
use tensorlet::op::{Binary, Convert, Math, Unary};

use super::fixed_point::rescaling;
use super::{
    Lowering, dequantized, is_quantized, map, mapped, plain_input, plain_output, table, unary_operands,
};
use crate::build::Result;
use crate::graph::{MapOp, Op, spelled};

const TYPES: &[DType] = &[F32, I8, I16];

pub(in crate::import::tflite) fn abs(it: &mut Lowering<'_, '_>) -> Result<()> {
    if !is_quantized(it, 0)? {
        return of_numbers(it, Unary::Abs);
    }
    let operands @ [input, output] = &unary_operands(it, TYPES)?;
    if input.dtype() == I16 {
        return it.push(
            Op::Convert(spelled!(Convert::abs(input.codes(), output.codes())?)),
            &[input],
            output,
        );
    }
    let to_output = rescaling(input.codes(), output.codes(), 1.0)?;
    table::of_steps(it, operands, |steps| to_output.apply_saturating(steps.abs().into()))
}

/// LiteRT negates codes as they are, which is right only for a zero point of 0 and one scale.
pub(in crate::import::tflite) fn neg(it: &mut Lowering<'_, '_>) -> Result<()> {
    if !is_quantized(it, 0)? {
        return of_numbers(it, Unary::Neg);
    }
    let [input, output] = unary_operands(it, TYPES)?;
    let reals = dequantized(it, &input)?;
    let negated = mapped(it, MapOp::Unary(Unary::Neg), &[&reals], F32, input.shape())?;
    it.push(Op::Convert(spelled!(Convert::quantize(output.codes()))), &[&negated], &output)
}

pub(in crate::import::tflite) fn square(it: &mut Lowering<'_, '_>) -> Result<()> {
    let [input, output] = unary_operands(it, &[F32, I32, I64])?;
    map(it, MapOp::Unary(Unary::Square), &[&input], &output)
}

pub(in crate::import::tflite) fn exp(it: &mut Lowering<'_, '_>) -> Result<()> {
    let operands @ [input, output] = &unary_operands(it, TYPES)?;
    if input.dtype() == F32 {
        map(it, MapOp::Math(Math::Exp), &[input], output)
    } else {
        table::of_reals(it, operands, table::exp)
    }
}

/// Codes that have no logarithm give the least one.
pub(in crate::import::tflite) fn log(it: &mut Lowering<'_, '_>) -> Result<()> {
    let operands @ [input, output] = &unary_operands(it, TYPES)?;
    let least = match input.dtype() {
        F32 => return map(it, MapOp::Math(Math::Ln), &[input], output),
        I8 => output.codes().dequantize(i8::MIN),
        _ => output.codes().dequantize(i16::MIN),
    };
    table::of_reals(it, operands, |x| if x > 0.0 { table::ln(x) } else { least })
}

/// As in LiteRT, the root of a code is rounded down. Negative codes, at which it stops, give zero.
pub(in crate::import::tflite) fn sqrt(it: &mut Lowering<'_, '_>) -> Result<()> {
    let [input, output] = unary_operands(it, TYPES)?;
    if input.dtype() == F32 {
        return map(it, MapOp::Math(Math::Sqrt), &[&input], &output);
    }
    let (reals, scale, shape) =
        (dequantized(it, &input)?, it.constant(&[], &[output.codes().scale()]), input.shape());
    let roots = mapped(it, MapOp::Math(Math::Sqrt), &[&reals], F32, shape)?;
    let steps = mapped(it, MapOp::Binary(Binary::Div), &[&roots, &scale], F32, shape)?;
    let steps = mapped(it, MapOp::Math(Math::Floor), &[&steps], F32, shape)?;
    let codes = Quantization::new(1.0, output.codes().zero_point());
    it.push(Op::Convert(spelled!(Convert::quantize(codes))), &[&steps], &output)
}

/// Negative codes, at which both runtimes stop, give the greatest one as zero does.
pub(in crate::import::tflite) fn rsqrt(it: &mut Lowering<'_, '_>) -> Result<()> {
    let operands @ [input, output] = &unary_operands(it, TYPES)?;
    if input.dtype() == F32 {
        return map(it, MapOp::Math(Math::Rsqrt), &[input], output);
    }
    let (from, to) = (input.codes(), output.codes());
    let factor = 1.0 / (f64::from(from.scale()).sqrt() * f64::from(to.scale()));
    if input.dtype() == I16 {
        let op = spelled!(Convert::inverse_root([from.zero_point() as i16, to.zero_point() as i16], factor)?);
        return it.push(Op::Convert(op), &[input], output);
    }
    let root = InverseRoot::new([0; 2], factor)?;
    table::of_steps(it, operands, |steps| root.of_steps::<true>(steps))
}

/// For what neither runtime has on codes.
pub(in crate::import::tflite) fn of_floats(it: &mut Lowering<'_, '_>, op: Math) -> Result<()> {
    let [input, output] = unary_operands(it, &[F32])?;
    map(it, MapOp::Math(op), &[&input], &output)
}

fn of_numbers(it: &mut Lowering<'_, '_>, op: Unary) -> Result<()> {
    let input = plain_input(it, 0, &[F32, I8, I16, I32, I64])?;
    let output = plain_output(it, input.dtype(), input.shape())?;
    map(it, MapOp::Unary(op), &[&input], &output)
}
