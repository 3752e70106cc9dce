//! Quantised arithmetic whose zero points and multipliers are an operand.

use super::{Add, Op, Recurrent};
use crate::call::{Bound, Call, Operand, completed};
use crate::layout::indices;
use crate::quant::Multiplier;
use crate::tensor::Grid;
use crate::{Cast, DType, Error, ErrorKind, Host};

const NAME: &str = "scaled";

/// The zero points and the limits.
const HEADER_WORDS: usize = 5;

/// An op on `i8` or `i16` matrices that reads its requantisation from a vector of `i32` parameters.
///
/// The steps of an unrolled recurrence each have scales of their own. With this op they share their code and their
/// weights, and take a row of a table each. It rounds as [`Add`], [`Arithmetic`](super::Arithmetic),
/// [`Convert`](super::Convert) and [`Conv`](super::Conv) do, but wraps where their 32 bits would overflow.
///
/// | Parameters, in order | Hold |
/// |---|---|
/// | 3 | The zero points of the left side, the right side and the output. The first two fit in an `i8`. |
/// | 2 | The least and the greatest value to write |
/// | 1 for each multiplier | Its mantissa `m`. The factor is `m / 2^31 * 2^e`. |
/// | 1 for each four multipliers | Their exponents `e`, a signed byte each, from the lowest byte up |
/// | 1 for each unit, if there is a bias | What its accumulator starts from |
///
/// ```
/// use tensorlet::{Array, Backend, Cpu, op::Scaled};
///
/// let (x, weights) = (Array::new([[3_i8, 5]]), Array::new([[2_i8, 4], [-6, 0]]));
/// // The input's zero point is 1, the output's is 10, and the factor is a half.
/// let (parameters, mut y) = (Array::new([1, 0, 10, -128, 127, 1 << 30, 0]), Array::new([[0_i8; 2]]));
/// Cpu::new().scaled(&Scaled::fully_connected(), &x, &weights, &parameters, &mut y)?;
/// assert_eq!(y, Array::new([[20, 4]]));
/// # Ok::<(), tensorlet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scaled {
    #[doc(hidden)]
    pub form: ScaledForm,
    #[doc(hidden)]
    pub is_per_channel: bool,
    #[doc(hidden)]
    pub has_bias: bool,
    #[doc(hidden)]
    pub rounds_once: bool,
}

/// What a [`Scaled`] requantises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum ScaledForm {
    Requantize,
    Multiply,
    Add,
    Subtract,
    FullyConnected,
}

impl Scaled {
    const fn of(form: ScaledForm) -> Self {
        Self { form, is_per_channel: false, has_bias: false, rounds_once: false }
    }

    /// The left side at another scale. It has one multiplier, and ignores the right side's values.
    pub const fn requantize() -> Self {
        Self::of(ScaledForm::Requantize)
    }

    /// `lhs * rhs`, which broadcast to the output. It has one multiplier.
    pub const fn multiply() -> Self {
        Self::of(ScaledForm::Multiply)
    }

    /// `lhs + rhs`, which broadcast to the output. Its multipliers are for the sum, the left side and the right side.
    /// Each side first gains 20 fraction bits, or 15 for `i16`.
    pub const fn add() -> Self {
        Self::of(ScaledForm::Add)
    }

    /// As [`add`](Self::add), for `lhs - rhs`.
    pub const fn subtract() -> Self {
        Self::of(ScaledForm::Subtract)
    }

    /// `[rows, depth]` by symmetric `i8` weights of `[units, depth]`, with one multiplier. The last two arguments
    /// of [`with`](Self::with) can add more.
    pub const fn fully_connected() -> Self {
        Self::of(ScaledForm::FullyConnected)
    }

    /// Says whether a fully connected layer rounds once, as TFLite does a 64-bit accumulator, whether it has a
    /// multiplier for each unit, and whether it has a bias.
    #[must_use]
    pub const fn with(self, rounds_once: bool, is_per_channel: bool, has_bias: bool) -> Self {
        match self.form {
            ScaledForm::FullyConnected => Self { rounds_once, is_per_channel, has_bias, ..self },
            _ => self,
        }
    }

