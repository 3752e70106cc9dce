//! Functions of one input: activations and mathematical functions.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use tensorlet::DType::{F32, I8, I16, U8};
use tensorlet::Quantization;
use tensorlet::hook::InverseRoot;
use tensorlet::op::{Binary, Convert, Lookup, Math, Unary};

use super::fixed_point::{self, rescaling};
use crate::build::constants::is_quantized;
use crate::build::output::is_close;
use crate::build::{Builder, Output, Result, unsupported};
use crate::graph::{MapOp, Op, Value, recipe};

/// Any of the core's functions of one element.
#[derive(Clone, Copy)]
pub(crate) enum Function {
    Unary(Unary),
    Math(Math),
}

/// How a function of a quantised value is computed, and so how it rounds. Plain numbers ignore this.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Evaluation {
    /// In integers, as gemmlowp and CMSIS-NN do. A function with no such formula is taken as `Table`.
    FixedPoint,
    /// A table of the function times the reciprocal of the output's scale, which int16 interpolates. A function
    /// with no such table is taken as `Float`.
    Table,
    /// Dequantises, applies the function in float32, and quantises.
    Float,
    /// As `Float`, but rounds down.
    FloatRoundedDown,
}

impl From<Unary> for Function {
    fn from(op: Unary) -> Self {
        Self::Unary(op)
    }
}

impl From<Math> for Function {
    fn from(op: Math) -> Self {
        Self::Math(op)
    }
}

impl Builder {
    pub(crate) fn apply(
        &mut self,
        function: Function,
        input: &Value,
        evaluation: Evaluation,
        output: &Output,
    ) -> Result<Value> {
        let result = self.define(output, input.shape())?;
        let op = match function {
            Function::Unary(op) => MapOp::Unary(op),
            Function::Math(op) => MapOp::Math(op),
        };
        if !is_quantized(input) {
            return self.push(Op::Map(op), &[input], &result).map(|()| result);
        }
        let operands = [input, &result];
        let is_done = match evaluation {
            Evaluation::FixedPoint => {
                self.try_fixed_point(function, operands)? || self.try_table(function, operands)?
            }
            Evaluation::Table => self.try_table(function, operands)?,
            Evaluation::Float | Evaluation::FloatRoundedDown => false,
        };
        if !is_done {
            self.through_floats(op, operands, evaluation == Evaluation::FloatRoundedDown)?;
        }
        Ok(result)
    }

    fn through_floats(&mut self, op: MapOp, [input, result]: [&Value; 2], rounds_down: bool) -> Result<()> {
        let (reals, shape) = (self.dequantized(input)?, input.shape());
        let reals = self.mapped(op, &[&reals], F32, shape)?;
        if !rounds_down {
            return self.push_conversion(&reals, result);
        }
        let scale = self.constant(&[], &[result.quant_params().scale()]);
        let steps = self.mapped(MapOp::Binary(Binary::Div), &[&reals, &scale], F32, shape)?;
        let steps = self.mapped(MapOp::Math(Math::Floor), &[&steps], F32, shape)?;
        let unscaled = Quantization::new(1.0, result.quant_params().zero_point());
        self.push(Op::Convert(recipe!(Convert::quantize(unscaled))), &[&steps], result)
    }

    /// Returns whether `function` has a table.
    fn try_table(&mut self, function: Function, operands: [&Value; 2]) -> Result<bool> {
        let Function::Math(function) = function else { return Ok(false) };
        let real: fn(f32) -> f32 = match function {
            Math::Exp => exp,
            Math::Elu => |x| if x < 0.0 { exp(x) - 1.0 } else { x },
            Math::Gelu => |x| 0.5 * x * libm::erfcf(x * -FRAC_1_SQRT_2),
            Math::GeluTanh => |x| {
                0.5 * x * (1.0 + libm::tanhf(FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * (x + 0.044_715 * x * x * x)))
            },
            Math::HardSwish => |x| x * (x / 6.0 + 0.5).clamp(0.0, 1.0),
            Math::Sigmoid => |x| 1.0 / (1.0 + exp(-x)),
            Math::Tanh => libm::tanhf,
            // An input that has no logarithm gives the least output.
            Math::Ln => {
                let to = operands[1].quant_params();
                let least = match operands[1].dtype() {
                    U8 => to.dequantize(u8::MIN),
                    I8 => to.dequantize(i8::MIN),
                    _ => to.dequantize(i16::MIN),
                };
                return self.tabulate_reals(operands, |x| if x > 0.0 { ln(x) } else { least }).map(|()| true);
            }
            _ => return Ok(false),
        };
        self.tabulate_reals(operands, real).map(|()| true)
    }

