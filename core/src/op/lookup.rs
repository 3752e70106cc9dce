//! Functions of one quantised value that are read from a table.

use super::Op;
use super::loops::{ByIndex, Map};
use crate::call::{Bound, Call, Merged, Operand, Overlap, completed};
use crate::quant::sigmoid;
use crate::{DType, Dims, Element, Error, ErrorKind, Host, MAX_RANK, Plain, Quantization};

const NAME: &str = "lookup";

/// The ends of an interpolated table's segments.
const POINTS: usize = 513;
/// The index of a segment, and a result for each of its inputs.
const PATCH_ENTRIES: usize = 1 + 128;

/// Maps each quantised value through a table, which is a contiguous operand of the output's type.
///
/// ```
/// use tensorlet::op::Lookup;
/// use tensorlet::{Backend, Cpu, Tensor};
///
/// let halves: [i8; 256] = core::array::from_fn(|byte| byte as i8 / 2);
/// let (values, mut output) = ([-100_i8, 7], [0; 2]);
/// let (x, table) = (Tensor::from_slice(&values, [2])?, Tensor::from_slice(&halves, [256])?);
/// Cpu::new().lookup(&Lookup::bytes(), &x, &table, &mut Tensor::from_mut_slice(&mut output, [2])?)?;
/// assert_eq!(output, [-50, 3]);
/// # Ok::<(), tensorlet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lookup(#[doc(hidden)] pub Reading);

/// How a quantised value becomes a place in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Reading {
    Bytes,
    Interpolated,
    Patched { patches: u16 },
    Logistic(SigmoidInput),
    Tanh(SigmoidInput),
}

/// Takes an int16 value to the steps that the sigmoid's table is read in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct SigmoidInput {
    pub factor: u16,
    pub shift: u8,
}

impl Lookup {
    /// The table for [`logistic`](Self::logistic) and [`tanh`](Self::tanh).
    pub const SIGMOID_TABLE: &'static [i16; 256] = &sigmoid::TABLE;

    /// What the quantised values that [`logistic`](Self::logistic) and [`tanh`](Self::tanh) write stand for.
    pub const SIGMOID_OUTPUT: Quantization = Quantization::new(1.0 / 32768.0, 0);

    /// From `i8` or `u8` to either. A quantised value's byte, read as unsigned, is its index among 256 entries.
    pub const fn bytes() -> Self {
        Self(Reading::Bytes)
    }

    /// From `i16` to `i16`, along straight lines between 513 entries. Entry `i` is for the value `128 * i - 32768`.
    pub const fn interpolated() -> Self {
        Self(Reading::Interpolated)
    }

    /// As [`interpolated`](Self::interpolated), but some segments have a result for each of their 128 inputs.
    /// Each of these patches follows the 513 entries, as the index of its segment and then its results.
    #[doc(hidden)]
    pub const fn patched(patches: u16) -> Self {
        Self(Reading::Patched { patches })
    }

    /// The logistic function of `i16` values, given [`SIGMOID_TABLE`](Self::SIGMOID_TABLE).
    ///
    /// # Errors
    /// If the zero point is not 0, or the scale is not from 0 to 16/3.
    pub const fn logistic(input: Quantization) -> Result<Self, Error> {
        Ok(Self(Reading::Logistic(attempt!(SigmoidInput::new(input, 1)))))
    }

    /// The hyperbolic tangent of `i16` values, given [`SIGMOID_TABLE`](Self::SIGMOID_TABLE).
    ///
    /// # Errors
    /// As [`logistic`](Self::logistic).
    pub const fn tanh(input: Quantization) -> Result<Self, Error> {
        Ok(Self(Reading::Tanh(attempt!(SigmoidInput::new(input, 2)))))
    }

    /// Validates the operands.
    #[doc(hidden)]
    pub const fn bind(
        &self,
        input: &Operand,
        table: &Operand,
        output: &Operand,
    ) -> Result<BoundLookup, Error> {
        if let Reading::Bytes = self.0 {
            attempt!(expect_bytes("input", input));
            attempt!(expect_bytes("output", output));
        } else {
            attempt!(input.expect_dtype(NAME, "input", DType::I16));
            attempt!(output.expect_dtype(NAME, "output", DType::I16));
        }
        let mut entries = [1; MAX_RANK];
        entries[MAX_RANK - 1] = match self.0 {
            Reading::Interpolated => POINTS,
            Reading::Patched { patches } => POINTS + patches as usize * PATCH_ENTRIES,
            _ => 256,
        };
        attempt!(table.expect_dtype(NAME, "the table", output.dtype()));
        attempt!(table.expect_dims(NAME, "the table", entries));
        ensure!(table.layout.is_contiguous(), NAME, ErrorKind::NeedsCopy { dims: table.shape() });
        attempt!(output.expect_dims(NAME, "output", input.layout.dims()));

        let map = attempt!(Bound::new(NAME, *self, [*input], *output)).elementwise();
        let bound = attempt!(Bound::new(NAME, *map.op(), [map.inputs()[0], *table], *map.output()));
        Ok(bound.allowing_in_place().apart_from(1))
    }
}

const fn expect_bytes(what: &'static str, operand: &Operand) -> Result<(), Error> {
    let found = operand.dtype();
    ensure!(matches!(found, DType::I8 | DType::U8), NAME, ErrorKind::DType { what, found });
    Ok(())
}

