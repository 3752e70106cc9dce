//! Running sums, products and extremes. Down the rows of a matrix, each row is an elementwise op on the one above.

use crate::op::loops::Loops;
use crate::op::{AlongCall, Combine, cumulative, map};
use crate::tensor::{Grid, GridMut, Plane};
use crate::{DType, Host, MAX_RANK, Number};

/// Shorter rows gain nothing from vectors.
const LEAST_COLUMNS: usize = 4;

#[inline(always)]
pub(crate) fn run<T: Number>(
    loops: impl Loops,
    combine: Combine,
    call: AlongCall<'_, 1, Host>,
) -> Option<()> {
    // Their totals would be rounded at each step. An integer's low bits are the same in any width.
    if const { matches!(T::DTYPE, DType::F16 | DType::BF16) } {
        return cumulative::accumulate::<T>(combine, call);
    }
    let (axis, input, output) = (call.bound().op().0, call.input::<T>(0)?, call.output::<T>()?);
    let by_rows = axis != MAX_RANK - 1 && output.dims()[MAX_RANK - 1] >= LEAST_COLUMNS;
    let place = if by_rows { MAX_RANK - 2 } else { MAX_RANK - 1 };
    let (input, output) = (input.swapped(axis, place), output.swapped(axis, place));
    for start in output.matrix_starts() {
        let (input, output) = (input.matrix(start)?, output.matrix(start)?);
        if by_rows {
            let rest = output.dims()[0] - 1;
            output.at(0)?.copy_from(input.at(0)?)?;
            let above = output.narrow(0, 0, rest)?.read_only();
            let plane = Plane::new((above, input.narrow(0, 1, rest)?, above), output.narrow(0, 1, rest)?)?;
            map::binary_kernel(combine.binary())(loops, &plane);
        } else {
            along_rows(combine, &input, &output)?;
        }
    }
    Some(())
}

#[inline(never)]
fn along_rows<T: Number>(combine: Combine, input: &Grid<'_, T, 2>, output: &GridMut<'_, T, 2>) -> Option<()> {
    for row in 0..output.dims()[0] {
        let (input, output) = (input.at(row)?, output.at(row)?);
        let (mut total, rest) = (input.get([0])?, input.len() - 1);
        output.set([0], total)?;
        output.narrow(0, 1, rest)?.fill_from(input.narrow(0, 1, rest)?.values().map(|value| {
            total = combine.apply(total, value);
            total
        }));
    }
    Some(())
}
