//! Quantised addition and subtraction.

use super::Op;
use super::loops::{ByIndex, Map};
use super::pair::{Limits, bind_pair, check_zero_points};
use crate::call::{Bound, Call, Merged, Operand, completed};
use crate::quant::Multiplier;
use crate::{Activation, Cast, Code, DType, Dims, Error, ErrorKind, Host, MAX_RANK, Quantization};

const NAME: &str = "add";

/// Adds or subtracts two tensors of `i8`, or of `i16`, that each have their own quantisation. They
/// broadcast as in NumPy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Add {
    /// The zero point of each input, and what takes it to the common scale.
    #[doc(hidden)]
    pub terms: [(i32, Multiplier); 2],
    /// It is for the headroom of int16, until binding.
    #[doc(hidden)]
    pub to_output: Multiplier,
    #[doc(hidden)]
    pub output_zero_point: i16,
    #[doc(hidden)]
    pub limits: Limits,
    #[doc(hidden)]
    pub subtracts: bool,
}

impl Add {
    /// The fraction bits that inputs gain before they are rescaled.
    #[doc(hidden)]
    pub const fn headroom(dtype: DType) -> u32 {
        if let DType::I8 = dtype { 20 } else { 15 }
    }

    /// Derives the integer arithmetic of `lhs + rhs`. In a `const`, that leaves no floats for run time.
    ///
    /// # Errors
    /// If a zero point is not from -128 to 127, or the output's steps are over `2^19` times finer
    /// than an input's. On `i16` operands the op fails from `2^14` times on.
    /// [`Arithmetic::add`](super::Arithmetic::add) is slower, and takes any scales.
    pub const fn new(
        lhs: Quantization,
        rhs: Quantization,
        output: Quantization,
        activation: Activation,
    ) -> Result<Self, Error> {
        Self::derive([lhs, rhs, output], activation, false)
    }

    /// As [`new`](Self::new), for `lhs - rhs`.
    pub const fn subtract(
        lhs: Quantization,
        rhs: Quantization,
        output: Quantization,
        activation: Activation,
    ) -> Result<Self, Error> {
        Self::derive([lhs, rhs, output], activation, true)
    }

    const fn derive(
        sides: [Quantization; 3],
        activation: Activation,
        subtracts: bool,
    ) -> Result<Self, Error> {
        let ([lhs, rhs, output], [.., output_zero_point]) = (sides, attempt!(check_zero_points(NAME, sides)));
        let common = 2.0 * lhs.scale().max(rhs.scale()) as f64;
        let from_lhs = Multiplier::new(lhs.scale() as f64 / common);
        let from_rhs = Multiplier::new(rhs.scale() as f64 / common);
        let to_output =
            Multiplier::new(common / ((1 << Self::headroom(DType::I16)) as f64 * output.scale() as f64));
        match (from_lhs, from_rhs, to_output) {
            (Some(from_lhs), Some(from_rhs), Some(to_output)) if to_output.exponent <= INT8_GAIN as i32 => {
                Ok(Self {
                    terms: [(lhs.zero_point(), from_lhs), (rhs.zero_point(), from_rhs)],
                    to_output,
                    output_zero_point,
                    limits: Limits::new(activation, output),
                    subtracts,
                })
            }
            _ => {
                let (what, rule) = ("the output's scale", "be over 2^-19 of each input's");
                Err(Error::new(NAME, ErrorKind::Scale { what, found: output.scale(), rule }))
            }
        }
    }

    /// Whether the scales leave operands of `dtype` enough fraction bits.
    #[doc(hidden)]
    pub const fn suits(&self, dtype: DType) -> bool {
        matches!(dtype, DType::I8) || self.to_output.exponent <= 0
    }

    /// The shape that two shapes of one rank broadcast to.
    ///
    /// # Errors
    /// If they differ on an axis where neither is 1.
    pub const fn output_dims<const R: usize>(lhs: [usize; R], rhs: [usize; R]) -> Result<[usize; R], Error> {
        let mut dims = lhs;
        each!(axis < R => {
            if lhs[axis] == 1 {
                dims[axis] = rhs[axis];
            }
            ensure!(
                rhs[axis] == 1 || rhs[axis] == dims[axis],
                NAME,
                ErrorKind::Broadcast { lhs: Dims::new(&lhs), rhs: Dims::new(&rhs) }
            );
        });
        Ok(dims)
    }

    /// Validates the operands.
    #[doc(hidden)]
    pub const fn bind(&self, lhs: &Operand, rhs: &Operand, output: &Operand) -> Result<BoundAdd, Error> {
        let add = match output.dtype() {
            DType::I8 => Self {
                to_output: self.to_output.shifted_right(INT8_GAIN),
                limits: self.limits.of_int8(),
                ..*self
            },
            DType::I16 => *self,
            found => return Err(Error::new(NAME, ErrorKind::DType { what: "output", found })),
        };
        attempt!(lhs.expect_dtype(NAME, "an input", output.dtype()));
        let (what, rule) = ("log2 of an input's scale over the output's", "be below 14 for int16");
        let found = add.to_output.exponent as i64 + 13;
        ensure!(self.suits(output.dtype()), NAME, ErrorKind::Parameter { what, found, rule });
        bind_pair(NAME, add, [lhs, rhs], output)
    }
}

/// How much more headroom int8 has than int16.
const INT8_GAIN: u32 = Add::headroom(DType::I8) - Add::headroom(DType::I16);

/// A validated [`Add`].
pub type BoundAdd = Bound<Merged<Add>, 2, MAX_RANK>;
/// A run of [`Add`].
pub type AddCall<'a, M> = Call<'a, Merged<Add>, 2, MAX_RANK, M>;

impl Op for Add {
    const NAME: &str = "quantized_add";
    const IS_ELEMENTWISE: bool = true;

    fn given_shape(bound: &BoundAdd, _: usize) -> Option<Dims> {
        Some(bound.op().shape)
    }

    #[inline(always)]
    fn reference(call: AddCall<'_, Host>) -> Result<(), Error> {
        completed(NAME, run::<ByIndex>(call))
    }
}

#[cfg(feature = "rayon")]
crate::call::part::divisible_anywhere!(Merged<Add>, 2, 2);

/// Computes the op on any way `M` to visit elements. It is inlined, so that a `static` op links only its own formula.
#[inline(always)]
pub(crate) fn run<M: Map>(call: AddCall<'_, Host>) -> Option<()> {
    if call.bound().output().dtype() == DType::I8 { add_of::<M, i8>(call) } else { add_of::<M, i16>(call) }
}

#[inline(always)]
fn add_of<M: Map, T: Code>(call: AddCall<'_, Host>) -> Option<()> {
    let add = &call.bound().op().op;
    M::zip(call, move |a: T, b: T| -> T {
        let term = |quantized: T, input: usize| {
            let (zero_point, to_common) = add.terms[input];
            to_common.apply((quantized.cast_to::<i32>() - zero_point) << Add::headroom(T::DTYPE))
        };
        let (a, b) = (term(a, 0), term(b, 1));
        let steps = add.to_output.apply(if add.subtracts { a - b } else { a + b });
        add.limits.apply(steps + i32::from(add.output_zero_point)).cast_to()
    })
}