    /// Returns whether `function` has a fixed-point formula at these scales. Int16 runs the formula on each
    /// element, and 8 bits look its result up.
    fn try_fixed_point(&mut self, function: Function, operands: [&Value; 2]) -> Result<bool> {
        match function {
            Function::Unary(Unary::Abs) => self.fixed_point_abs(operands)?,
            Function::Unary(Unary::Relu) => self.fixed_point_clamp([0.0, f32::INFINITY], operands)?,
            Function::Math(Math::Clamp(low, high)) => {
                self.fixed_point_clamp([low as f32, high as f32], operands)?
            }
            Function::Math(Math::LeakyRelu(slope)) => self.fixed_point_leaky_relu(slope as f32, operands)?,
            Function::Math(Math::Rsqrt) => self.fixed_point_rsqrt(operands)?,
            Function::Math(op @ (Math::Sigmoid | Math::Tanh)) => {
                self.fixed_point_sigmoid(op == Math::Tanh, operands)?
            }
            Function::Math(Math::HardSwish) if operands[0].dtype() != I16 => {
                let Some(formula) = fixed_point::hard_swish(operands[0], operands[1]) else {
                    return Ok(false);
                };
                self.tabulate_steps(operands, formula)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn fixed_point_abs(&mut self, operands @ [input, result]: [&Value; 2]) -> Result<()> {
        if input.dtype() == I16 {
            return self.push(
                Op::Convert(recipe!(Convert::abs(input.quant_params(), result.quant_params())?)),
                &[input],
                result,
            );
        }
        let to_output = rescaling(input.quant_params(), result.quant_params(), 1.0)?;
        self.tabulate_steps(operands, |steps| to_output.apply_saturating(steps.abs().into()))
    }

    fn fixed_point_clamp(&mut self, limits: [f32; 2], operands @ [input, result]: [&Value; 2]) -> Result<()> {
        let (from, to) = (input.quant_params(), result.quant_params());
        let [low, high] = limits.map(|real| (real / to.scale()).round() as i32);
        if input.dtype() == I16 {
            let limits = [low, high].map(|steps| steps.saturating_add(to.zero_point()));
            return self.push(
                Op::Convert(recipe!(Convert::requantize_within(from, to, limits)?)),
                &[input],
                result,
            );
        }
        let to_output = rescaling(from, to, 1.0)?;
        self.tabulate_steps(operands, |steps| to_output.apply_saturating(steps.into()).max(low).min(high))
    }

    fn fixed_point_leaky_relu(&mut self, slope: f32, operands @ [input, result]: [&Value; 2]) -> Result<()> {
        let (from, to) = (input.quant_params(), result.quant_params());
        if input.dtype() == I16 {
            return self.push(Op::Convert(recipe!(Convert::leaky_relu(from, to, slope)?)), &[input], result);
        }
        let (positive, negative) = (rescaling(from, to, 1.0)?, rescaling(from, to, slope.abs())?);
        let sign = if slope < 0.0 { -1 } else { 1 };
        self.tabulate_steps(operands, |steps| match steps {
            0.. => positive.apply_saturating(steps.into()),
            _ => negative.apply_saturating(steps.into()).saturating_mul(sign),
        })
    }

    /// A negative input gives the greatest output, as zero does.
    fn fixed_point_rsqrt(&mut self, operands @ [input, result]: [&Value; 2]) -> Result<()> {
        let (from, to) = (input.quant_params(), result.quant_params());
        let factor = 1.0 / (f64::from(from.scale()).sqrt() * f64::from(to.scale()));
        if input.dtype() == I16 {
            let zero_points = [from.zero_point() as i16, to.zero_point() as i16];
            return self.push(
                Op::Convert(recipe!(Convert::inverse_root(zero_points, factor)?)),
                &[input],
                result,
            );
        }
        let root = InverseRoot::new([0; 2], factor)?;
        self.tabulate_steps(operands, |steps| root.of_steps::<true>(steps))
    }

    /// The logistic function or tanh. Their formulas fix the output's quantisation.
    fn fixed_point_sigmoid(&mut self, is_tanh: bool, operands @ [input, result]: [&Value; 2]) -> Result<()> {
        let from = input.quant_params();
        if input.dtype() == I16 {
            let op = if is_tanh { recipe!(Lookup::tanh(from)?) } else { recipe!(Lookup::logistic(from)?) };
            expect_quantization(result, Lookup::SIGMOID_OUTPUT)?;
            let table = self.constant(&[Lookup::SIGMOID_TABLE.len()], Lookup::SIGMOID_TABLE);
            return self.push(Op::Lookup(op), &[input, &table], result);
        }
        let (formula, fixed): (fn(f32, i32) -> i32, _) = match is_tanh {
            true => (fixed_point::tanh, Quantization::new(1.0 / 128.0, 0)),
            false => (fixed_point::logistic, Quantization::new(1.0 / 256.0, -128)),
        };
        expect_quantization(result, fixed)?;
        self.tabulate_steps(operands, |steps| formula(from.scale(), steps))
    }
}

fn expect_quantization(result: &Value, fixed: Quantization) -> Result<()> {
    let found = result.quant_params();
    if is_close(found, fixed) {
        return Ok(());
    }
    Err(unsupported!(
        "its output has scale {} and zero point {}, but must have 1/{} and {}",
        found.scale(),
        found.zero_point(),
        1.0 / fixed.scale(),
        fixed.zero_point()
    ))
}

/// Rounding from `f64` gives the nearest `f32`, as the `expf` of common C libraries all but always does.
fn exp(x: f32) -> f32 {
    libm::exp(x.into()) as f32
}

/// As [`exp`].
fn ln(x: f32) -> f32 {
    libm::log(x.into()) as f32
}