    /// Where the exponents start among the parameters, where the biases do, and where those end.
    #[doc(hidden)]
    #[inline(always)]
    pub const fn offsets(&self, columns: usize) -> [usize; 3] {
        let multipliers = match self.form {
            ScaledForm::Add | ScaledForm::Subtract => 3,
            _ if self.is_per_channel => columns,
            _ => 1,
        };
        let exponents = multipliers.saturating_add(HEADER_WORDS);
        let biases = exponents.saturating_add(multipliers.div_ceil(4));
        [exponents, biases, biases.saturating_add(if self.has_bias { columns } else { 0 })]
    }

    /// Validates the operands.
    #[doc(hidden)]
    pub const fn bind(
        &self,
        lhs: &Operand,
        rhs: &Operand,
        parameters: &Operand,
        output: &Operand,
    ) -> Result<BoundScaled, Error> {
        let dtype = if matches!(output.dtype(), DType::I16) { DType::I16 } else { DType::I8 };
        attempt!(output.expect_dtype(NAME, "output", dtype));
        attempt!(lhs.expect_dtype(NAME, "an input", dtype));
        let matrix = attempt!(output.with_rank::<2>(NAME));
        let [rows, columns] = matrix.layout.dims();
        let [lhs, rhs] = if let ScaledForm::FullyConnected = self.form {
            attempt!(rhs.expect_dtype(NAME, "the weights", DType::I8));
            let [lhs, rhs] = [attempt!(lhs.with_rank::<2>(NAME)), attempt!(rhs.with_rank(NAME))];
            let depth = lhs.layout.dims()[1];
            attempt!(lhs.expect_dims(NAME, "input", [rows, depth]));
            attempt!(rhs.expect_dims(NAME, "the weights", [columns, depth]));
            [lhs, rhs]
        } else {
            attempt!(rhs.expect_dtype(NAME, "an input", dtype));
            let [lhs, rhs] =
                [attempt!(lhs.broadcast_like(NAME, output)), attempt!(rhs.broadcast_like(NAME, output))];
            [attempt!(lhs.with_rank(NAME)), attempt!(rhs.with_rank(NAME))]
        };
        attempt!(parameters.expect_dtype(NAME, "the parameters", DType::I32));
        let parameters = attempt!(parameters.with_rank(NAME));
        attempt!(parameters.expect_dims(NAME, "the parameters", [1, self.offsets(columns)[2]]));
        ensure!(parameters.layout.is_contiguous(), NAME, ErrorKind::NeedsCopy { dims: parameters.shape() });
        Bound::new(NAME, *self, [lhs, rhs, parameters], matrix)
    }
}

/// A validated [`Scaled`]. Its inputs are the two sides and the parameters.
pub type BoundScaled = Bound<Scaled, 3, 2>;
/// A run of [`Scaled`].
pub type ScaledCall<'a, M> = Call<'a, Scaled, 3, 2, M>;

impl Op for Scaled {
    const NAME: &str = NAME;

    fn macs_per_output(bound: &BoundScaled) -> usize {
        if bound.op().form == ScaledForm::FullyConnected { bound.inputs()[0].layout().dims()[1] } else { 0 }
    }

    #[inline(always)]
    fn reference(call: ScaledCall<'_, Host>) -> Result<(), Error> {
        let run = match (call.bound().op().form, call.bound().output().dtype()) {
            (ScaledForm::FullyConnected, DType::I16) => fully_connected::<i16>,
            (ScaledForm::FullyConnected, _) => fully_connected::<i8>,
            (_, DType::I16) => elementwise::<i16>,
            _ => elementwise::<i8>,
        };
        completed(NAME, run(call))
    }
}

/// The parameters of one run. Any values are safe.
pub(crate) struct Parameters<'a> {
    op: Scaled,
    words: Grid<'a, i32, 1>,
    offsets: [usize; 3],
    /// Of the two sides.
    pub(crate) zero_points: [i32; 2],
    pub(crate) output_zero_point: i32,
    pub(crate) limits: [i32; 2],
}

impl<'a> Parameters<'a> {
    #[inline(always)]
    pub(crate) fn of(call: &ScaledCall<'a, Host>) -> Option<Self> {
        let (op, words) = (*call.bound().op(), call.input::<i32>(2)?.at(0)?);
        let word = |index: usize| words.get([index]);
        Some(Self {
            op,
            words,
            offsets: op.offsets(call.bound().output().layout().dims()[1]),
            zero_points: [(word(0)? as i8).into(), (word(1)? as i8).into()],
            output_zero_point: word(2)?,
            limits: [word(3)?, word(4)?],
        })
    }

