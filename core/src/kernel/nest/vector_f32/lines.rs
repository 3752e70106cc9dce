//! Loops over the vectors of a line. Each gives `None` unless its lines are contiguous and equally long.

use super::Vectors;
use super::lanes::Lanes;
use crate::tensor::{Grid, GridMut};

/// Calls `visit` with the index of each vector's first float, and the lanes of the last if that is not whole.
#[inline(always)]
pub(super) fn for_each_vector<I: Vectors>(len: usize, mut visit: impl FnMut(usize, Option<usize>)) {
    each!(index < len / I::LANES => { visit(index * I::LANES, None) });
    if !len.is_multiple_of(I::LANES) {
        visit(len / I::LANES * I::LANES, Some(len % I::LANES));
    }
}

#[inline(always)]
fn check<const N: usize>(lines: [Grid<'_, f32, 1>; N], len: usize) -> Option<()> {
    each!(line < N => { (lines[line].contiguous()?.len() == len).then_some(())? });
    Some(())
}

/// # Safety
/// Each line has that vector, or that part of one, in adjacent floats.
#[inline(always)]
unsafe fn load<I: Vectors, const N: usize>(
    isa: I,
    lines: [Grid<'_, f32, 1>; N],
    first: usize,
    part: Option<usize>,
) -> [Lanes<I>; N] {
    let mut values = [Lanes::splat(isa, 0.0); N];
    // SAFETY: the caller's promise.
    each!(line < N => { values[line].vector = unsafe { isa.load(lines[line].as_ptr().add(first), part) } });
    values
}

/// The output may be one of the inputs.
#[inline(always)]
pub(super) fn map<I: Vectors, const N: usize>(
    isa: I,
    inputs: [Grid<'_, f32, 1>; N],
    output: GridMut<'_, f32, 1>,
    function: impl Fn([Lanes<I>; N]) -> Lanes<I>,
) -> Option<()> {
    let len = output.contiguous()?.len();
    check(inputs, len)?;
    for_each_vector::<I>(
        len,
        #[inline(always)]
        // SAFETY: every line has `len` adjacent floats.
        |first, part| unsafe {
            isa.store(output.as_ptr().add(first), part, function(load(isa, inputs, first, part)).vector);
        },
    );
    Some(())
}

/// Merges `term` of the floats at each index. A float's index alone decides its lane, so terms that change nothing at the end
/// of a line change no bit.
#[inline(always)]
fn fold<I: Vectors, const N: usize>(
    mut totals: Lanes<I>,
    lines: [Grid<'_, f32, 1>; N],
    term: impl Fn([Lanes<I>; N]) -> Lanes<I>,
    merge: impl Fn(Lanes<I>, Lanes<I>) -> Lanes<I>,
) -> Option<f32> {
    const INDICES: [f32; 16] = [0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.];
    let (isa, len) = (totals.isa, lines[0].len());
    check(lines, len)?;
    for_each_vector::<I>(
        len,
        #[inline(always)]
        |first, part| {
            // SAFETY: every line has `len` adjacent floats, and no vector is longer than the indices.
            let (values, indices) =
                unsafe { (load(isa, lines, first, part), isa.load(INDICES.as_ptr(), None)) };
            let merged = merge(totals, term(values));
            totals = match part {
                Some(lanes) => totals.with(indices).if_below(f32::from(lanes as u8), merged, totals),
                None => merged,
            };
        },
    );
    Some(isa.merge_lanes(
        totals.vector,
        #[inline(always)]
        |a, b| merge(totals.with(a), totals.with(b)).vector,
    ))
}

#[inline(always)]
pub(super) fn sum_of<I: Vectors, const N: usize>(
    isa: I,
    lines: [Grid<'_, f32, 1>; N],
    term: impl Fn([Lanes<I>; N]) -> Lanes<I>,
) -> Option<f32> {
    fold(
        Lanes::splat(isa, 0.0),
        lines,
        term,
        #[inline(always)]
        |sum, term| sum + term,
    )
}

#[inline(always)]
pub(super) fn sum(isa: impl Vectors, line: Grid<'_, f32, 1>) -> Option<f32> {
    sum_of(
        isa,
        [line],
        #[inline(always)]
        |[x]| x,
    )
}

/// The greatest of the line and `least`. It ignores NaN.
#[inline(always)]
pub(super) fn peak(isa: impl Vectors, line: Grid<'_, f32, 1>, least: f32) -> Option<f32> {
    fold(
        Lanes::splat(isa, least),
        [line],
        #[inline(always)]
        |[x]| x,
        #[inline(always)]
        |peak, x| peak.max(x),
    )
}
