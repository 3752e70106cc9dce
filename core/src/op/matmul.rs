//! The quantised matrix product.

use super::{Add, Op, Summed};
#[cfg(feature = "rayon")]
use crate::call::part::{Divisible, Part};
use crate::call::{Bound, Call, Operand, Operands, completed};
use crate::quant::{Multiplier, max_steps};
use crate::{Cast, DType, Error, ErrorKind, Host, Layout, MAX_RANK, Quantization};

const NAME: &str = "matmul";

/// Multiplies matrices of int8 or int16 values, which are the last two axes. Leading axes broadcast.
///
/// Results saturate. Zero points are from -128 to 127, for int16 too.
/// A constant right side is faster as a [`Conv`](super::Conv).
///
/// ```
/// use tensorlet::{Array, Backend, Cpu, Quantization, op::Matmul};
///
/// let (whole, offset) = (Quantization::new(1.0, 0), Quantization::new(1.0, 10));
/// let (row, column) = (Array::new([[1_i8, 2]]), Array::new([[13_i8], [14]]));
/// let mut product = Array::new([[0]]);
/// Cpu::new().quantized_matmul(&Matmul::new(whole, offset, whole)?, &row, &column, &mut product)?;
/// assert_eq!(product, Array::new([[11]]));
/// # Ok::<(), tensorlet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Matmul {
    /// Those of the left side, the right side and the output.
    #[doc(hidden)]
    pub zero_points: [i32; 3],
    /// From a total to the output's steps.
    #[doc(hidden)]
    pub multiplier: Multiplier,
    /// Whether a total is rounded twice, as int8's always is. Int16's is otherwise rounded once.
    #[doc(hidden)]
    pub rounds_twice: bool,
    /// Whether some inputs overflow the arithmetic that TFLite has for their type. Binding sets it.
    #[doc(hidden)]
    pub can_overflow: bool,
}

impl Matmul {
    /// Derives the integer arithmetic.
    ///
    /// # Errors
    /// If a quantisation is not valid.
    pub const fn new(lhs: Quantization, rhs: Quantization, output: Quantization) -> Result<Self, Error> {
        attempt!(lhs.check(NAME, DType::I8));
        attempt!(rhs.check(NAME, DType::I8));
        attempt!(output.check(NAME, DType::I8));
        let factor = lhs.scale() as f64 * rhs.scale() as f64 / output.scale() as f64;
        let zero_points = [lhs.zero_point(), rhs.zero_point(), output.zero_point()];
        Ok(Self { zero_points, rounds_twice: false, ..attempt!(Self::rescaling(factor)) })
    }

    /// The product of plain integers, scaled as [`Convert::rescale`](super::Convert::rescale) would scale
    /// it if it always fitted in an `i32`.
    #[doc(hidden)]
    pub const fn rescaling(factor: f64) -> Result<Self, Error> {
        let multiplier = attempt!(Multiplier::checked(NAME, factor));
        Ok(Self { zero_points: [0; 3], multiplier, rounds_twice: true, can_overflow: true })
    }

    /// Validates the operands, and broadcasts the inputs' leading axes to the output's.
    #[doc(hidden)]
    pub const fn bind(&self, lhs: &Operand, rhs: &Operand, output: &Operand) -> Result<BoundMatmul, Error> {
        let dtype = if matches!(lhs.dtype(), DType::I16) { DType::I16 } else { DType::I8 };
        attempt!(output.expect_dtype(NAME, "output", dtype));
        let ([a, b, c, d, rows, depth], [e, f, g, h, rhs_depth, columns]) =
            (lhs.layout.dims(), rhs.layout.dims());
        let mismatch = Error::new(NAME, ErrorKind::Product { lhs: lhs.shape(), rhs: rhs.shape() });
        let batch = Add::output_dims([a, b, c, d], [e, f, g, h]);
        let (Ok([a, b, c, d]), true) = (batch, depth == rhs_depth) else { return Err(mismatch) };
        ensure!(depth > 0, NAME, ErrorKind::parameter("the inner length", 0, "be positive"));
        attempt!(output.expect_dims(NAME, "output", [a, b, c, d, rows, columns]));

        let mut inputs = [*lhs, *rhs];
        let dims: [[usize; MAX_RANK]; 2] = [[a, b, c, d, rows, depth], [a, b, c, d, depth, columns]];
        each!(i < inputs.len() => {
            attempt!(inputs[i].expect_dtype(NAME, "an input", dtype));
            ensure!(inputs[i].rank() >= 2, NAME, ErrorKind::parameter("an input's rank", inputs[i].rank(), "be at least 2"));
            let Some(layout) = inputs[i].layout.broadcast_like(&attempt!(Layout::new(dims[i]))) else {
                return Err(mismatch);
            };
            inputs[i].layout = layout;
        });
        Bound::new(NAME, self.for_depth(dtype, depth), inputs, *output)
    }

