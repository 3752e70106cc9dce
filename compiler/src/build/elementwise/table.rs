//! Lookup tables for a function of one quantised value. `operands` are the input and the result.
//!
//! *Steps* are a quantised value less its zero point.

use tensorlet::DType::{I8, I16, U8};
use tensorlet::op::Lookup;
use tensorlet::{Code, Quantization};

use crate::build::{Builder, Result};
use crate::graph::{Op, Value, recipe};

/// An int16 table is piecewise linear, in this many segments.
const SEGMENTS: usize = 512;
/// The int16 inputs in each segment.
const SEGMENT_LEN: i16 = 128;

impl Builder {
    /// For 8 bits. `function` takes the input's steps to the result's, which then saturate.
    pub(super) fn tabulate_steps(
        &mut self,
        [input, result]: [&Value; 2],
        function: impl Fn(i32) -> i32,
    ) -> Result<()> {
        let entry = |byte: u8| {
            let from = if input.dtype() == I8 { byte.cast_signed().into() } else { i32::from(byte) };
            let to = function(from - input.quant_params().zero_point())
                .saturating_add(result.quant_params().zero_point());
            if result.dtype() == U8 { u8::saturate(to) } else { i8::saturate(to).cast_unsigned() }
        };
        let table =
            self.constant_bytes(result.dtype(), &[256], (0..=u8::MAX).map(entry).collect::<Vec<_>>().into());
        self.push(Op::Lookup(recipe!(Lookup::bytes())), &[input, &table], result)
    }

    /// For 8 or 16 bits. `function` takes real numbers to real numbers, and ties round away from zero.
    pub(super) fn tabulate_reals(
        &mut self,
        operands @ [input, result]: [&Value; 2],
        function: impl Fn(f32) -> f32,
    ) -> Result<()> {
        if input.dtype() == I16 {
            return self.tabulate_int16(operands, function);
        }
        let (scale, to) = (input.quant_params().scale(), result.quant_params());
        self.tabulate_steps(operands, |steps| {
            in_steps(function(scale * steps as f32), 1.0 / to.scale(), to).round() as i32
        })
    }

    /// Where 16-bit interpolation overflows, no straight line is near the function either. Such a segment is
    /// patched with the true result for each of its inputs.
    fn tabulate_int16(
        &mut self,
        operands @ [input, result]: [&Value; 2],
        function: impl Fn(f32) -> f32,
    ) -> Result<()> {
        let points = interpolation_points(operands, &function);
        let true_result =
            |at: i16| result.quant_params().quantize::<i16>(function(input.quant_params().dequantize(at)));
        let mut table: Vec<_> = points.iter().map(|point| point.value).collect();
        let mut patches = 0_u16;
        for (segment, first) in (i16::MIN..=i16::MAX).step_by(SEGMENT_LEN as usize).enumerate() {
            let [start, end] = [points[segment], points[segment + 1]];
            // Interpolation holds a segment's rise in 16 bits.
            if start.overflows || end.overflows || end.value.abs_diff(start.value) > i16::MAX as u16 {
                // The segment's first result does not depend on the rise, so it stays unless its point is too large.
                let is_sound = !start.overflows && !matches!(start.value, i16::MIN | i16::MAX);
                table.extend([segment as i16, if is_sound { start.value } else { true_result(first) }]);
                table.extend((1..SEGMENT_LEN).map(|offset| true_result(first + offset)));
                patches += 1;
            }
        }
        let op =
            if patches == 0 { recipe!(Lookup::interpolated()) } else { recipe!(Lookup::patched(patches)) };
        let table = self.constant(&[table.len()], &table);
        self.push(Op::Lookup(op), &[input, &table], result)
    }
}

/// Multiplies by `steps_in_one`, the scale's reciprocal, unless a tiny scale takes that past the range of a float.
fn in_steps(real: f32, steps_in_one: f32, output: Quantization) -> f32 {
    if steps_in_one.is_finite() { real * steps_in_one } else { real / output.scale() }
}

/// An end of a segment.
#[derive(Clone, Copy)]
struct Point {
    value: i16,
    /// Whether it was moved by more than an int16 holds, which can even flip its sign.
    overflows: bool,
}

/// Each point is moved by half of the error that its segment would have midway.
fn interpolation_points(operands: [&Value; 2], function: impl Fn(f32) -> f32) -> Vec<Point> {
    let [[first, last], [lowest, highest]] =
        operands.map(|value| [i16::MIN, i16::MAX].map(|end| value.quant_params().dequantize(end)));
    let (width, steps_in_one) = ((last - first) / SEGMENTS as f32, 65536.0 / (highest - lowest));
    let steps = |real: f32| in_steps(function(real), steps_in_one, operands[1].quant_params());
    let zero_point = operands[1].quant_params().zero_point() as f32;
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
