//! Contractions that are made of matrix products. For any other, each function gives `None`.

use super::matmul::Matmul;
use super::{COLUMNS, Vectors, int8_matmul};
use crate::op::{BoundFold, FoldCall};
use crate::tensor::{Grid, GridMut, Products};
use crate::{Host, MAX_RANK};

/// Both factors of a product, and its output.
pub(crate) type Matrices<'a> = ([Grid<'a, f32, 2>; 2], GridMut<'a, f32, 2>);

/// A quick test that spares a product with a vector the planning of matrices.
#[inline(always)]
pub(crate) fn may_hold_matrices(bound: &BoundFold<2>) -> bool {
    let (dims, mut long_axes) = (bound.output().layout().dims(), 0);
    unrolled!(axis < MAX_RANK => { long_axes += u8::from(dims[axis] > 1) });
    long_axes >= 2
}

/// The operands of a lone matrix product, which may take less time than planning its loops would.
#[inline(always)]
pub(crate) fn matrices<'a>(call: &FoldCall<'a, 2, Host>) -> Option<Matrices<'a>> {
    let (first, output) = ([0; MAX_RANK], call.output()?);
    let is_matrix = matches!(output.dims(), [1, 1, 1, 1, (2..), (2..)]) && output.has_adjacent_lines();
    (is_matrix && call.bound().op().is_matmul()).then_some(())?;
    let [lhs, rhs] = [call.input(0)?.matrix(first)?, call.input(1)?.matrix(first)?];
    // Planning finds no matrix in a batch of such products, and one of them must round as the batch does.
    (lhs.strides()[0] != 0 || rhs.strides()[1] != 0).then_some(([lhs, rhs], output.matrix(first)?))
}

#[inline(always)]
pub(crate) fn multiply(
    isa: impl Vectors,
    &([lhs, rhs], output): &Matrices<'_>,
    scratch: &mut [i32],
) -> Option<()> {
    let scratch = bytemuck::must_cast_slice_mut(scratch);
    // A whole narrow vector beats half of a wide one, which needs masks. The bits are the same.
    if output.dims()[1] == COLUMNS {
        return Matmul { isa: isa.narrow(), lhs, rhs, output, adds: false }.run(scratch);
    }
    Matmul { isa, lhs, rhs, output, adds: false }.run(scratch)
}

#[inline(always)]
pub(crate) fn floats(isa: impl Vectors, mut call: FoldCall<'_, 2, Host>) -> Option<()> {
    let products = Products::new(call.bound().op(), [call.input(0)?, call.input(1)?], call.output()?)?;
    let scratch = bytemuck::must_cast_slice_mut(call.scratch());
    products.for_each(|[lhs, rhs], output, adds| Matmul { isa, lhs, rhs, output, adds }.run(scratch))
}

#[inline(always)]
pub(crate) fn int8(isa: impl Vectors, call: &FoldCall<'_, 2, Host>) -> Option<()> {
    let (labels, outputs) = (call.bound().op(), call.bound().output().layout().len());
    (labels.count().saturating_mul(outputs) >= int8_matmul::LEAST_WORK).then_some(())?;
    let products = Products::new(labels, [call.input(0)?, call.input(1)?], call.output()?)?;
    (products.work() >= int8_matmul::LEAST_WORK).then_some(())?;
    products.for_each(|factors, output, adds| int8_matmul::multiply(isa, factors, output, adds))
}