    #[inline(always)]
    pub(crate) fn multiplier(&self, index: usize) -> Option<Multiplier> {
        let exponent = (self.words.get([self.offsets[0] + index / 4])? >> (index % 4 * 8)) as i8;
        Some(Multiplier { mantissa: self.words.get([HEADER_WORDS + index])?, exponent: exponent.into() })
    }

    #[inline(always)]
    pub(crate) fn quantized<T: Recurrent>(&self, steps: i32) -> T {
        steps.saturating_add(self.output_zero_point).max(self.limits[0]).min(self.limits[1]).cast_to()
    }

    /// The mantissas, the words that hold the exponents, and the biases.
    #[cfg(int8_vectors)]
    #[inline(always)]
    pub(crate) fn tables(&self) -> Option<[Grid<'a, i32, 1>; 3]> {
        let [exponents, biases, end] = self.offsets;
        let part = |start: usize, end: usize| self.words.narrow(0, start, end.checked_sub(start)?);
        Some([part(HEADER_WORDS, exponents)?, part(exponents, biases)?, part(biases, end)?])
    }

    /// The output of a fully connected layer's `unit`, from the sum of its products.
    #[inline(always)]
    pub(crate) fn requantize<T: Recurrent>(&self, unit: usize, sum: T::Wide) -> Option<T> {
        let bias = if self.op.has_bias { self.words.get([self.offsets[1] + unit])? } else { 0 };
        let multiplier = self.multiplier(if self.op.is_per_channel { unit } else { 0 })?;
        let accumulator = sum.cast_to::<i64>().wrapping_add(bias.into());
        Some(self.quantized(match T::DTYPE == DType::I16 && self.op.rounds_once {
            true => multiplier.apply_wide(accumulator),
            false => multiplier.apply(accumulator as i32),
        }))
    }
}

#[inline(never)]
fn elementwise<T: Recurrent>(call: ScaledCall<'_, Host>) -> Option<()> {
    let (parameters, output) = (Parameters::of(&call)?, call.output::<T>()?);
    let (form, [lhs_zero, rhs_zero]) = (parameters.op.form, parameters.zero_points);
    let is_sum = matches!(form, ScaledForm::Add | ScaledForm::Subtract);
    let to_output = parameters.multiplier(0)?;
    let to_common =
        if is_sum { [parameters.multiplier(1)?, parameters.multiplier(2)?] } else { [to_output; 2] };
    for row in 0..output.dims()[0] {
        let (lhs, rhs, output) =
            (call.input::<T>(0)?.at(row)?, call.input::<T>(1)?.at(row)?, output.at(row)?);
        output.fill_from(lhs.values().zip(rhs.values()).map(|(a, b)| {
            let (a, b) = (a.cast_to::<i32>() - lhs_zero, b.cast_to::<i32>() - rhs_zero);
            let term = |steps: i32, side: usize| to_common[side].apply(steps << Add::headroom(T::DTYPE));
            parameters.quantized::<T>(to_output.apply(match form {
                ScaledForm::Add => term(a, 0).wrapping_add(term(b, 1)),
                ScaledForm::Subtract => term(a, 0).wrapping_sub(term(b, 1)),
                ScaledForm::Multiply => a * b,
                _ => a,
            }))
        }));
    }
    Some(())
}

#[inline(never)]
fn fully_connected<T: Recurrent<Weight = i8>>(call: ScaledCall<'_, Host>) -> Option<()> {
    let (parameters, output) = (Parameters::of(&call)?, call.output::<T>()?);
    let (input, weights) = (call.input::<T>(0)?, call.input::<i8>(1)?);
    for [row, unit] in indices(output.dims()) {
        let terms = input.at(row)?.values().zip(weights.at(unit)?.values());
        let add = |sum, (value, weight): (T, i8)| value.accumulate(parameters.zero_points[0], weight, sum);
        output.set([row, unit], parameters.requantize(unit, terms.fold(T::Wide::default(), add))?)?;
    }
    Some(())
}
