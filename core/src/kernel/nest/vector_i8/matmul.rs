//! The quantised matrix product. The op has no scratch, so pieces of both sides are staged on the stack,
//! in 16 bits and with their zero points taken off.

use super::LANES;
use super::tiles::TILE;
use super::vectors::{Vectors, read, uniform_table, write};
use crate::call::Operands;
use crate::op::{BoundMatmul, Matmul, MatmulCall};
use crate::tensor::{Grid, GridMut};
use crate::{DType, Host, MAX_RANK};

/// The terms that are staged at once.
const DEPTH: usize = 64;
/// The tiles of rows that share a staged piece of the right side.
const TILES: usize = 8;

/// With fewer rows or columns, most of a tile would be empty.
pub(crate) fn suits(bound: &BoundMatmul) -> bool {
    let [.., rows, columns] = bound.output().layout().dims();
    let has_adjacent_columns = bound.inputs()[1].layout().strides()[MAX_RANK - 1] == 1;
    bound.output().dtype() == DType::I8
        && !bound.op().can_overflow
        && columns >= LANES / 2
        && (rows >= TILE || has_adjacent_columns)
}

#[inline(always)]
pub(crate) fn run(vectors: impl Vectors, call: MatmulCall<'_, Host>) -> Option<()> {
    let Operands { op: matmul, inputs: [lhs, rhs], output, .. } = call.open::<i8, i8>()?;
    let [.., rows, columns] = output.dims();
    for start in output.line_starts().step_by(rows.max(1)) {
        let (lhs, rhs, output) = (lhs.matrix(start)?, rhs.matrix(start)?, output.matrix(start)?);
        for row in (0..rows).step_by(TILES * TILE) {
            let height = (TILES * TILE).min(rows - row);
            for column in (0..columns).step_by(LANES) {
                let width = LANES.min(columns - column);
                let sides = [lhs.narrow(0, row, height)?, rhs.narrow(1, column, width)?];
                let output = output.narrow(0, row, height)?.narrow(1, column, width)?;
                vectors.enable(
                    #[inline(always)]
                    || multiply(vectors, matmul, sides, output),
                )?;
            }
        }
    }
    Some(())
}

/// For an output of at most [`TILES`] tiles by [`LANES`] columns.
#[inline(always)]
fn multiply<V: Vectors>(
    vectors: V,
    matmul: &Matmul,
    [lhs, rhs]: [Grid<'_, i8, 2>; 2],
    output: GridMut<'_, i8, 2>,
) -> Option<()> {
    let ([rows, depth], [lhs_zero, rhs_zero, output_zero]) = (lhs.dims(), matmul.zero_points);
    let mut totals = [[vectors.load(&[0; LANES]); TILE]; TILES];
    let (mut left, mut right) = ([[0; DEPTH]; TILE], [[0; LANES]; DEPTH]);
    for first in (0..depth).step_by(DEPTH) {
        let terms = DEPTH.min(depth - first);
        for (term, staged) in right.get_mut(..terms)?.iter_mut().enumerate() {
            stage(rhs.at(first + term)?, rhs_zero as i16, staged)?;
        }
        if terms % 2 == 1 {
            *right.get_mut(terms)? = [0; LANES];
        }
        let pairs = right.as_chunks::<2>().0.get(..terms.div_ceil(2))?;
        for (totals, top) in totals.iter_mut().zip((0..rows).step_by(TILE)) {
            for (staged, row) in left.iter_mut().zip(top..rows) {
                stage(lhs.at(row)?.narrow(0, first, terms)?, lhs_zero as i16, staged)?;
            }
            let mut sums = *totals;
            for (index, pair) in pairs.iter().enumerate() {
                each!(row < TILE => {
                    let weights = vectors.repeat_weights(*left[row].as_chunks().0.get(index)?);
                    sums[row] = vectors.depthwise(sums[row], *pair, &weights);
                });
            }
            *totals = sums;
        }
    }

    let factors = vectors.factors::<false>(&uniform_table(matmul.multiplier));
    let codes = vectors.codes([output_zero as i8, i8::MIN, i8::MAX]);
    for (row, &sums) in totals.as_flattened().get(..rows)?.iter().enumerate() {
        let (line, codes) = (output.at(row)?, vectors.narrow(vectors.scale::<false>(sums, &factors), codes));
        if write(line, 0, codes).is_none() {
            line.fill_from(codes.into_iter());
        }
    }
    Some(())
}

/// Writes the line's steps to the start of `to`.
#[inline(always)]
fn stage(line: Grid<'_, i8, 1>, zero_point: i16, to: &mut [i16]) -> Option<()> {
    let mut done = 0;
    while let Some(codes) = read::<i8, LANES>(line, done) {
        let chunk = to.get_mut(done..)?.first_chunk_mut::<LANES>()?;
        each!(lane < LANES => { chunk[lane] = i16::from(codes[lane]) - zero_point });
        done += LANES;
    }
    for (to, code) in to.get_mut(done..)?.iter_mut().zip(line.narrow(0, done, line.len() - done)?.values()) {
        *to = i16::from(code) - zero_point;
    }
    Some(())
}
