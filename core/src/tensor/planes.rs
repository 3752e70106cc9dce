//! Cuts contractions, copies and maps into matrices or lines, for the kernels that work on those.

use super::walk::{Loop, Walk};
use super::{Grid, GridMut, fold, walk};
use crate::layout::Labels;
use crate::{Element, MAX_RANK};

/// A contraction as many products of matrices, whose outputs have adjacent columns.
pub(crate) struct Products<'a, T, Y> {
    /// Those of the first product.
    lhs: Grid<'a, T, 2>,
    rhs: Grid<'a, T, 2>,
    output: GridMut<'a, Y, 2>,
    /// Whether `lhs` comes from the second input.
    is_swapped: bool,
    /// Its first two loops are inside the matrices.
    outer: Walk<3>,
    /// Its first loop is.
    inner: Walk<3>,
}

impl<'a, T: Element, Y: Element> Products<'a, T, Y> {
    /// `None` unless each input has an axis that the other lacks, and the output is dense along one of them.
    pub(crate) fn new(
        labels: &Labels,
        inputs @ [a, b]: [Grid<'a, T, MAX_RANK>; 2],
        output: GridMut<'a, Y, MAX_RANK>,
    ) -> Option<Self> {
        let long_axes = output.dims().iter().filter(|&&len| len > 1).count();
        if long_axes < 2 || output.dims().contains(&0) || labels.count() == 0 {
            return None;
        }
        let operands = [(a.dims(), a.strides()), (b.dims(), b.strides()), (output.dims(), output.strides())];
        let (mut outer, inner) = fold::plan(labels, &operands, false)?;
        let columns =
            outer.bring_forward(0, |axis| axis.strides[2] == 1 && axis.strides[..2].contains(&0))?;
        let is_swapped = columns.strides[0] != 0;
        let (left, right) = (usize::from(is_swapped), usize::from(!is_swapped));
        let (rows, depth) = (outer.bring_forward(1, |axis| axis.strides[right] == 0)?, inner.innermost());
        // SAFETY: `plan` gives each axis of an operand to one loop of no greater length.
        unsafe {
            Some(Self {
                lhs: matrix(inputs[left].as_ptr(), [rows, depth], left),
                rhs: matrix(inputs[right].as_ptr(), [depth, columns], right),
                output: matrix(output.as_ptr(), [rows, columns], 2),
                is_swapped,
                outer,
                inner,
            })
        }
    }

    /// The multiply-adds of each product.
    pub(crate) fn work(&self) -> usize {
        self.lhs.dims().into_iter().fold(self.rhs.dims()[1], usize::saturating_mul)
    }

    /// Visits both factors and the output of each product, and says whether to add to what is there.
    pub(crate) fn for_each(
        &self,
        mut visit: impl FnMut([Grid<'a, T, 2>; 2], GridMut<'a, Y, 2>, bool) -> Option<()>,
    ) -> Option<()> {
        let mut outcome = Some(());
        self.outer.for_each(2, |[a, b, y]| {
            let mut adds = false;
            self.inner.for_each(1, |[further_a, further_b, _]| {
                let (a, b) = (a.wrapping_add(further_a), b.wrapping_add(further_b));
                let (a, b) = if self.is_swapped { (b, a) } else { (a, b) };
                // SAFETY: these are the offsets of the loops that are not in the matrices.
                let (factors, output) =
                    unsafe { ([moved(self.lhs, a), moved(self.rhs, b)], moved(self.output, y)) };
                outcome = outcome.and_then(|()| visit(factors, output, adds));
                adds = true;
            });
        });
        outcome
    }
}

/// Visits a copy as matrices whose rows are adjacent in the input, and whose columns are in the output.
/// `None` if there are no such axes that are long enough, and nothing is visited.
pub(crate) fn for_each_transposition<'a, T: Element>(
    input: Grid<'a, T, MAX_RANK>,
    output: GridMut<'a, T, MAX_RANK>,
    [least_rows, least_columns]: [usize; 2],
    mut visit: impl FnMut(Grid<'a, T, 2>, GridMut<'a, T, 2>),
) -> Option<()> {
    if input.dims() != output.dims() || output.dims().contains(&0) {
        return None;
    }
    let strides = input.strides();
    let (mut walk, _) = walk::plan(&output.dims(), [&output.strides(), &strides, &strides, &strides]);
    let columns = walk.bring_forward(0, |axis| axis.strides[0] == 1 && axis.len >= least_columns)?;
    let rows = walk.bring_forward(1, |axis| axis.strides[1] == 1 && axis.len >= least_rows)?;
    // SAFETY: the walk's offsets and these two loops make indices within the dims.
    walk.for_each(2, |[y, x, ..]| unsafe {
        let (from, to) = (input.as_ptr().wrapping_offset(x), output.as_ptr().wrapping_offset(y));
        visit(matrix(from, [rows, columns], 1), matrix(to, [rows, columns], 0));
    });
    Some(())
}

/// Visits an elementwise op as lines along the output's densest axis, which are as long as the strides allow.
pub(crate) fn for_each_line<'a, T: Element>(
    input: Grid<'a, T, MAX_RANK>,
    output: GridMut<'a, T, MAX_RANK>,
    visit: &mut dyn FnMut(Grid<'a, T, 1>, GridMut<'a, T, 1>) -> Option<()>,
) -> Option<()> {
    let (strides, mut outcome) = (input.strides(), (input.dims() == output.dims()).then_some(()));
    if outcome.is_none() || output.dims().contains(&0) {
        return outcome;
    }
    let (walk, _) = walk::plan(&output.dims(), [&output.strides(), &strides, &strides, &strides]);
    let Loop { len, strides: [to_stride, from_stride, ..] } = walk.innermost();
    walk.for_each(1, |[y, x, ..]| {
        // SAFETY: the walk's offsets and its first loop make indices within the dims.
        let (from, to) = unsafe {
            (
                Grid::from_parts(input.as_ptr().wrapping_offset(x), [len], [from_stride]),
                Grid::from_parts(output.as_ptr().wrapping_offset(y), [len], [to_stride]),
            )
        };
        outcome = outcome.and_then(|()| visit(from, to));
    });
    outcome
}

impl<const N: usize> Walk<N> {
    /// Moves the longest loop that suits to `place`, from there or further out.
    fn bring_forward(&mut self, place: usize, suits: impl Fn(&Loop<N>) -> bool) -> Option<Loop<N>> {
        let loops = self.loops.get_mut(place..self.depth)?;
        let (at, &axis) =
            loops.iter().enumerate().filter(|(_, axis)| suits(axis)).max_by_key(|(_, axis)| axis.len)?;
        loops.swap(0, at);
        Some(axis)
    }
}

/// # Safety
/// As [`Grid::new`], for the elements of `operand` that the loops reach.
unsafe fn matrix<'a, T: Element, const N: usize, const WRITE: bool>(
    start: *mut T,
    loops: [Loop<N>; 2],
    operand: usize,
) -> Grid<'a, T, 2, WRITE> {
    // SAFETY: the caller's promise.
    unsafe {
        Grid::from_parts(start, loops.map(|axis| axis.len), loops.map(|axis| axis.strides[operand % N]))
    }
}

/// # Safety
/// As [`Grid::new`], for the elements that are `offset` further on.
unsafe fn moved<T: Element, const WRITE: bool>(
    grid: Grid<'_, T, 2, WRITE>,
    offset: isize,
) -> Grid<'_, T, 2, WRITE> {
    // SAFETY: the caller's promise.
    unsafe { Grid::from_parts(grid.as_ptr().wrapping_offset(offset), grid.dims(), grid.strides()) }
}