    const fn for_depth(&self, dtype: DType, depth: usize) -> Self {
        let largest_term = max_steps(dtype, self.zero_points[0]) * max_steps(dtype, self.zero_points[1]);
        let largest_total = largest_term.saturating_mul(depth as u64);
        match dtype {
            DType::I8 => Self {
                rounds_twice: true,
                can_overflow: self.multiplier.can_overflow(largest_total),
                ..*self
            },
            _ => Self {
                can_overflow: self.rounds_twice || self.multiplier.can_overflow_wide(largest_total),
                ..*self
            },
        }
    }

    /// The result for the true total of a bound op.
    #[inline(always)]
    pub(crate) fn requantize_saturating<T: Summed>(&self, total: i64) -> T {
        let steps = match self.rounds_twice {
            true => self.multiplier.apply_saturating(total),
            false => self.multiplier.apply_wide_saturating(total),
        };
        T::saturate(steps.saturating_add(self.zero_points[2]))
    }

    /// The same, faster, for an op that cannot overflow.
    #[inline(always)]
    pub(crate) fn requantize<T: Summed>(&self, total: T::Wide) -> T {
        let steps = match T::DTYPE {
            DType::I16 => self.multiplier.apply_wide(total.cast_to()),
            _ => self.multiplier.apply(total.cast_to()),
        };
        T::saturate(steps.saturating_add(self.zero_points[2]))
    }
}

/// A validated [`Matmul`].
pub type BoundMatmul = Bound<Matmul, 2, MAX_RANK>;
/// A run of [`Matmul`].
pub type MatmulCall<'a, M> = Call<'a, Matmul, 2, MAX_RANK, M>;

impl Op for Matmul {
    const NAME: &str = "quantized_matmul";

    fn macs_per_output(bound: &BoundMatmul) -> usize {
        bound.inputs()[0].layout().dims()[MAX_RANK - 1]
    }

    #[inline(always)]
    fn reference(call: MatmulCall<'_, Host>) -> Result<(), Error> {
        let is_wide = call.bound().output().dtype() == DType::I16;
        completed(NAME, if is_wide { reference::<i16>(call) } else { reference::<i8>(call) })
    }
}

#[cfg(feature = "rayon")]
impl Divisible<2, MAX_RANK> for Matmul {
    fn depth(bound: &BoundMatmul) -> usize {
        Self::macs_per_output(bound)
    }

    fn shortest(_: &BoundMatmul, _: usize) -> Option<usize> {
        Some(1)
    }

    fn narrow(
        part: &mut Part<Self, 2, MAX_RANK>,
        axis: usize,
        indices: core::ops::Range<usize>,
    ) -> Option<()> {
        let depth_axes = [MAX_RANK - 1, MAX_RANK - 2];
        let mut inputs = part.inputs.iter_mut().zip(depth_axes).filter(|&(_, depth)| axis != depth);
        inputs.try_for_each(|(input, _)| input.narrow(axis, indices.clone()))
    }
}

#[inline(never)]
pub(crate) fn reference<T: Summed>(call: MatmulCall<'_, Host>) -> Option<()> {
    let Operands { op: matmul, inputs: [lhs, rhs], output, .. } = call.open::<T, T>()?;
    let [lhs_zero, rhs_zero, _] = matmul.zero_points;
    for start in output.line_starts() {
        let (row, matrix, results) = (lhs.line(start)?, rhs.matrix(start)?, output.line(start)?);
        for column in 0..results.len() {
            let mut total = 0_i64;
            for (k, left) in row.values().enumerate() {
                let right = matrix.get([k, column])?.cast_to::<i32>() - rhs_zero;
                total = total.wrapping_add(((left.cast_to::<i32>() - lhs_zero) * right).into());
            }
            results.set([column], matmul.requantize_saturating(total))?;
        }
    }
    Some(())
}
