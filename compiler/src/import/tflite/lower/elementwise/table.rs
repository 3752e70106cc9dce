//! Tabulates a function of one quantised value.

use tensorlet::DType::{I8, I16, U8};
use tensorlet::op::Lookup;
use tensorlet::{Code, Quantization};

use super::Lowering;
use crate::build::Result;
use crate::graph::{Op, Value, spelled};

/// For 8-bit codes. `function` takes the input's steps from its zero point to the output's.
pub(super) fn of_steps(
    it: &mut Lowering<'_, '_>,
    [input, output]: &[Value; 2],
    function: impl Fn(i32) -> i32,
) -> Result<()> {
    let entry = |byte: u8| {
        let code = if input.dtype() == I8 { byte.cast_signed().into() } else { i32::from(byte) };
        let code = function(code - input.codes().zero_point()).saturating_add(output.codes().zero_point());
        if output.dtype() == U8 { u8::saturate(code) } else { i8::saturate(code).cast_unsigned() }
    };
    let table =
        it.constant_bytes(output.dtype(), &[256], (0..=u8::MAX).map(entry).collect::<Vec<_>>().into());
    it.push(Op::Lookup(spelled!(Lookup::bytes())), &[input, &table], output)
}

/// For codes of any width, rounded as TFLite's tables of a real function are.
pub(super) fn of_reals(
    it: &mut Lowering<'_, '_>,
    operands: &[Value; 2],
    function: impl Fn(f32) -> f32,
) -> Result<()> {
    let [input, output] = operands;
    if input.dtype() == I16 {
        return interpolated(it, operands, function);
    }
    let (scale, to) = (input.codes().scale(), output.codes());
    of_steps(it, operands, |steps| {
        in_steps(function(scale * steps as f32), 1.0 / to.scale(), to).round() as i32
    })
}

/// TFLite multiplies by `steps_in_one`, which a tiny scale takes past the range of a float.
fn in_steps(real: f32, steps_in_one: f32, output: Quantization) -> f32 {
    if steps_in_one.is_finite() { real * steps_in_one } else { real / output.scale() }
}

const SEGMENTS: usize = 512;
/// The int16 inputs in each.
const SEGMENT_LEN: i16 = 128;

/// Where TFLite's arithmetic overflows, no straight line is near the function either. Such a segment is
/// patched with the true result for each input.
fn interpolated(
    it: &mut Lowering<'_, '_>,
    operands: &[Value; 2],
    function: impl Fn(f32) -> f32,
) -> Result<()> {
    let ([input, output], points) = (operands, interpolation_points(operands, &function));
    let true_result = |code: i16| output.codes().quantize::<i16>(function(input.codes().dequantize(code)));
    let mut table: Vec<_> = points.iter().map(|point| point.value).collect();
    let mut patches = 0_u16;
    for (segment, first) in (i16::MIN..=i16::MAX).step_by(SEGMENT_LEN as usize).enumerate() {
        let [start, end] = [points[segment], points[segment + 1]];
        // TFLite holds the rise in 16 bits.
        if start.overflows || end.overflows || end.value.abs_diff(start.value) > i16::MAX as u16 {
            // The first result takes nothing from the rise, so it stays TFLite's unless its point is too large.
            let is_sound = !start.overflows && !matches!(start.value, i16::MIN | i16::MAX);
            table.extend([segment as i16, if is_sound { start.value } else { true_result(first) }]);
            table.extend((1..SEGMENT_LEN).map(|offset| true_result(first + offset)));
            patches += 1;
        }
    }
    let op = if patches == 0 { spelled!(Lookup::interpolated()) } else { spelled!(Lookup::patched(patches)) };
    let table = it.constant(&[table.len()], &table);
    it.push(Op::Lookup(op), &[input, &table], output)
}

/// An end of a segment.
#[derive(Clone, Copy)]
struct Point {
    value: i16,
    /// Whether it was moved by more than an int16 holds, which can even flip its sign.
    overflows: bool,
}

/// Each point is moved by half of the error that its segment would have midway.
fn interpolation_points(operands: &[Value; 2], function: impl Fn(f32) -> f32) -> Vec<Point> {
    let [[first, last], [lowest, highest]] =
        operands.each_ref().map(|value| [i16::MIN, i16::MAX].map(|code| value.codes().dequantize(code)));
    let (width, steps_in_one) = ((last - first) / SEGMENTS as f32, 65536.0 / (highest - lowest));
    let steps = |real: f32| in_steps(function(real), steps_in_one, operands[1].codes());
    let zero_point = operands[1].codes().zero_point() as f32;
    let moved = |here: f32, by: f32| {
        let [unmoved, value] = [here, here - by].map(|steps| (steps + zero_point) as i16);
        match by.is_finite() {
            true => Point { value, overflows: value.abs_diff(unmoved) > i16::MAX as u16 },
            // The function passes the range of a float. A point that saturates is right as it is.
            false => Point { value: unmoved, overflows: !matches!(unmoved, i16::MIN | i16::MAX) },
        }
    };
    let point = |index: usize| {
        let (start, end) = (first + index as f32 * width, first + (index + 1) as f32 * width);
        let here = steps(start).round();
        let error = ((steps(end) + here) / 2.0).round() - steps(start + width / 2.0).round();
        moved(here, (error / 2.0).round())
    };
    (0..SEGMENTS).map(point).chain([moved(steps(last).round(), 0.0)]).collect()
}

/// Rounded from `f64`, it is the nearest `f32`, as the C libraries that TFLite runs on all but always give.
pub(super) fn exp(x: f32) -> f32 {
    libm::exp(x.into()) as f32
}

/// As [`exp`].
pub(super) fn ln(x: f32) -> f32 {
    libm::log(x.into()) as f32
}
