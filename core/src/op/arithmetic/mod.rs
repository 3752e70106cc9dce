//! Products, quotients, exact sums and comparisons of two quantised tensors.

mod formulas;

pub(crate) use self::formulas::{on_codes, product, run};
use super::loops::ByIndex;
use super::pair::{Limits, bind_pair, check_zero_points};
use super::{Binary, Compare, Op};
use crate::call::{Bound, Call, Merged, Operand};
use crate::quant::{Multiplier, max_steps};
use crate::{Activation, DType, Dims, Error, ErrorKind, Host, MAX_RANK, Quantization};

/// A function of two tensors of `i8`, or of `i16`, that each have their own quantisation. They
/// broadcast as in NumPy. The output has their type, or is of `bool` for a comparison.
///
/// Each constructor derives the integer arithmetic. In a `const`, that leaves no floats for run time.
/// It fails if a scale is not valid, or a zero point is not from -128 to 127. Results saturate.
///
/// ```
/// use tensorlet::op::Arithmetic;
/// use tensorlet::{Activation, Backend, Cpu, Quantization, Tensor};
///
/// let (halves, units) = (Quantization::new(0.5, 0), Quantization::new(1.0, 0));
/// let product = Arithmetic::multiply(halves, units, units, Activation::None)?;
/// let (a, b, mut output) = ([4_i8, -10], [3], [0_i8; 2]);
/// let (a, b) = (Tensor::from_slice(&a, [2])?, Tensor::from_slice(&b, [1])?);
/// Cpu::new().quantized_arithmetic(&product, &a, &b, &mut Tensor::from_mut_slice(&mut output, [2])?)?;
/// assert_eq!(output, [6, -15]);
/// # Ok::<(), tensorlet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arithmetic {
    #[doc(hidden)]
    pub formula: Formula,
    /// Those of the inputs, then that of the output.
    #[doc(hidden)]
    pub zero_points: [i16; 3],
    #[doc(hidden)]
    pub limits: Limits,
}

/// What is done with the inputs' steps from their zero points.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(hidden)]
pub enum Formula {
    Product(Multiplier),
    Quotient(Multiplier),
    /// The terms have 64 bits. For a difference, the second one's mantissa is negative.
    Sum {
        to_common: [Multiplier; 2],
        to_output: Multiplier,
    },
    /// `to_output` is for inputs that gain no fraction bits, until binding.
    SquaredDifference {
        to_common: [Multiplier; 2],
        to_output: Multiplier,
    },
    Prelu {
        positive: Multiplier,
        negative: Multiplier,
    },
    Comparison {
        op: Compare,
        to_common: [Multiplier; 2],
    },
    CheckedDivision(Binary),
}

impl Arithmetic {
    /// The fraction bits that int8 inputs gain before their difference is squared.
    #[doc(hidden)]
    pub const SQUARE_HEADROOM: u32 = 7;
    /// The fraction bits that inputs gain before they are compared.
    #[doc(hidden)]
    pub const COMPARISON_HEADROOM: u32 = 8;

    /// `lhs + rhs`, within a step of the true sum whatever the scales are. [`Add`](super::Add) is faster and
    /// gives TFLite's bits, but refuses an output whose scale is far below an input's.
    pub const fn add(
        lhs: Quantization,
        rhs: Quantization,
        output: Quantization,
        activation: Activation,
    ) -> Result<Self, Error> {
        const NAME: &str = "add";
        /// With a scale this many times the other two, one step of an input saturates the output.
        const DOMINANT: f64 = (1 << 18) as f64;
        /// Enough for all 24 bits of a scale that is `DOMINANT` times smaller.
        const FRACTION: f64 = (1_u64 << 42) as f64;
        const EXPONENT_BITS: u64 = f64::INFINITY.to_bits();

        let zero_points = attempt!(check_zero_points(NAME, [lhs, rhs, output]));
        let (lhs, rhs, to) = (lhs.scale() as f64, rhs.scale() as f64, output.scale() as f64);
        let largest = DOMINANT * lhs.min(rhs).max(to);
        let (lhs, rhs) = (lhs.min(largest), rhs.min(largest));
        // A power of two, so that terms that cancel do so exactly. Its factor to the output is at least 2^-31.
        let common = f64::from_bits(lhs.max(rhs).max(4096.0 * to).to_bits() & EXPONENT_BITS) / FRACTION;
        let to_common = [
            attempt!(Multiplier::checked(NAME, lhs / common)),
            attempt!(Multiplier::checked(NAME, rhs / common)),
        ];
        let formula = Formula::Sum { to_common, to_output: attempt!(Multiplier::checked(NAME, common / to)) };
        Ok(Self { formula, zero_points, limits: Limits::new(activation, output) })
    }

