//! Quantised sums and means, four outputs at a time so that the totals stay in registers.

use crate::call::Operands;
use crate::op::{Accumulator, Binary, SumCall, Summed};
use crate::tensor::Grid;
use crate::{Cast, Host, MAX_RANK};

const ROWS: usize = 4;

#[inline(always)]
pub(crate) fn run<T: Summed>(call: SumCall<'_, Host>) -> Option<()> {
    if call.bound().op().can_overflow { run_in::<T, i64>(call) } else { run_in::<T, i32>(call) }
}

#[inline(always)]
fn run_in<T: Summed, A: Accumulator>(call: SumCall<'_, Host>) -> Option<()> {
    if call.bound().op().is_of_rows {
        sum_rows::<T, A>(call)
    } else {
        crate::op::sum::reference::<T, A>(call)
    }
}

#[inline(never)]
fn sum_rows<T: Summed, A: Accumulator>(call: SumCall<'_, Host>) -> Option<()> {
    let Operands { op: sum, inputs: [input], output, .. } = call.open::<T, T>()?;
    let output = output.with_last(MAX_RANK - 2)?;
    for start in output.line_starts() {
        let (rows, outputs) = (input.matrix(start)?, output.line(start)?);
        let mut totals = [A::ZERO; ROWS];
        for row in 0..outputs.len() {
            if row % ROWS == 0 {
                add_up(&rows, row, sum.start.cast_to(), &mut totals)?;
            }
            outputs.set([row], sum.requantize(totals[row % ROWS]))?;
        }
    }
    Some(())
}

/// Adds up each of the rows from `first` on. The last row stands in for any past it.
#[inline(never)]
fn add_up<T: Summed, A: Accumulator>(
    rows: &Grid<'_, T, 2>,
    first: usize,
    start: A,
    totals: &mut [A; ROWS],
) -> Option<()> {
    let [count, terms] = rows.dims();
    let last = count.checked_sub(1)?;
    let mut running = [start; ROWS];
    for term in 0..terms {
        for (offset, total) in running.iter_mut().enumerate() {
            *total = total.binary(Binary::Add, rows.get([last.min(first + offset), term])?.cast_to());
        }
    }
    *totals = running;
    Some(())
}
