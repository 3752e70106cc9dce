//! The loops of reductions and contractions: each output is a fold over the axes that it lacks.

use super::grid::step;
use super::walk::{CHUNK, Loop, Walk, load};
use super::{Grid, GridMut};
use crate::layout::Labels;
use crate::{Element, MAX_RANK};

/// The outputs that share one pass over the folded axes, where the inputs are denser along them.
const BLOCK: usize = if CHUNK > 1 { 2 * CHUNK } else { 1 };

/// An input of more elements than this may not fit the cache, and is better read in long runs.
const LARGE: usize = 1 << 15;
const LONG_RUN: usize = if CHUNK > 1 { 1024 } else { 1 };

/// What a fold computes. A reduction ignores its second input.
pub(crate) trait Folder<T> {
    type Total: Copy;
    type Output: Element;

    /// Whether elements must come in row-major order, to one total. If not, `start` is an identity
    /// and `merge` joins totals.
    const ORDERED: bool;

    fn start(&self) -> Self::Total;
    fn step(&self, total: Self::Total, a: T, b: T) -> Self::Total;
    /// An ordered fold never merges.
    fn merge(&self, first: Self::Total, _second: Self::Total) -> Self::Total {
        first
    }
    fn finish(&self, total: Self::Total, count: usize) -> Self::Output;
}

