//! Softmax from int8 to int8. A value is at most 255 below its row's peak, so one table has every exponential.

use super::vectors::Vectors;
use crate::call::Operands;
use crate::op::softmax::{SUM_BITS, normalizer};
use crate::op::{BoundSoftmax, SoftmaxCall, SoftmaxKind};
use crate::quant::fixed::{exp_of_negative_without_branches, multiply, shift_right};
use crate::tensor::{Grid, GridMut};
use crate::{DType, Host, MAX_RANK};

/// Fewer do not pay for the table.
const MIN_VALUES: usize = 32;
/// The exponentials that are looked up before they are scaled together.
const PIECE: usize = 64;

pub(crate) fn suits(bound: &BoundSoftmax) -> bool {
    bound.op().kind == SoftmaxKind::Int8
        && bound.output().dtype() == DType::I8
        && bound.output().layout().len() >= MIN_VALUES
        && [&bound.inputs()[0], bound.output()].iter().all(|it| it.layout().strides()[MAX_RANK - 1] == 1)
}

#[inline(always)]
pub(crate) fn run(vectors: impl Vectors, call: SoftmaxCall<'_, Host>) -> Option<()> {
    let Operands { op: softmax, inputs: [input], output, .. } = call.open::<i8, i8>()?;
    let (to_exponent, radius) = (softmax.to_exponent, i32::from(softmax.radius));
    vectors.enable(
        #[inline(always)]
        move || {
            let (mut exponentials, mut terms) = ([0; 256], [0; 256]);
            for (distance, (exponential, term)) in (0..256).zip(exponentials.iter_mut().zip(&mut terms)) {
                let exp = exp_of_negative_without_branches(to_exponent.apply(-distance.min(radius)));
                *exponential = if distance > radius { 0 } else { exp };
                *term = shift_right(*exponential, SUM_BITS).cast_unsigned();
            }
            for start in output.line_starts() {
                row(
                    &exponentials,
                    &terms,
                    input.line(start)?.contiguous()?,
                    output.line(start)?.contiguous()?,
                )?;
            }
            Some(())
        },
    )
}

/// The tables have each distance's exponential, and what that adds to the row's sum.
#[inline(always)]
fn row(
    exponentials: &[i32; 256],
    terms: &[u32; 256],
    input: Grid<'_, i8, 1>,
    output: GridMut<'_, i8, 1>,
) -> Option<()> {
    let (mut peak, mut sum) = (i8::MIN, 0);
    for value in input.values() {
        peak = peak.max(value);
    }
    let distance = |value: i8| usize::from(peak.wrapping_sub(value).cast_unsigned());
    for value in input.values() {
        sum += u64::from(terms[distance(value)]);
    }
    let (reciprocal, doublings) = normalizer(i32::try_from(sum).unwrap_or(i32::MAX))?;
    let to_steps = doublings + 31 - i8::BITS;
    if to_steps >= 32 {
        output.fill_from(core::iter::repeat(i8::MIN));
        return Some(());
    }
    let mut piece = [0; PIECE];
    for first in (0..output.len()).step_by(PIECE) {
        let piece = piece.get_mut(..PIECE.min(output.len() - first))?;
        let (input, output) = (input.narrow(0, first, piece.len())?, output.narrow(0, first, piece.len())?);
        for (exponential, value) in piece.iter_mut().zip(input.values()) {
            *exponential = exponentials[distance(value)];
        }
        each!(index < piece.len() => {
            let steps = shift_right(multiply(reciprocal, *piece.get(index)?), to_steps);
            output.set([index], (steps.min(255) - 128) as i8)?;
        });
    }
    Some(())
}
