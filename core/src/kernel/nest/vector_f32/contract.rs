//! Contractions that are made of matrix products. For any other, each function gives `None`.

use super::matmul::Matmul;
use super::{Vectors, int8_matmul};
use crate::op::FoldCall;
use crate::tensor::{Grid, GridMut, Products};
use crate::{Host, MAX_RANK};

/// With no vectors, a product of at most so many rows, columns and terms is done before loops are planned.
const TINY: usize = 6;

#[inline(always)]
pub(crate) fn floats(isa: impl Vectors, call: &mut FoldCall<'_, 2, Host>) -> Option<()> {
    let Some(([lhs, rhs], output)) = matrices(call) else { return planned_floats(isa, call) };
    Matmul { isa, lhs, rhs, output, adds: false }.run(bytemuck::must_cast_slice_mut(call.scratch()))
}

#[inline(always)]
pub(crate) fn floats_without_vectors(call: &FoldCall<'_, 2, Host>) -> Option<()> {
    matrices(call).and_then(|(factors, output)| tiny(factors, output))
}

/// The operands of a lone matrix product, which may take less time than planning its loops would.
#[inline(always)]
fn matrices<'a>(call: &FoldCall<'a, 2, Host>) -> Option<([Grid<'a, f32, 2>; 2], GridMut<'a, f32, 2>)> {
    let (first, output) = ([0; MAX_RANK], call.output()?);
    let is_matrix = matches!(output.dims(), [1, 1, 1, 1, (2..), (2..)]) && output.has_adjacent_lines();
    (is_matrix && call.bound().op().is_matmul()).then_some(())?;
    let [lhs, rhs] = [call.input(0)?.matrix(first)?, call.input(1)?.matrix(first)?];
    // Planning finds no matrix in a batch of such products, and one of them must round as the batch does.
    (lhs.strides()[0] != 0 || rhs.strides()[1] != 0).then_some(([lhs, rhs], output.matrix(first)?))
}

/// It adds in the order that the plain loops do.
#[inline(never)]
fn tiny([lhs, rhs]: [Grid<'_, f32, 2>; 2], output: GridMut<'_, f32, 2>) -> Option<()> {
    let ([rows, columns], depth) = (output.dims(), lhs.dims()[1]);
    (rows.max(columns).max(depth) <= TINY && rhs.dims()[0] == depth).then_some(())?;
    for row in 0..rows {
        for column in 0..columns {
            let terms = lhs.at(row)?.values().zip(rhs.swapped(0, 1).at(column)?.values());
            output.set([row, column], terms.fold(0.0, |sum, (a, b)| sum + a * b))?;
        }
    }
    Some(())
}

#[inline(never)]
fn planned_floats(isa: impl Vectors, call: &mut FoldCall<'_, 2, Host>) -> Option<()> {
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
