//! Cuts contractions and copies into matrices, for the kernels that work on those.

use super::walk::{Loop, Turns, Walk};
use super::{Grid, GridMut, fold, map};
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
        inputs: [Grid<'a, T, MAX_RANK>; 2],
        output: GridMut<'a, Y, MAX_RANK>,
    ) -> Option<Self> {
        let long_axes = output.dims().iter().filter(|&&len| len > 1).count();
        if long_axes < 2 || output.dims().contains(&0) || labels.count() == 0 {
            return None;
        }
        let [mut outer, inner] = fold::plan(labels, &fold::shapes(inputs, output), false)?;
        let columns =
            outer.bring_forward(0, |axis| axis.strides[2] == 1 && axis.strides[..2].contains(&0))?;
        let is_swapped = columns.strides[0] != 0;
        let (left, right) = (usize::from(is_swapped), usize::from(!is_swapped));
        let (rows, depth) = (outer.bring_forward(1, |axis| axis.strides[right] == 0)?, inner.loops[0]);
        // SAFETY: `plan` gives each axis of an operand to one loop of no greater length.
        unsafe {
            Some(Self {
                lhs: Grid::of_loops(inputs[left].as_ptr(), [rows, depth], left),
                rhs: Grid::of_loops(inputs[right].as_ptr(), [depth, columns], right),
                output: Grid::of_loops(output.as_ptr(), [rows, columns], 2),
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
        Turns::new(self.outer.beyond(2)).for_each(|[a, b, y]| {
            let mut adds = false;
            Turns::new(self.inner.beyond(1)).for_each(|[further_a, further_b, _]| {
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
    let (mut walk, _) = map::plan(&output.dims(), &[output.strides(), strides, strides, strides]);
    let columns = walk.bring_forward(0, |axis| axis.strides[0] == 1 && axis.len >= least_columns)?;
    let rows = walk.bring_forward(1, |axis| axis.strides[1] == 1 && axis.len >= least_rows)?;
    // SAFETY: the walk's offsets and these two loops make indices within the dims.
    Turns::new(walk.beyond(2)).for_each(|[y, x, ..]| unsafe {
        let (from, to) = (input.as_ptr().wrapping_offset(x), output.as_ptr().wrapping_offset(y));
        visit(Grid::of_loops(from, [rows, columns], 1), Grid::of_loops(to, [rows, columns], 0));
    });
    Some(())
}

type VisitMatrices<'v, 'a, T> = &'v mut dyn FnMut([Grid<'a, T, 2>; 4], GridMut<'a, T, 2>) -> Option<()>;

/// Visits an elementwise op of four inputs as matrices, whose rows lie along the output's densest axis and are as long as
/// the strides allow.
pub(crate) fn for_each_matrix<'a, T: Element>(
    inputs: [Grid<'a, T, MAX_RANK>; 4],
    output: GridMut<'a, T, MAX_RANK>,
    visit: VisitMatrices<'_, 'a, T>,
) -> Option<()> {
    let mut outcome = inputs.iter().all(|input| input.dims() == output.dims()).then_some(());
    if outcome.is_none() || output.dims().contains(&0) {
        return outcome;
    }
    let [a, b, c, d] = inputs.map(Grid::strides);
    let walk = in_order(output.dims(), [output.strides(), a, b, c, d]);
    let loops = [walk.loops[1], walk.loops[0]];
    Turns::new(walk.beyond(2)).for_each(|at| {
        // SAFETY: the walk's offsets and its first two loops make indices within the dims.
        let (inputs, output) = unsafe {
            (
                core::array::from_fn(|i| {
                    Grid::of_loops(inputs[i].as_ptr().wrapping_offset(at[i + 1]), loops, i + 1)
                }),
                Grid::of_loops(output.as_ptr().wrapping_offset(at[0]), loops, 0),
            )
        };
        outcome = outcome.and_then(|()| visit(inputs, output));
    });
    outcome
}

/// The length of the rows of [`for_each_matrix`], and each operand's stride along them. The output is the first.
pub(crate) fn innermost_loop(
    dims: [usize; MAX_RANK],
    strides: [[isize; MAX_RANK]; 5],
) -> (usize, [isize; 5]) {
    if dims.contains(&0) {
        return (0, [0; 5]);
    }
    let Loop { len, strides } = in_order(dims, strides).loops[0];
    (len, strides)
}

/// The loops, in the order of the first operand's memory.
fn in_order(dims: [usize; MAX_RANK], strides: [[isize; MAX_RANK]; 5]) -> Walk<5> {
    let axes: [_; MAX_RANK] =
        core::array::from_fn(|axis| Loop { len: dims[axis], strides: strides.map(|it| it[axis]) });
    Walk::new(&axes, |axis| axis.strides[0].unsigned_abs())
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
/// As [`Grid::new`], for the elements that are `offset` further on.
unsafe fn moved<T: Element, const WRITE: bool>(
    grid: Grid<'_, T, 2, WRITE>,
    offset: isize,
) -> Grid<'_, T, 2, WRITE> {
    // SAFETY: the caller's promise.
    unsafe { Grid::from_parts(grid.as_ptr().wrapping_offset(offset), grid.dims(), grid.strides()) }
}