impl SigmoidInput {
    /// TFLite takes a scale within 0.07% of `2^-12` for just that, and likewise its doubles up to `widest` times it.
    const fn new(input: Quantization, widest: u16) -> Result<Self, Error> {
        /// `2^0.001`
        const NEARLY_ONE: f64 = 1.000_693_387_462_580_7;

        let (what, found, rule) = ("the zero point", input.zero_point() as i64, "be 0");
        ensure!(found == 0, NAME, ErrorKind::Parameter { what, found, rule });
        let mut factor = input.scale() as f64 * sigmoid::STEPS_IN_ONE as f64;
        let (what, found, rule) = ("the scale", input.scale(), "be from 0 to 16/3");
        ensure!(factor > 0.0 && factor < 65536.0, NAME, ErrorKind::Scale { what, found, rule });

        let mut exact = 3;
        while exact <= 3 * widest {
            if exact as f64 / NEARLY_ONE < factor && factor < exact as f64 * NEARLY_ONE {
                return Ok(Self { factor: exact, shift: 0 });
            }
            exact *= 2;
        }
        let mut shift = 0;
        while factor <= i16::MAX as f64 / 2.0 && shift < 31 {
            (factor, shift) = (factor * 2.0, shift + 1);
        }
        Ok(Self { factor: factor as u16, shift })
    }

    #[inline(always)]
    pub(crate) fn apply(self, quantized: i16) -> i32 {
        let half = (1_u32.wrapping_shl(self.shift.into()) >> 1) as i32;
        (i32::from(quantized) * i32::from(self.factor)).wrapping_add(half).wrapping_shr(self.shift.into())
    }
}

/// What [`Lookup::interpolated`] gives.
#[inline(always)]
fn interpolate(points: &[i16; POINTS], quantized: i16) -> i16 {
    let (start, end) =
        (i32::from(points[segment_of(quantized)]), i32::from(points[segment_of(quantized) + 1]));
    (start + (((end - start) * i32::from(quantized & 127) + 64) >> 7)) as i16
}

/// What [`Lookup::patched`] gives.
#[inline(always)]
fn interpolate_patched(points: &[i16; POINTS], patches: &[[i16; PATCH_ENTRIES]], quantized: i16) -> i16 {
    match patches.iter().find(|patch| patch[0] == segment_of(quantized) as i16) {
        Some([_, results @ ..]) => results[(quantized & 127) as usize],
        None => interpolate(points, quantized),
    }
}

#[inline(always)]
fn segment_of(quantized: i16) -> usize {
    usize::from((quantized.cast_unsigned() ^ 0x8000) >> 7)
}

/// A validated [`Lookup`].
pub type BoundLookup = Bound<Merged<Lookup>, 2, MAX_RANK>;
/// A run of [`Lookup`].
pub type LookupCall<'a, M> = Call<'a, Merged<Lookup>, 2, MAX_RANK, M>;

impl Op for Lookup {
    const NAME: &str = "lookup";
    const IS_ELEMENTWISE: bool = true;

    fn given_shape(bound: &BoundLookup, operand: usize) -> Option<Dims> {
        const TABLE: usize = 1;
        (operand != TABLE).then_some(bound.op().shape)
    }

    #[inline(always)]
    fn reference(call: LookupCall<'_, Host>) -> Result<(), Error> {
        completed(NAME, run::<ByIndex>(call))
    }
}

#[cfg(feature = "rayon")]
crate::call::part::divisible_anywhere!(Merged<Lookup>, 2, 1);

/// Computes the op on any way `M` to visit elements. It is inlined, so that a `static` op links only its own formula.
#[inline(always)]
pub(crate) fn run<M: Map>(call: LookupCall<'_, Host>) -> Option<()> {
    use DType::{I8, U8};

    let bound = call.bound();
    match bound.op().op.0 {
        Reading::Bytes => match (bound.inputs()[0].dtype(), bound.output().dtype()) {
            (I8, I8) => bytes::<M, i8, i8>(call),
            (I8, U8) => bytes::<M, i8, u8>(call),
            (U8, I8) => bytes::<M, u8, i8>(call),
            _ => bytes::<M, u8, u8>(call),
        },
        Reading::Interpolated => {
            let table = table(&call)?;
            M::map(call, move |x| interpolate(table, x))
        }
        Reading::Patched { .. } => {
            let (points, patches) = entries(&call)?.split_first_chunk()?;
            M::map(call, move |x| interpolate_patched(points, patches.as_chunks().0, x))
        }
        Reading::Logistic(input) => {
            let table = table(&call)?;
            M::map(call, move |x| sigmoid::logistic(table, input.apply(x)))
        }
        Reading::Tanh(input) => {
            let table = table(&call)?;
            M::map(call, move |x| sigmoid::tanh(table, input.apply(x)))
        }
    }
}

#[inline(always)]
fn bytes<M: Map, X: Element, Y: Plain>(call: LookupCall<'_, Host>) -> Option<()> {
    let table = table::<Y, 256>(&call)?;
    M::map(call, move |x: X| table[usize::from(x.cast_to::<i32>() as u8)])
}

#[inline(always)]
fn table<'a, T: Plain, const LEN: usize>(call: &LookupCall<'a, Host>) -> Option<&'a [T; LEN]> {
    entries(call)?.try_into().ok()
}

#[inline(always)]
fn entries<'a, T: Plain>(call: &LookupCall<'a, Host>) -> Option<&'a [T]> {
    let entries = call.input::<T>(1)?.line([0; MAX_RANK])?.contiguous()?;
    let is_apart = call.bound().overlaps()[1] == Overlap::Never && entries.len() > 0;
    // SAFETY: those are adjacent elements that may be read (C1), and that the op does not write (C2).
    is_apart.then(|| unsafe { core::slice::from_raw_parts(entries.as_ptr(), entries.len()) })
}
