//! Gathers whole slices, as a vector of indices does: rows by copying them, and columns a few rows at a time.

use crate::op::AlongCall;
use crate::op::indexed::position;
use crate::tensor::{Grid, GridMut};
use crate::{Element, Host, Integer, MAX_RANK};

const LAST: usize = MAX_RANK - 1;

/// The rows that share the work of reading an index.
const ROWS: usize = 4;

/// `None`, with nothing written, unless the indices are a vector and all in range.
#[inline(always)]
pub(crate) fn run<T: Element, I: Integer>(call: &AlongCall<'_, 2, Host>) -> Option<()> {
    let (axis, values, indices) = (call.bound().op().0, call.input::<T>(0)?, call.input::<I>(1)?);
    let mut is_vector = true;
    each!(other < MAX_RANK => {
        is_vector &= other == axis || indices.dims()[other] == 1 || indices.strides()[other] == 0;
    });
    is_vector.then_some(())?;
    let (indices, len) = (indices.swapped(axis, LAST).line([0; MAX_RANK])?, *values.dims().get(axis)?);
    are_in_range(&indices, len).then_some(())?;

    let place = if axis == LAST { LAST } else { LAST - 1 };
    let (values, output) = (values.swapped(axis, place), call.output::<T>()?.swapped(axis, place));
    let pick = if axis == LAST { pick_columns } else { pick_rows };
    // Counting through matrices would be much of a small op's time.
    if output.has_elements() && matches!(output.dims(), [1, 1, 1, 1, _, _]) {
        return pick(&values.matrix([0; MAX_RANK])?, &indices, &output.matrix([0; MAX_RANK])?);
    }
    pick_in_each(&{ values }, &indices, &{ output }, pick)
}

type Pick<T, I> = fn(&Grid<'_, T, 2>, &Grid<'_, I, 1>, &GridMut<'_, T, 2>) -> Option<()>;

#[inline(never)]
fn pick_in_each<T: Element, I: Integer>(
    values: &Grid<'_, T, MAX_RANK>,
    indices: &Grid<'_, I, 1>,
    output: &GridMut<'_, T, MAX_RANK>,
    pick: Pick<T, I>,
) -> Option<()> {
    output.matrix_starts().try_for_each(|start| pick(&values.matrix(start)?, indices, &output.matrix(start)?))
}

#[inline(never)]
fn are_in_range<I: Integer>(indices: &Grid<'_, I, 1>, len: usize) -> bool {
    indices.values().all(|index| position(index, len).is_some())
}

#[inline(never)]
fn pick_rows<T: Element, I: Integer>(
    &values: &Grid<'_, T, 2>,
    &indices: &Grid<'_, I, 1>,
    &output: &GridMut<'_, T, 2>,
) -> Option<()> {
    for (row, index) in indices.values().enumerate() {
        output.at(row)?.copy_from(values.at(position(index, values.dims()[0])?)?)?;
    }
    Some(())
}

#[inline(never)]
fn pick_columns<T: Element, I: Integer>(
    &values: &Grid<'_, T, 2>,
    &indices: &Grid<'_, I, 1>,
    &output: &GridMut<'_, T, 2>,
) -> Option<()> {
    let ([rows, len], output, mut top) = (values.dims(), output.narrow(1, 0, indices.len())?, 0);
    while top < rows {
        let height = if rows - top >= ROWS { ROWS } else { 1 };
        macro_rules! pick {
            ($height:expr) => {{
                let (values, output) = (values.narrow(0, top, $height)?, output.narrow(0, top, $height)?);
                for (column, index) in indices.values().enumerate() {
                    let from = position(index, len)?;
                    each!(row < $height => { output.set([row, column], values.get([row, from])?)? });
                }
            }};
        }
        if height == ROWS {
            pick!(ROWS)
        } else {
            pick!(1)
        }
        top += height;
    }
    Some(())
}
