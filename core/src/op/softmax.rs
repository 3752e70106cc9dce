//! Quantised softmax.

use super::bound::{Bound, BoundSoftmax, Operand};
use crate::quant::Multiplier;
use crate::{DType, Error, ErrorKind, Quantization};

const NAME: &str = "softmax";

/// Turns the last axis of a quantised tensor into probabilities, or into their logarithms.
///
/// TFLite fixes the quantisation of each result.
///
/// ```
/// use tensorlet::{Array, Backend, Cpu, Quantization, op::Softmax};
///
/// let softmax = Softmax::new(Quantization::new(0.1, 0), 1.0)?;
/// let mut quarters = Array::new([0_i8; 4]);
/// Cpu::new().quantized_softmax(&softmax, &Array::new([7_i8; 4]), &mut quarters)?;
/// assert_eq!(quarters, Array::new([Softmax::OUTPUT.quantize::<i8>(0.25); 4]));
/// # Ok::<(), tensorlet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Softmax {
    /// Takes a code's distance from its row's peak to an exponent: in Q5, or for int16 in the table's steps.
    #[doc(hidden)]
    pub to_exponent: Multiplier,
    /// Codes further than this below the peak count for nothing, or for int16 as little as they can.
    #[doc(hidden)]
    pub radius: u16,
    #[doc(hidden)]
    pub kind: SoftmaxKind,
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SoftmaxKind {
    Int8,
    Logarithm,
    Int16,
}

impl Softmax {
    /// The quantisation of int8 probabilities.
    pub const OUTPUT: Quantization = Quantization::new(1.0 / 256.0, -128);
    /// The quantisation of int16 probabilities from an int8 input.
    pub const WIDENED_OUTPUT: Quantization = Quantization::new(1.0 / 65536.0, -32768);
    /// The quantisation of the result of [`int16`](Self::int16).
    pub const INT16_OUTPUT: Quantization = Quantization::new(1.0 / 32768.0, 0);
    /// The quantisation of the result of [`log`](Self::log).
    pub const LOG_OUTPUT: Quantization = Quantization::new(1.0 / 16.0, 127);

    /// `softmax(beta * input)`, from int8 to int8 or int16.
    ///
    /// # Errors
    /// If the quantisation does not suit int8, or `beta` is negative.
    pub const fn new(input: Quantization, beta: f32) -> Result<Self, Error> {
        const ONE_IN_Q5: i32 = 1 << 26;

        attempt!(input.check(NAME, DType::I8));
        let factor = beta as f64 * input.scale() as f64 * ONE_IN_Q5 as f64;
        match Multiplier::new(factor.min(i32::MAX as f64)) {
            Some(to_exponent) if factor >= 0.0 => {
                Ok(Self::reaching(31 * ONE_IN_Q5, to_exponent, SoftmaxKind::Int8))
            }
            _ => Err(bad_factor(input, beta)),
        }
    }

    /// `ln(softmax(input))`, from int8 to int8.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub const fn log(input: Quantization) -> Result<Self, Error> {
        Ok(Self { kind: SoftmaxKind::Logarithm, ..attempt!(Self::new(input, 1.0)) })
    }

    /// `softmax(beta * input)`, from int16 to int16. It brings two tables of 1 KB each into an image.
    ///
    /// # Errors
    /// If the quantisation is not valid, or `beta` is negative.
    pub const fn int16(input: Quantization, beta: f32) -> Result<Self, Error> {
        /// The table of exponentials spans 10 in as many steps.
        const STEPS: f64 = u16::MAX as f64;

        attempt!(input.check(NAME, DType::I16));
        let factor = input.scale() as f64 * beta as f64 / (10.0 / STEPS);
        match Multiplier::new(factor.min(STEPS)) {
            Some(to_exponent) if factor >= 0.0 => {
                Ok(Self::reaching(i32::MAX, to_exponent, SoftmaxKind::Int16))
            }
            _ => Err(bad_factor(input, beta)),
        }
    }

    /// With the radius within which no exponent passes `-limit`.
    const fn reaching(limit: i32, to_exponent: Multiplier, kind: SoftmaxKind) -> Self {
        let radius = if to_exponent.exponent > 0 { limit >> to_exponent.exponent } else { limit };
        Self { to_exponent, radius: if radius < u16::MAX as i32 { radius as u16 } else { u16::MAX }, kind }
    }

    /// Validates the operands.
    #[doc(hidden)]
    pub const fn bind(&self, input: &Operand, output: &Operand) -> Result<BoundSoftmax, Error> {
        let [from, to] = match (self.kind, output.dtype()) {
            (SoftmaxKind::Int16, _) => [DType::I16; 2],
            (SoftmaxKind::Int8, DType::I16) => [DType::I8, DType::I16],
            _ => [DType::I8; 2],
        };
        attempt!(input.expect_dtype(NAME, "input", from));
        attempt!(output.expect_dtype(NAME, "output", to));
        attempt!(output.expect_dims(NAME, "output", input.layout.dims()));
        Ok(attempt!(Bound::new(NAME, *self, [*input], *output)).allowing_in_place())
    }
}

const fn bad_factor(input: Quantization, beta: f32) -> Error {
    let (what, found, rule) = ("beta times the input's scale", beta * input.scale(), "not be negative");
    Error::new(NAME, ErrorKind::Scale { what, found, rule })
}
