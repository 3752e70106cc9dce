//! The quantised matrix product. The op has no scratch, so pieces of both sides are copied to the stack,
//! in 16 bits and with their zero points taken off.

use super::LANES;
use super::tiles::TILE;
use super::vectors::{Vectors, read, uniform_table, write};
use crate::call::Operands;
use crate::kernel::nest::opaque::opaque;
use crate::op::{BoundMatmul, Matmul, MatmulCall};
use crate::tensor::{Grid, GridMut};
use crate::{DType, Host, MAX_RANK};

/// The terms that are copied at once.
const DEPTH: usize = 64;
/// The tiles of rows that share a copied piece of the right side.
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
        for (term, widened) in right.get_mut(..terms)?.iter_mut().enumerate() {
            widen_line(rhs.at(first + term)?, rhs_zero as i16, widened)?;
        }
        if terms % 2 == 1 {
            *right.get_mut(terms)? = [0; LANES];
        }
        let pairs = right.as_chunks::<2>().0;
        for (totals, top) in totals.iter_mut().zip((0..rows).step_by(TILE)) {
            for (widened, row) in left.iter_mut().zip(top..rows) {
                widen_line(lhs.at(row)?.narrow(0, first, terms)?, lhs_zero as i16, widened)?;
            }
            let mut accs = *totals;
            // A count that lived through the loops around this one would spill.
            for (index, pair) in pairs.iter().enumerate().take(opaque(terms.div_ceil(2)).min(DEPTH / 2)) {
                each!(row < TILE => {
                    let weights = vectors.repeat_weights(*left[row].as_chunks().0.get(index)?);
                    accs[row] = vectors.depthwise(accs[row], *pair, &weights);
                });
            }
            *totals = accs;
        }
    }

    let factors = vectors.factors::<false>(&uniform_table(matmul.multiplier));
    let range = vectors.range([output_zero as i8, i8::MIN, i8::MAX]);
    for (row, &accs) in totals.as_flattened().get(..rows)?.iter().enumerate() {
        let (line, values) = (output.at(row)?, vectors.narrow(vectors.scale::<false>(accs, &factors), range));
        if write(line, 0, values).is_none() {
            line.fill_from(values.into_iter());
        }
    }
    Some(())
}

/// Writes the line's steps to the start of `to`.
#[inline(always)]
fn widen_line(line: Grid<'_, i8, 1>, zero_point: i16, to: &mut [i16]) -> Option<()> {
    let mut done = 0;
    while let Some(values) = read::<i8, LANES>(line, done) {
        let chunk = to.get_mut(done..)?.first_chunk_mut::<LANES>()?;
        each!(lane < LANES => { chunk[lane] = i16::from(values[lane]) - zero_point });
        done += LANES;
    }
    for (to, value) in to.get_mut(done..)?.iter_mut().zip(line.narrow(0, done, line.len() - done)?.values()) {
        *to = i16::from(value) - zero_point;
    }
    Some(())
}
