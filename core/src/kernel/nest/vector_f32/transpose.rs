//! Copies a matrix whose rows are adjacent into one whose columns are.
//!
//! A tile is a cache line of each of four output rows. More rows would evict each other where they are a
//! multiple of 4 KiB apart.

use super::tile::{advance, offsets};
use super::{COLUMNS, LINE, Transposing};
use crate::tensor::{Grid, GridMut, step};

const ROWS: usize = 4;
/// The fewest rows and columns.
pub(super) const LEAST_DIMS: [usize; 2] = [ROWS, COLUMNS];
/// The columns of a strip. A cache line of each stays in the nearest cache until all its rows are done.
const STRIP: usize = 128;
/// The rows of a band. Cache lines of the output that two strips share are still there for the second.
const BAND: usize = 256;

/// `None` unless the matrices are like that, and large enough. They must not overlap, since tiles may.
pub(super) fn transpose(
    isa: impl Transposing,
    from: Grid<'_, f32, 2>,
    to: GridMut<'_, f32, 2>,
) -> Option<()> {
    let dims @ [rows, columns] = to.dims();
    let suits = from.dims() == dims && (from.strides()[0], to.strides()[1]) == (1, 1);
    (suits && rows >= ROWS && columns >= COLUMNS).then_some(())?;
    let mut top = 0;
    while top < rows {
        let len = if rows - top < BAND + ROWS { rows - top } else { BAND };
        let (from, to) = (from.narrow(0, top, len)?, to.narrow(0, top, len)?);
        // SAFETY: those are the conditions, and no band is lower than a tile.
        isa.enable(
            #[inline(always)]
            move || unsafe { strips(isa, from, to) },
        );
        top += len;
    }
    Some(())
}

/// # Safety
/// The matrices are as [`transpose`] wants them.
#[inline(always)]
unsafe fn strips(isa: impl Transposing, from: Grid<'_, f32, 2>, to: GridMut<'_, f32, 2>) {
    let ([rows, columns], from_pitch, to_pitch) = (to.dims(), from.strides()[1], to.strides()[0]);
    let (from_offsets, to_offsets) = (offsets(from_pitch), offsets(to_pitch));
    // A narrow first strip keeps the tiles of the others from straddling cache lines of the output.
    let skew = if columns > STRIP && to_pitch % LINE as isize == 0 {
        to.as_ptr().addr() / size_of::<f32>() % LINE
    } else {
        0
    };
    let mut left = 0;
    while left < columns {
        let end = columns.min(if left == 0 && skew > 0 { LINE - skew } else { left + STRIP });
        for row in (0..rows).step_by(ROWS) {
            let row = row.min(rows - ROWS);
            let (from, to) = (from.as_ptr().wrapping_add(row), step(to.as_ptr(), row, to_pitch));
            let (mut source, mut target) = (step(from, left, from_pitch), to.wrapping_add(left));
            // SAFETY: the rows end with the matrix at the latest, and so do the columns of each tile.
            unsafe {
                for _ in 0..(end - left) / LINE {
                    let mut second = source;
                    advance(&mut second, from_pitch.wrapping_mul(COLUMNS as isize));
                    let halves = [
                        load(isa, source, from_pitch, &from_offsets),
                        load(isa, second, from_pitch, &from_offsets),
                    ];
                    // Each of the four tiles that share these lines of the input asks for a quarter of the
                    // next.
                    let next = step(source, row % LINE, from_pitch).wrapping_add(LINE);
                    from_offsets.iter().for_each(|&offset| isa.prefetch(next.wrapping_byte_offset(offset)));
                    store(isa, target, &to_offsets, halves);
                    advance(&mut source, from_pitch.wrapping_mul(LINE as isize));
                    advance(&mut target, LINE as isize);
                }
                for column in (end - (end - left) % LINE..end).step_by(COLUMNS) {
                    let column = column.min(columns - COLUMNS);
                    store(
                        isa,
                        to.add(column),
                        &to_offsets,
                        [load(isa, step(from, column, from_pitch), from_pitch, &from_offsets)],
                    );
                }
            }
        }
        left = end;
    }
}

/// Loads [`ROWS`] rows of a vector's columns, which are `pitch` apart. The first four have these `offsets`.
///
/// # Safety
/// They may be read.
#[inline(always)]
unsafe fn load<I: Transposing>(
    isa: I,
    from: *mut f32,
    pitch: isize,
    offsets: &[isize; 4],
) -> [I::Vector; ROWS] {
    let mut upper = from;
    advance(&mut upper, pitch.wrapping_mul(4));
    let mut columns = [from.cast_const(); COLUMNS];
    for (index, &offset) in offsets.iter().enumerate() {
        (columns[index], columns[4 + index]) =
            (from.wrapping_byte_offset(offset), upper.wrapping_byte_offset(offset));
    }
    // SAFETY: the caller's promise.
    unsafe { isa.load_columns(columns) }
}

/// Stores `V` vectors in each of the rows at these `offsets`.
///
/// # Safety
/// They may be written.
#[inline(always)]
unsafe fn store<I: Transposing, const V: usize>(
    isa: I,
    to: *mut f32,
    offsets: &[isize; ROWS],
    vectors: [[I::Vector; ROWS]; V],
) {
    for (row, &offset) in offsets.iter().enumerate() {
        for (index, vector) in vectors.iter().enumerate() {
            // SAFETY: the caller's promise.
            unsafe { isa.store(to.byte_offset(offset).add(index * COLUMNS), None, vector[row]) };
        }
    }
}
