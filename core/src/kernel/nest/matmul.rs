//! The quantised matrix product, four outputs at a time so that the totals stay in registers.

use super::lstm::Product;
use crate::call::Operands;
use crate::op::{Binary, GATES, Matmul, MatmulCall, Summed};
use crate::tensor::{Grid, GridMut};
use crate::{Cast, DType, Element, Host, Number};

const COLUMNS: usize = 4;

/// The longest column that is gathered on the stack.
const MAX_DEPTH: usize = 256;

#[inline(always)]
pub(crate) fn run(call: MatmulCall<'_, Host>) -> Option<()> {
    if call.bound().output().dtype() == DType::I16 { run_as::<i16>(call) } else { run_as::<i8>(call) }
}

/// The same for a set whose product `P` of int8 rows is faster than plain code, from a depth of `LEAST` on.
#[allow(dead_code, reason = "only some sets ask")]
#[inline(always)]
pub(crate) fn run_on<P: Product<i8>, const LEAST: usize>(call: MatmulCall<'_, Host>) -> Option<()> {
    if call.bound().output().dtype() == DType::I8 && !call.bound().op().can_overflow {
        by_rows::<P, LEAST>(call)
    } else {
        run(call)
    }
}

/// Gathers each column of the right side, and multiplies four rows of the left by it at a time.
#[inline(never)]
fn by_rows<P: Product<i8>, const LEAST: usize>(call: MatmulCall<'_, Host>) -> Option<()> {
    let left = call.bound().inputs()[0].layout();
    let ([.., rows, depth], [.., step]) = (left.dims(), left.strides());
    if rows < GATES || !(LEAST..=MAX_DEPTH).contains(&depth) || step != 1 {
        return by_columns::<i8>(call);
    }
    let Operands { op: matmul, inputs: [lhs, rhs], output, .. } = call.open::<i8, i8>()?;
    let mut buffer = [0; MAX_DEPTH];
    for start in output.matrix_starts() {
        let (lhs, columns, outputs) =
            (lhs.matrix(start)?, rhs.matrix(start)?.with_last(0)?, output.matrix(start)?.with_last(0)?);
        let column = buffer.get_mut(..lhs.dims()[1])?;
        for index in 0..outputs.dims()[0] {
            let mut total = 0;
            for (slot, value) in column.iter_mut().zip(columns.at(index)?.values()) {
                keep_rolled!();
                (*slot, total) = (value, total + i32::from(value));
            }
            // The left side's zero point comes off once for all terms.
            let excess = (total - column.len() as i32 * matmul.zero_points[1]) * matmul.zero_points[0];
            multiply_column::<P>(matmul, &lhs, column, excess, outputs.at(index)?)?;
        }
    }
    Some(())
}

#[inline(never)]
fn multiply_column<P: Product<i8>>(
    matmul: &Matmul,
    lhs: &Grid<'_, i8, 2>,
    column: &[i8],
    excess: i32,
    outputs: GridMut<'_, i8, 1>,
) -> Option<()> {
    let last = outputs.len().checked_sub(GATES)?;
    // The last four may repeat some of those before them.
    for first in (0..outputs.len()).step_by(GATES).map(|first| first.min(last)) {
        let totals = P::totals(column.into(), matmul.zero_points[1], lhs.narrow(0, first, GATES)?)?;
        outputs
            .narrow(0, first, GATES)?
            .fill_from(totals.into_iter().map(|total| matmul.requantize(total - excess)));
    }
    Some(())
}

#[inline(always)]
fn run_as<T: Summed>(call: MatmulCall<'_, Host>) -> Option<()> {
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
