//! Quantised sums and products of two tensors of int8 or int16, with each rounding that the op defines.

use bytemuck::Pod;

use super::LANES;
use super::lanes::{self, lanewise, scaled};
use super::vectors::{Vectors, uniform_table};
use crate::call::{Call, Operand};
use crate::op::{Add, AddCall, ArithmeticCall, BoundAdd, BoundArithmetic, Formula, Limits, ScaledForm};
use crate::quant::Multiplier;
use crate::tensor::{Grid, GridMut};
use crate::{Cast, Code, DType, Host, MAX_RANK};

/// The arithmetic of a [`Scaled`](crate::op::Scaled) that is elementwise.
pub(super) struct Pairwise {
    pub(super) form: ScaledForm,
    /// Of the two sides and the output.
    pub(super) zero_points: [i32; 3],
    pub(super) limits: [i32; 2],
    /// To the output, and for a sum from each side.
    pub(super) multipliers: [Multiplier; 3],
}

/// On shorter lines, most lanes would be idle.
pub(super) fn has_long_lines<const R: usize>(output: &Operand<R>) -> bool {
    output.layout().dims()[R - 1] >= LANES / 2
}

/// Int8 has [a faster way](super::add).
pub(crate) fn suits_add(bound: &BoundAdd) -> bool {
    bound.output().dtype() == DType::I16 && has_long_lines(bound.output())
}

#[inline(always)]
pub(crate) fn add(vectors: impl Vectors, call: AddCall<'_, Host>) -> Option<()> {
    let Add { terms: [lhs, rhs], to_output, output_zero_point, limits, subtracts } = call.bound().op().op;
    let pairwise = Pairwise {
        form: if subtracts { ScaledForm::Subtract } else { ScaledForm::Add },
        zero_points: [lhs.0, rhs.0, output_zero_point.into()],
        limits: widened(limits),
        multipliers: [to_output, lhs.1, rhs.1],
    };
    pairwise.run(vectors, &call)
}

/// Int8 has [a faster way](super::arithmetic).
pub(crate) fn suits_product(bound: &BoundArithmetic) -> bool {
    let (op, output) = (&bound.op().op, bound.output());
    matches!(op.formula, Formula::Product(_))
        && output.dtype() == DType::I16
        && has_long_lines(output)
        && !op.can_overflow(DType::I16)
}

#[inline(always)]
pub(crate) fn product(vectors: impl Vectors, call: ArithmeticCall<'_, Host>) -> Option<()> {
    let op = &call.bound().op().op;
    let Formula::Product(to_output) = op.formula else { return None };
    let (zero_points, limits) = (op.zero_points.map(i32::from), widened(op.limits));
    Pairwise { form: ScaledForm::Multiply, zero_points, limits, multipliers: [to_output; 3] }
        .run(vectors, &call)
}

fn widened(limits: Limits) -> [i32; 2] {
    [limits.min.into(), limits.max.into()]
}

impl Pairwise {
    /// The call's first two inputs are the sides.
    #[inline(always)]
    pub(super) fn run<const N: usize, const R: usize>(
        &self,
        vectors: impl Vectors,
        call: &Call<'_, impl Copy, N, R, Host>,
    ) -> Option<()> {
        if call.bound().output().dtype() == DType::I8 {
            self.map::<_, i8>(
                vectors,
                [call.input(0)?.lifted(), call.input(1)?.lifted()],
                call.output()?.lifted(),
            )
        } else {
            self.map::<_, i16>(
                vectors,
                [call.input(0)?.lifted(), call.input(1)?.lifted()],
                call.output()?.lifted(),
            )
        }
    }

    #[inline(never)]
    fn map<V: Vectors, T: Code + Pod + Into<i32>>(
        &self,
        vectors: V,
        [lhs, rhs]: [Grid<'_, T, MAX_RANK>; 2],
        output: GridMut<'_, T, MAX_RANK>,
    ) -> Option<()> {
        let Self { form, zero_points: [lhs_zero, rhs_zero, output_zero], limits: [min, max], multipliers } =
            *self;
        let headroom = Add::headroom(T::DTYPE);
        vectors.enable(
            #[inline(always)]
            || {
                let to_output = vectors.factors::<false>(&uniform_table(multipliers[0]));
                let from_lhs = vectors.factors::<false>(&uniform_table(multipliers[1]));
                let from_rhs = vectors.factors::<false>(&uniform_table(multipliers[2]));
                for start in output.line_starts() {
                    let (lhs, rhs, output) = (lhs.line(start)?, rhs.line(start)?, output.line(start)?);
                    for first in (0..output.len()).step_by(LANES) {
                        let (a, b) = (lanes::load(lhs, first)?, lanes::load(rhs, first)?);
                        let (a, b) =
                            (lanewise(|lane| a[lane] - lhs_zero), lanewise(|lane| b[lane] - rhs_zero));
                        let combined = match form {
                            ScaledForm::Add | ScaledForm::Subtract => {
                                let a = scaled(vectors, lanewise(|lane| a[lane] << headroom), &from_lhs);
                                let b = scaled(vectors, lanewise(|lane| b[lane] << headroom), &from_rhs);
                                let sign = -i32::from(form == ScaledForm::Subtract);
                                lanewise(|lane| a[lane].wrapping_add(b[lane] ^ sign).wrapping_sub(sign))
                            }
                            ScaledForm::Multiply => lanewise(|lane| a[lane] * b[lane]),
                            _ => a,
                        };
                        let steps = scaled(vectors, combined, &to_output);
                        let values = lanewise(|lane| {
                            steps[lane].saturating_add(output_zero).max(min).min(max).cast_to()
                        });
                        lanes::store(output, first, values)?;
                    }
                }
                Some(())
            },
        )
    }
}
