//! Fixed-point formulas for functions of one 8-bit value, with gemmlowp's rounding. Each takes the input less its
//! zero point, here called *steps*, to the output less its own. `Qn` is a 32-bit number with `n` integer bits.

use tensorlet::hook::{Multiplier, exp_of_negative_in, reciprocal_of_one_plus, shift_right};
use tensorlet::{Code, DType, Quantization};

use crate::build::{Result, unsupported};
use crate::graph::Value;

/// The multiplier that requantises from one scale to another, times `gain`.
pub(super) fn rescaling(from: Quantization, to: Quantization, gain: f32) -> Result<Multiplier> {
    let factor = f64::from(from.scale()) * f64::from(gain) / f64::from(to.scale());
    Multiplier::new(factor)
        .ok_or_else(|| unsupported!("its scales make a factor of {factor}, which must be finite"))
}

/// The output's scale is 1/256.
pub(super) fn logistic(scale: f32, steps: i32) -> i32 {
    match in_q4(scale, steps) {
        None => 256 * i32::from(steps > 0),
        Some(0) => 128,
        Some(x) => {
            let of_magnitude = reciprocal_of_one_plus(exp_of_negative_in::<4>(-x.abs()));
            shift_right(if x > 0 { of_magnitude } else { i32::MAX - of_magnitude }, 23)
        }
    }
}

/// The output's scale is 1/128.
pub(super) fn tanh(scale: f32, steps: i32) -> i32 {
    let Some(x) = in_q4(scale, steps) else { return 128 * steps.signum() };
    // The same bits in Q5 are twice the number, and `tanh(x)` is `2 * logistic(2 * x) - 1`.
    let logistic = reciprocal_of_one_plus(exp_of_negative_in::<5>(-x.abs()));
    shift_right(logistic - (1 << 30), 23) * x.signum()
}

/// The input in Q4, or `None` where both functions saturate. Zero never saturates, however large the scale.
fn in_q4(scale: f32, steps: i32) -> Option<i32> {
    const ONE: i32 = 1 << 27;
    if steps == 0 {
        return Some(0);
    }
    let to_q4 = Multiplier::new(f64::from(scale) * f64::from(ONE))?;
    let radius = (15 * ONE) >> to_q4.exponent.clamp(0, 31);
    (steps.abs() < radius).then(|| to_q4.apply(steps))
}

/// The formula works in 16 bits, on steps that are 128 times finer than the input's. `None` if the scales overflow that.
pub(super) fn hard_swish(input: &Value, output: &Value) -> Option<impl Fn(i32) -> i32 + use<>> {
    let input_scale = input.quant_params().scale();
    let to_steps_of = |scale: f32| {
        let factor = f64::from(input_scale) / 128.0 / f64::from(scale);
        // The uint8 formula rounds its factors to `f32`.
        Multiplier::new(if input.dtype() == DType::U8 { (factor as f32).into() } else { factor })
    };
    let (to_output, to_gate) = (to_steps_of(output.quant_params().scale())?, to_steps_of(3.0 / 32768.0)?);
    if to_output.exponent > 0 || to_gate.exponent > 31 {
        return None;
    }
    let narrow = |value: i64| i32::from(i16::saturate(value.clamp(i32::MIN.into(), i32::MAX.into()) as i32));
    let times_mantissa =
        |value: i32, by: Multiplier| (value * (by.mantissa.saturating_add(1 << 15) >> 16) + (1 << 14)) >> 15;
    Some(move |steps: i32| {
        let x = steps * 128;
        // From -1 at -3, to 1 at 3.
        let gate = match to_gate.exponent {
            exponent @ 1.. => {
                narrow(2 * i64::from(times_mantissa(narrow(i64::from(x) << (exponent - 1)), to_gate)))
            }
            exponent => shift_right(times_mantissa(x, to_gate), exponent.unsigned_abs()),
        };
        let product = ((gate + (1 << 15)) >> 1) * times_mantissa(x, to_output) / (1 << 15);
        shift_right(product, to_output.exponent.unsigned_abs())
    })
}