    /// As [`add`](Self::add), for `lhs - rhs`.
    pub const fn subtract(
        lhs: Quantization,
        rhs: Quantization,
        output: Quantization,
        activation: Activation,
    ) -> Result<Self, Error> {
        let mut op = attempt!(Self::add(lhs, rhs, output, activation));
        if let Formula::Sum { to_common: [_, from_rhs], .. } = &mut op.formula {
            from_rhs.mantissa = -from_rhs.mantissa;
        }
        Ok(op)
    }

    /// `lhs * rhs`
    pub const fn multiply(
        lhs: Quantization,
        rhs: Quantization,
        output: Quantization,
        activation: Activation,
    ) -> Result<Self, Error> {
        const NAME: &str = "multiply";
        let zero_points = attempt!(check_zero_points(NAME, [lhs, rhs, output]));
        let factor = lhs.scale() as f64 * rhs.scale() as f64 / output.scale() as f64;
        let formula = Formula::Product(attempt!(Multiplier::checked(NAME, factor)));
        Ok(Self { formula, zero_points, limits: Limits::new(activation, output) })
    }

    /// `lhs / rhs`. Over zero, a number gives the last value on its side, and zero gives zero. The op
    /// then fails with [`ErrorKind::ZeroDivisor`], once it has written every element.
    pub const fn divide(
        lhs: Quantization,
        rhs: Quantization,
        output: Quantization,
        activation: Activation,
    ) -> Result<Self, Error> {
        const NAME: &str = "divide";
        let zero_points = attempt!(check_zero_points(NAME, [lhs, rhs, output]));
        let factor = lhs.scale() as f64 / (rhs.scale() as f64 * output.scale() as f64);
        let formula = Formula::Quotient(attempt!(Multiplier::checked(NAME, factor)));
        Ok(Self { formula, zero_points, limits: Limits::new(activation, output) })
    }

    /// `(lhs - rhs)^2`
    pub const fn squared_difference(
        lhs: Quantization,
        rhs: Quantization,
        output: Quantization,
    ) -> Result<Self, Error> {
        const NAME: &str = "squared_difference";
        let zero_points = attempt!(check_zero_points(NAME, [lhs, rhs, output]));
        let common = 2.0 * lhs.scale().max(rhs.scale()) as f64;
        let to_common = [
            attempt!(Multiplier::checked(NAME, lhs.scale() as f64 / common)),
            attempt!(Multiplier::checked(NAME, rhs.scale() as f64 / common)),
        ];
        let to_output = attempt!(Multiplier::checked(NAME, common * common / output.scale() as f64));
        Ok(Self {
            formula: Formula::SquaredDifference { to_common, to_output },
            zero_points,
            limits: Limits::ALL,
        })
    }

    /// `input`, times `slope` where it is negative.
    pub const fn prelu(
        input: Quantization,
        slope: Quantization,
        output: Quantization,
    ) -> Result<Self, Error> {
        const NAME: &str = "prelu";
        let zero_points = attempt!(check_zero_points(NAME, [input, slope, output]));
        let (from, to) = (input.scale() as f64, output.scale() as f64);
        let positive = attempt!(Multiplier::checked(NAME, from / to));
        let negative = attempt!(Multiplier::checked(NAME, from * slope.scale() as f64 / to));
        Ok(Self { formula: Formula::Prelu { positive, negative }, zero_points, limits: Limits::ALL })
    }

