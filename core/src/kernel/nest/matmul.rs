//! The quantised matrix product, four columns at a time so that the totals stay in registers.

use crate::call::Operands;
use crate::op::{Binary, Matmul, MatmulCall, Summed};
use crate::tensor::Grid;
use crate::{Cast, Element, Host, Number};

const COLUMNS: usize = 4;

#[inline(always)]
pub(crate) fn run<T: Summed>(call: MatmulCall<'_, Host>) -> Option<()> {
    if call.bound().op().can_overflow {
        crate::op::matmul::reference::<T>(call)
    } else {
        by_columns::<T>(call)
    }
}

#[inline(never)]
fn by_columns<T: Summed>(call: MatmulCall<'_, Host>) -> Option<()> {
    let Operands { op: matmul, inputs: [lhs, rhs], output, .. } = call.open::<T, T>()?;
    for start in output.line_starts() {
        let (row, matrix, outputs) = (lhs.line(start)?, rhs.matrix(start)?, output.line(start)?);
        let mut totals = [T::Wide::ZERO; COLUMNS];
        for column in 0..outputs.len() {
            if column % COLUMNS == 0 {
                add_up(matmul, &row, &matrix, column, &mut totals)?;
            }
            outputs.set([column], matmul.requantize(totals[column % COLUMNS]))?;
        }
    }
    Some(())
}

/// Multiplies `row` by each of the columns from `first` on. The last column stands in for any past it.
#[inline(never)]
fn add_up<T: Summed>(
    matmul: &Matmul,
    row: &Grid<'_, T, 1>,
    matrix: &Grid<'_, T, 2>,
    first: usize,
    totals: &mut [T::Wide; COLUMNS],
) -> Option<()> {
    let (matrix, last) = (matrix.narrow(0, 0, row.len())?, matrix.dims()[1].checked_sub(1)?);
    let (mut running, mut row_total) = ([T::Wide::ZERO; COLUMNS], T::Wide::ZERO);
    for (k, left) in row.values().enumerate() {
        let left = left.cast_to::<i32>() - matmul.zero_points[0];
        row_total = row_total.binary(Binary::Add, left.cast_to());
        for (offset, total) in running.iter_mut().enumerate() {
            let right: i32 = matrix.get([k, last.min(first + offset)])?.into();
            *total = total.binary(Binary::Add, (left * right).cast_to());
        }
    }
    // The right side's zero point comes off once for all terms.
    let excess = row_total.binary(Binary::Mul, matmul.zero_points[1].cast_to());
    *totals = running.map(|total| total.binary(Binary::Sub, excess));
    Some(())
}
