//! Quantising, dequantising and requantising lines of adjacent elements, in plain code that the compiler vectorises.

use bytemuck::Pod;

use super::LANES;
use super::lanes::{lanewise, scaled};
use super::vectors::{Vectors, read, uniform_table, write};
use crate::call::Operands;
use crate::op::convert::Requantize;
use crate::op::{BoundConvert, Conversion, ConvertCall};
use crate::{DType, Element, Host, MAX_RANK, Quantization};

pub(crate) fn suits(bound: &BoundConvert) -> bool {
    let has_vector_form = match bound.op().op.0 {
        Conversion::Quantize(_) | Conversion::QuantizeToEven(_) | Conversion::Dequantize(_) => true,
        op @ Conversion::Requantize(_) => {
            bound.output().dtype() != DType::I32 && !op.can_overflow(bound.inputs()[0].dtype())
        }
        Conversion::Rectify(_) | Conversion::InverseRoot(_) => false,
    };
    has_vector_form
        && bound.output().layout().dims()[MAX_RANK - 1] >= LANES
        && [&bound.inputs()[0], bound.output()].iter().all(|it| it.layout().strides()[MAX_RANK - 1] == 1)
}

#[inline(always)]
pub(crate) fn run(vectors: impl Vectors, call: ConvertCall<'_, Host>) -> Option<()> {
    use DType::{I8, I16, U8};

    let bound = call.bound();
    match (bound.op().op.0, bound.inputs()[0].dtype()) {
        (Conversion::Quantize(to), _) => quantize_all::<false>(vectors, call, to),
        (Conversion::QuantizeToEven(to), _) => quantize_all::<true>(vectors, call, to),
        (Conversion::Dequantize(from), I8) => map(vectors, call, move |x| from.dequantize::<i8>(x)),
        (Conversion::Dequantize(from), U8) => map(vectors, call, move |x| from.dequantize::<u8>(x)),
        (Conversion::Dequantize(from), _) => map(vectors, call, move |x| from.dequantize::<i16>(x)),
        (Conversion::Requantize(op), I8) => requantize_all::<i8>(vectors, call, op),
        (Conversion::Requantize(op), U8) => requantize_all::<u8>(vectors, call, op),
        (Conversion::Requantize(op), I16) => requantize_all::<i16>(vectors, call, op),
        (Conversion::Requantize(op), _) => requantize_all::<i32>(vectors, call, op),
        _ => None,
    }
}

#[inline(always)]
fn requantize_all<X: Element + Pod>(
    vectors: impl Vectors,
    call: ConvertCall<'_, Host>,
    op: Requantize,
) -> Option<()> {
    let Requantize { zero_points: [from, to], multiplier, limits: [min, max] } = op;
    macro_rules! into {
        ($type:ty) => {
            map_chunks(
                vectors,
                call,
                #[inline(always)]
                move |values: [X; LANES]| {
                    let steps = lanewise(|lane| values[lane].cast_to::<i32>().wrapping_sub(from));
                    let steps = scaled(vectors, steps, &vectors.factors::<false>(&uniform_table(multiplier)));
                    lanewise(|lane| {
                        steps[lane].max(min.wrapping_sub(to)).min(max.wrapping_sub(to)).wrapping_add(to)
                            as $type
                    })
                },
            )
        };
    }
    match call.bound().output().dtype() {
        DType::I8 => into!(i8),
        DType::U8 => into!(u8),
        _ => into!(i16),
    }
}

#[inline(always)]
fn quantize_all<const TO_EVEN: bool>(
    vectors: impl Vectors,
    call: ConvertCall<'_, Host>,
    to: Quantization,
) -> Option<()> {
    match call.bound().output().dtype() {
        DType::I8 => map(vectors, call, move |x| quantize::<TO_EVEN>(to, x, [-128, 127]) as i8),
        DType::U8 => map(vectors, call, move |x| quantize::<TO_EVEN>(to, x, [0, 255]) as u8),
        _ => map(vectors, call, move |x| quantize::<TO_EVEN>(to, x, [-32768, 32767]) as i16),
    }
}

/// As [`Quantization::quantize`], without the saturating cast that x86 has no vector form of.
#[inline(always)]
fn quantize<const TO_EVEN: bool>(to: Quantization, real: f32, [min, max]: [i32; 2]) -> i32 {
    /// Adding this rounds to an integer, ties to even, and leaves it in the lowest bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    /// More steps saturate any quantised type.
    const LIMIT: f32 = (1 << 17) as f32;

    let steps = real / to.scale();
    let steps = if steps.is_nan() { 0.0 } else { steps.clamp(-LIMIT, LIMIT) };
    let shifted = steps + ROUNDER;
    let nearest = shifted.to_bits().wrapping_sub(ROUNDER.to_bits()).cast_signed();
    let rest = steps - (shifted - ROUNDER);
    let away = i32::from((rest == 0.5) & (steps > 0.0)).wrapping_sub(((rest == -0.5) & (steps < 0.0)).into());
    nearest.wrapping_add(if TO_EVEN { 0 } else { away }).wrapping_add(to.zero_point()).max(min).min(max)
}

#[inline(always)]
fn map<X: Element + Pod, Y: Element + Pod>(
    vectors: impl Vectors,
    call: ConvertCall<'_, Host>,
    function: impl Fn(X) -> Y,
) -> Option<()> {
    map_chunks(
        vectors,
        call,
        #[inline(always)]
        move |values: [X; LANES]| {
            lanewise(
                #[inline(always)]
                |lane| function(values[lane]),
            )
        },
    )
}

/// The last chunk of a line moves back to end with it, so it is read first: the output may be the input.
#[inline(always)]
fn map_chunks<X: Element + Pod, Y: Element + Pod>(
    vectors: impl Vectors,
    call: ConvertCall<'_, Host>,
    function: impl Fn([X; LANES]) -> [Y; LANES],
) -> Option<()> {
    let Operands { inputs: [input], output, .. } = call.open::<X, Y>()?;
    vectors.enable(
        #[inline(always)]
        move || {
            for start in output.line_starts() {
                let (input, output) = (input.line(start)?, output.line(start)?);
                let last = output.len().checked_sub(LANES)?;
                let last_values = read(input, last)?;
                for first in (0..last).step_by(LANES) {
                    write(output, first, function(read(input, first)?))?;
                }
                write(output, last, function(last_values))?;
            }
            Some(())
        },
    )
}
