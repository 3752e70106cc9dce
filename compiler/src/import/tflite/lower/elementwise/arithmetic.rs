//! Arithmetic on inputs that broadcast.

use tensorlet::DType::{self, F32, I8, I16, I32, I64, U8};
use tensorlet::op::{Add, Arithmetic, Binary, Convert, Math, Unary};
use tensorlet::{Activation, Quantization};

use super::{
    Lowering, binary_operands, is_quantized, map, mapped, plain_input, plain_operands, plain_output,
};
use crate::build::{Result, unsupported};
use crate::graph::{MapOp, Op, Value, spelled};
use crate::import::tflite::decode::schema::{AddOptions, DivOptions, MulOptions, SubOptions};
use crate::import::tflite::lower::options::activation;

const CODES: &[DType] = &[I8, I16];
const NUMBERS: &[DType] = &[F32, I8, U8, I16, I32, I64];

/// As in TFLM, `pot_scale_int16` changes nothing, here and in SUB.
pub(in crate::import::tflite) fn add(it: &mut Lowering<'_, '_>) -> Result<()> {
    let fused = activation(it.options::<AddOptions<'_>>()?.activation()?)?;
    binary(it, Binary::Add, fused, |sides @ [a, b, y], dtype| match tflite_can_add(sides, dtype) {
        true => Ok(Op::Add(spelled!(Add::new(a, b, y, fused)?))),
        false => Ok(Op::Arithmetic(spelled!(Arithmetic::add(a, b, y, fused)?))),
    })
}

pub(in crate::import::tflite) fn sub(it: &mut Lowering<'_, '_>) -> Result<()> {
    let fused = activation(it.options::<SubOptions<'_>>()?.activation()?)?;
    binary(it, Binary::Sub, fused, |sides @ [a, b, y], dtype| match tflite_can_add(sides, dtype) {
        true => Ok(Op::Add(spelled!(Add::subtract(a, b, y, fused)?))),
        false => Ok(Op::Arithmetic(spelled!(Arithmetic::subtract(a, b, y, fused)?))),
    })
}

/// If the output's scale is far below an input's, TFLM aborts, and LiteRT aborts or is wrong.
fn tflite_can_add([lhs, rhs, output]: [Quantization; 3], dtype: DType) -> bool {
    Add::new(lhs, rhs, output, Activation::None).is_ok_and(|add| add.suits(dtype))
}

pub(in crate::import::tflite) fn mul(it: &mut Lowering<'_, '_>) -> Result<()> {
    let fused = activation(it.options::<MulOptions<'_>>()?.activation()?)?;
    binary(it, Binary::Mul, fused, |[a, b, y], _| {
        Ok(Op::Arithmetic(spelled!(Arithmetic::multiply(a, b, y, fused)?)))
    })
}

pub(in crate::import::tflite) fn div(it: &mut Lowering<'_, '_>) -> Result<()> {
    let fused = activation(it.options::<DivOptions<'_>>()?.activation()?)?;
    binary(it, Binary::Div, fused, |[a, b, y], _| {
        Ok(Op::Arithmetic(spelled!(Arithmetic::divide(a, b, y, fused)?)))
    })
}

pub(in crate::import::tflite) fn floor_division(it: &mut Lowering<'_, '_>, op: Binary) -> Result<()> {
    if is_quantized(it, 0)? {
        return Err(unsupported!(
            "its inputs are quantised; allow `TFLITE_BUILTINS`, so that it stays in float"
        ));
    }
    of_numbers(it, op, Activation::None)
}

pub(in crate::import::tflite) fn squared_difference(it: &mut Lowering<'_, '_>) -> Result<()> {
    if is_quantized(it, 0)? {
        return of_codes(it, |[a, b, y], _| {
            Ok(Op::Arithmetic(spelled!(Arithmetic::squared_difference(a, b, y)?)))
        });
    }
    let [lhs, rhs, output] = plain_operands(it, NUMBERS)?;
    let difference = mapped(it, MapOp::Binary(Binary::Sub), &[&lhs, &rhs], output.dtype(), output.shape())?;
    map(it, MapOp::Unary(Unary::Square), &[&difference], &output)
}

/// MAXIMUM and MINIMUM. Both runtimes compare codes as they are, since converters give all three one quantisation.
pub(in crate::import::tflite) fn extreme(it: &mut Lowering<'_, '_>, op: Binary) -> Result<()> {
    let [lhs, rhs, output] = plain_operands(it, NUMBERS)?;
    map(it, MapOp::Binary(op), &[&lhs, &rhs], &output)
}

pub(in crate::import::tflite) fn add_n(it: &mut Lowering<'_, '_>) -> Result<()> {
    let first =
        if is_quantized(it, 0)? { it.input(0, &[I8])? } else { plain_input(it, 0, &[F32, I32, I64])? };
    let mut terms = vec![first.clone()];
    for position in 1..it.input_count()? {
        let term = if first.dtype() == I8 {
            it.input(position, &[I8])?
        } else {
            plain_input(it, position, &[first.dtype()])?
        };
        if term.shape() != first.shape() || (first.dtype() == I8 && term.codes() != first.codes()) {
            return Err(unsupported!(
                "its inputs, {first} and {term}, must have one shape and one quantisation"
            ));
        }
        terms.push(term);
    }
    if first.dtype() == I8 {
        let output = it.output(&[I8], first.shape())?;
        return sum_of_codes(it, &terms, &output);
    }
    let output = plain_output(it, first.dtype(), first.shape())?;
    let sum = terms[1..].iter().try_fold(first, |sum, term| {
        mapped(it, MapOp::Binary(Binary::Add), &[&sum, term], sum.dtype(), sum.shape())
    })?;
    it.copy(&sum, &output)
}

/// TFLM's arithmetic, but for the one zero point too many that it takes off.
fn sum_of_codes(it: &mut Lowering<'_, '_>, terms: &[Value], output: &Value) -> Result<()> {
    /// What each term gains on its way to twice its scale.
    const GAIN: f32 = (1 << 19) as f32;
    /// With more, the sum could leave 32 bits.
    const MAX_TERMS: usize = 16;

    if terms.len() > MAX_TERMS {
        return Err(unsupported!(
            "it has {} int8 inputs, but may have {MAX_TERMS}; add them in groups",
            terms.len()
        ));
    }
    let (codes, shape) = (terms[0].codes(), output.shape());
    // Only the ratio of these scales counts. The terms' own may be too small for an `f32` to hold its fraction.
    let (coarse, fine) = (Quantization::new(GAIN, codes.zero_point()), Quantization::new(1.0, 0));
    let mut sum = None;
    for term in terms {
        let wide = it.temporary(I32, shape, None);
        it.push(Op::Convert(spelled!(Convert::requantize(coarse, fine)?)), &[term], &wide)?;
        sum = Some(match sum {
            Some(sum) => mapped(it, MapOp::Binary(Binary::Add), &[&sum, &wide], I32, shape)?,
            None => wide,
        });
    }
    let factor = f64::from(codes.scale()) / f64::from(GAIN) / f64::from(output.codes().scale());
    it.push(
        Op::Convert(spelled!(Convert::rescale(factor, output.codes().zero_point())?)),
        &Vec::from_iter(&sum),
        output,
    )
}

fn binary(
    it: &mut Lowering<'_, '_>,
    op: Binary,
    fused: Activation,
    quantized: impl FnOnce([Quantization; 3], DType) -> Result<Op>,
) -> Result<()> {
    if is_quantized(it, 0)? { of_codes(it, quantized) } else { of_numbers(it, op, fused) }
}

fn of_codes(
    it: &mut Lowering<'_, '_>,
    op: impl FnOnce([Quantization; 3], DType) -> Result<Op>,
) -> Result<()> {
    let [lhs, rhs, output] = binary_operands(it, CODES)?;
    it.push(op([&lhs, &rhs, &output].map(Value::codes), output.dtype())?, &[&lhs, &rhs], &output)
}

fn of_numbers(it: &mut Lowering<'_, '_>, op: Binary, fused: Activation) -> Result<()> {
    let [lhs, rhs, output] = plain_operands(it, NUMBERS)?;
    let result = if fused == Activation::None {
        output.clone()
    } else {
        it.temporary(output.dtype(), output.shape(), None)
    };
    if matches!(op, Binary::Div | Binary::FloorDiv | Binary::FloorRem) && output.dtype() != F32 {
        divide_integers(it, op, [&lhs, &rhs], &result)?;
    } else {
        map(it, MapOp::Binary(op), &[&lhs, &rhs], &result)?;
    }
    let (low, high) = fused.limits();
    match fused {
        Activation::None => Ok(()),
        Activation::Relu => map(it, MapOp::Unary(Unary::Relu), &[&result], &output),
        _ if output.dtype() == F32 => {
            map(it, MapOp::Math(Math::Clamp(low.into(), high.into())), &[&result], &output)
        }
        _ => {
            let dtype = output.dtype();
            let [low, high] = [low, high].map(|limit| {
                it.constant_bytes(dtype, &[], (limit as i64).to_le_bytes()[..dtype.size()].to_vec().into())
            });
            let raised = mapped(it, MapOp::Binary(Binary::Max), &[&result, &low], dtype, output.shape())?;
            map(it, MapOp::Binary(Binary::Min), &[&raised, &high], &output)
        }
    }
}

/// A divisor that is not known yet is checked as the model runs.
fn divide_integers(
    it: &mut Lowering<'_, '_>,
    op: Binary,
    [lhs, rhs]: [&Value; 2],
    output: &Value,
) -> Result<()> {
    let (dtype, checked) = (output.dtype(), Op::Arithmetic(spelled!(Arithmetic::checked_division(op))));
    match (it.bytes_of(rhs), dtype) {
        (Some(bytes), _)
            if bytes.chunks(dtype.size()).any(|divisor| divisor.iter().all(|&byte| byte == 0)) =>
        {
            Err(unsupported!("it divides by a constant zero"))
        }
        (Some(_), _) => map(it, MapOp::Binary(op), &[lhs, rhs], output),
        (None, I64) => {
            Err(unsupported!("its int64 divisor depends on the model's inputs; cast to int32 first"))
        }
        (None, I32) => it.push(checked, &[lhs, rhs], output),
        (None, _) => {
            let lhs = mapped(it, MapOp::Cast, &[lhs], I32, lhs.shape())?;
            let rhs = mapped(it, MapOp::Cast, &[rhs], I32, rhs.shape())?;
            let wide = it.temporary(I32, output.shape(), None);
            it.push(checked, &[&lhs, &rhs], &wide)?;
            map(it, MapOp::Cast, &[&wide], output)
        }
    }
}