/// `None` if the operands do not fit the labels.
#[inline(always)]
pub(crate) fn fold<T: Element, F: Folder<T>>(
    labels: &Labels,
    inputs: [Grid<'_, T, MAX_RANK>; 2],
    output: GridMut<'_, F::Output, MAX_RANK>,
    folder: &F,
) -> Option<()> {
    if output.dims().contains(&0) {
        return Some(());
    }
    let operands = [
        (inputs[0].dims(), inputs[0].strides()),
        (inputs[1].dims(), inputs[1].strides()),
        (output.dims(), output.strides()),
    ];
    let (outer, inner) = plan(labels, &operands, F::ORDERED)?;
    let (line, count) = (outer.innermost(), inner.len());
    let across = BLOCK > 1 && density(&line) < density(&inner.innermost());
    let in_long_runs = across && line.strides[..2] == [1, 1] && count.saturating_mul(line.len) > LARGE;

    outer.for_each(1, |[a, b, y]| {
        let (a, b) = (inputs[0].as_ptr().wrapping_offset(a), inputs[1].as_ptr().wrapping_offset(b));
        let starts = |i| [step(a, i, line.strides[0]), step(b, i, line.strides[1])];
        // SAFETY: `plan` gives each axis of an operand to one loop of no greater length, so every
        // offset is that of an index within its dims, and each grid's invariant applies.
        unsafe {
            let write = |i, total| {
                step(output.as_ptr().wrapping_offset(y), i, line.strides[2])
                    .write(folder.finish(total, count))
            };
            let mut i = 0;
            macro_rules! blocks_of {
                ($size:expr) => {
                    while across && count > 0 && line.len - i >= $size {
                        let totals: [_; $size] = fold_across(&inner, starts(i), line.strides, folder);
                        totals.into_iter().enumerate().for_each(|(lane, total)| write(i + lane, total));
                        i += $size;
                    }
                };
            }
            while in_long_runs && line.len - i >= CHUNK {
                let mut totals = [[folder.start(); CHUNK]; LONG_RUN / CHUNK];
                let totals = &mut totals[..(line.len - i).min(LONG_RUN) / CHUNK];
                fold_long_runs(&inner, starts(i), totals, folder);
                totals.as_flattened().iter().enumerate().for_each(|(lane, &total)| write(i + lane, total));
                i += totals.len() * CHUNK;
            }
            blocks_of!(BLOCK);
            blocks_of!(4);
            for i in i..line.len {
                write(i, if count == 0 { folder.start() } else { fold_along(&inner, starts(i), folder) });
            }
        }
    });
    Some(())
}

/// How far the inputs jump along a loop.
fn density(axis: &Loop<3>) -> usize {
    if axis.len == 1 {
        usize::MAX
    } else {
        axis.strides[0].unsigned_abs().max(axis.strides[1].unsigned_abs())
    }
}

/// The loops over the output's axes, and those over the folded ones.
#[inline(never)]
pub(super) fn plan(
    labels: &Labels,
    operands: &[([usize; MAX_RANK], [isize; MAX_RANK]); 3],
    ordered: bool,
) -> Option<(Walk<3>, Walk<3>)> {
    let mut loops = [Loop { len: 1, strides: [0; 3] }; Labels::COUNT];
    for (operand, ((dims, strides), labels)) in operands.iter().zip(labels.of_operands()).enumerate() {
        for ((&len, &stride), &label) in
            dims.iter().zip(strides).zip(labels.iter()).filter(|((len, _), _)| **len != 1)
        {
            let each = loops.get_mut(usize::from(label))?;
            if core::mem::replace(each.strides.get_mut(operand)?, stride) != 0
                || (each.len != 1 && each.len != len)
            {
                return None;
            }
            each.len = len;
        }
    }
    let (outer, inner) = loops.split_at(MAX_RANK);
    outer.iter().map(|axis| axis.len).eq(operands[2].0).then_some(())?;
    inner.iter().try_fold(1_usize, |count, axis| count.checked_mul(axis.len.max(1)))?;
    let inner = Walk::new(inner.iter().rev().copied(), |axis| if ordered { 0 } else { density(axis) });
    Some((Walk::new(outer.iter().rev().copied(), density), inner))
}

/// One output's total.
///
/// # Safety
/// Every offset of `inner`, which is not empty, may be read from `starts`.
#[inline(always)]
unsafe fn fold_along<T: Element, F: Folder<T>>(inner: &Walk<3>, starts: [*mut T; 2], folder: &F) -> F::Total {
    let Loop { len, strides: [to_a, to_b, _] } = inner.innermost();
    let mut total = folder.start();
    inner.for_each(1, |[a, b, _]| {
        let (a, b) = (starts[0].wrapping_offset(a), starts[1].wrapping_offset(b));
        let mut i = 0;
        // SAFETY: `i < len`, so the caller's promise applies.
        unsafe {
            // Separate totals break the chain of dependent additions, and lose less precision.
            if !F::ORDERED && CHUNK > 1 && len >= CHUNK && (to_a, to_b) == (1, 1) {
                let mut lanes = [folder.start(); CHUNK];
                while len - i >= CHUNK {
                    let (a, b): ([T; CHUNK], [T; CHUNK]) = (load(a.add(i), 1), load(b.add(i), 1));
                    step_all(&mut lanes, a, b, folder);
                    i += CHUNK;
                }
                // A compiler that sees the merges gives the loop vectors as narrow as the last of them.
                total = folder.merge(total, merge_lanes(core::hint::black_box(lanes), folder));
            }
            for i in i..len {
                total = folder.step(total, T::load(step(a, i, to_a)), T::load(step(b, i, to_b)));
            }
        }
    });
    total
}

#[inline(always)]
fn merge_lanes<T, F: Folder<T>>(mut lanes: [F::Total; CHUNK], folder: &F) -> F::Total {
    let mut width = CHUNK;
    while width > 1 {
        width /= 2;
        for lane in 0..width {
            lanes[lane] = folder.merge(lanes[lane], lanes[lane + width]);
        }
    }
    lanes[0]
}

/// The totals of `B` neighbouring outputs, whose inputs start `strides` apart.
///
/// # Safety
/// As [`fold_along`], for each of them.
#[inline(always)]
unsafe fn fold_across<T: Element, F: Folder<T>, const B: usize>(
    inner: &Walk<3>,
    starts: [*mut T; 2],
    strides: [isize; 3],
    folder: &F,
) -> [F::Total; B] {
    let line = inner.innermost();
    let mut totals = [folder.start(); B];
    macro_rules! pass {
        ($to_a:expr, $to_b:expr) => {
            inner.for_each(
                1,
                #[inline(always)]
                |[a, b, _]| {
                    let (mut a, mut b) = (starts[0].wrapping_offset(a), starts[1].wrapping_offset(b));
                    for _ in 0..line.len {
                        // SAFETY: these are offsets of `inner`, so the caller's promise applies.
                        unsafe { step_all(&mut totals, load(a, $to_a), load(b, $to_b), folder) };
                        (a, b) = (step(a, 1, line.strides[0]), step(b, 1, line.strides[1]));
                    }
                },
            )
        };
    }
    // The same loop, with the strides of a reduction and of a matrix product known.
    match strides {
        [1, 1, _] => pass!(1, 1),
        [0, 1, _] => pass!(0, 1),
        [to_a, to_b, _] => pass!(to_a, to_b),
    }
    totals
}

/// As [`fold_across`] for adjacent inputs, with the totals in memory. Each is fetched once for a few rows.
///
/// # Safety
/// As [`fold_along`], for each of the totals.
#[inline(always)]
unsafe fn fold_long_runs<T: Element, F: Folder<T>>(
    inner: &Walk<3>,
    starts: [*mut T; 2],
    totals: &mut [[F::Total; CHUNK]],
    folder: &F,
) {
    const ROWS: usize = 4;
    let Loop { len, strides: [to_a, to_b, _] } = inner.innermost();
    inner.for_each(1, |[a, b, _]| {
        let (a, b) = (starts[0].wrapping_offset(a), starts[1].wrapping_offset(b));
        for first in (0..len).step_by(ROWS) {
            for (chunk, stored) in totals.iter_mut().enumerate() {
                let mut totals = *stored;
                for row in first..len.min(first + ROWS) {
                    let (a, b) = (
                        step(step(a, row, to_a), chunk * CHUNK, 1),
                        step(step(b, row, to_b), chunk * CHUNK, 1),
                    );
                    // SAFETY: `row < len`, so the caller's promise applies.
                    unsafe { step_all(&mut totals, load(a, 1), load(b, 1), folder) };
                }
                *stored = totals;
            }
        }
    });
}

#[inline(always)]
fn step_all<T: Element, F: Folder<T>, const N: usize>(
    totals: &mut [F::Total; N],
    a: [T; N],
    b: [T; N],
    folder: &F,
) {
    for lane in 0..N {
        totals[lane] = folder.step(totals[lane], a[lane], b[lane]);
    }
}