    /// Compares the numbers that the quantised values stand for, rounded to 256ths as TFLite does.
    /// Scales must be below 128.
    pub const fn compare(op: Compare, lhs: Quantization, rhs: Quantization) -> Result<Self, Error> {
        const NAME: &str = "compare";
        let zero_points = attempt!(check_zero_points(NAME, [lhs, rhs, Quantization::new(1.0, 0)]));
        let (what, found, rule) = ("a scale", lhs.scale().max(rhs.scale()), "be below 128");
        ensure!(found < 128.0, NAME, ErrorKind::Scale { what, found, rule });
        let to_common = [
            attempt!(Multiplier::checked(NAME, lhs.scale() as f64)),
            attempt!(Multiplier::checked(NAME, rhs.scale() as f64)),
        ];
        Ok(Self { formula: Formula::Comparison { op, to_common }, zero_points, limits: Limits::ALL })
    }

    /// `Div`, `FloorDiv` or `FloorRem` of plain `i32`, which reports a zero divisor as [`divide`](Self::divide) does.
    #[doc(hidden)]
    pub const fn checked_division(op: Binary) -> Self {
        Self { formula: Formula::CheckedDivision(op), zero_points: [0; 3], limits: Limits::ALL }
    }

    /// Validates the operands.
    #[doc(hidden)]
    pub const fn bind(
        &self,
        lhs: &Operand,
        rhs: &Operand,
        output: &Operand,
    ) -> Result<BoundArithmetic, Error> {
        const NAME: &str = "arithmetic";
        let (found, mut op) = (lhs.dtype(), *self);
        let suits = match self.formula {
            Formula::CheckedDivision(Binary::Div | Binary::FloorDiv | Binary::FloorRem) => {
                matches!(found, DType::I32)
            }
            Formula::CheckedDivision(_) => false,
            _ => matches!(found, DType::I8 | DType::I16),
        };
        ensure!(suits, NAME, ErrorKind::DType { what: "an input", found });
        let is_comparison = matches!(self.formula, Formula::Comparison { .. });
        attempt!(output.expect_dtype(NAME, "output", if is_comparison { DType::Bool } else { found }));
        if let DType::I8 = found {
            op.limits = op.limits.of_int8();
            if let Formula::SquaredDifference { to_output, .. } = &mut op.formula {
                *to_output = to_output.shifted_right(2 * Self::SQUARE_HEADROOM);
            }
        }
        bind_pair(NAME, op, [lhs, rhs], output)
    }

    /// Whether some inputs of `dtype` take the scaling of the bound op past 32 bits.
    #[inline(always)]
    #[doc(hidden)]
    pub const fn can_overflow(&self, dtype: DType) -> bool {
        let lhs = max_steps(dtype, self.zero_points[0] as i32);
        let rhs = max_steps(dtype, self.zero_points[1] as i32);
        match self.formula {
            Formula::Product(to_output) => to_output.can_overflow(lhs * rhs),
            Formula::SquaredDifference { to_output, .. } => {
                let headroom = if let DType::I8 = dtype { Self::SQUARE_HEADROOM } else { 0 };
                // Each side is at least halved on its way to the common scale, and then rounded.
                let difference = ((lhs + rhs) << headroom) / 2 + 1;
                to_output.can_overflow(difference * difference)
            }
            Formula::Prelu { positive, negative } => {
                positive.can_overflow(lhs) || negative.can_overflow(lhs * rhs)
            }
            _ => false,
        }
    }
}

/// A validated [`Arithmetic`].
pub type BoundArithmetic = Bound<Merged<Arithmetic>, 2, MAX_RANK>;
/// A run of [`Arithmetic`].
pub type ArithmeticCall<'a, M> = Call<'a, Merged<Arithmetic>, 2, MAX_RANK, M>;

impl Op for Arithmetic {
    const NAME: &str = "quantized_arithmetic";
    const IS_ELEMENTWISE: bool = true;

    fn given_shape(bound: &BoundArithmetic, _: usize) -> Option<Dims> {
        Some(bound.op().shape)
    }

    #[inline(always)]
    fn reference(call: ArithmeticCall<'_, Host>) -> Result<(), Error> {
        run::<ByIndex>(call)
    }
}

#[cfg(feature = "rayon")]
crate::call::part::divisible_anywhere!(Merged<Arithmetic>, 2, 2);
