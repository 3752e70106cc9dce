//! The loops of elementwise ops on two int8 tensors. Their arithmetic meets only long lines of adjacent values: an
//! operand that is broadcast, strided or has short rows is first copied, a block at a time.

use super::LANES;
use super::vectors::{Vectors, read, write};
use crate::call::Bound;
use crate::layout::indices;
use crate::tensor::{Grid, GridMut};
use crate::{DType, MAX_RANK, ViewMut};

/// The values that are computed at once.
const CHUNK: usize = 4 * LANES;
/// The values that are copied at once.
const BLOCK: usize = 1024;
/// Rows of this many values pay for a call each.
const LONG_ROW: usize = 256;

pub(super) type Line<'a> = Grid<'a, i8, 1>;

/// Computes an output of whole chunks, from lines of its length.
type Chunks<'a> = &'a dyn Fn([Line<'_>; 2], GridMut<'_, i8, 1>) -> Option<()>;

pub(super) fn suits<O: Copy>(bound: &Bound<O, 2, MAX_RANK>) -> bool {
    bound.output().dtype() == DType::I8 && bound.output().layout().len() >= LANES
}

/// The body of a [`Chunks`]. `steps` takes the inputs' values to the output's steps.
#[inline(always)]
pub(super) fn each_chunk<V: Vectors>(
    vectors: V,
    ([a, b], output): ([Line<'_>; 2], GridMut<'_, i8, 1>),
    range: [i16; 3],
    steps: impl Fn([[i8; LANES]; 2]) -> V::Accumulators,
) -> Option<()> {
    let (len, range) = (output.len(), vectors.range([range[0] as i8, range[1] as i8, range[2] as i8]));
    let (a, b, output) =
        (a.contiguous()?.narrow(0, 0, len)?, b.contiguous()?.narrow(0, 0, len)?, output.contiguous()?);
    each!(chunk < len / CHUNK => {
        let (a, b) = (a.narrow(0, chunk * CHUNK, CHUNK)?, b.narrow(0, chunk * CHUNK, CHUNK)?);
        let four = [
            steps([read(a, 0)?, read(b, 0)?]),
            steps([read(a, LANES)?, read(b, LANES)?]),
            steps([read(a, 2 * LANES)?, read(b, 2 * LANES)?]),
            steps([read(a, 3 * LANES)?, read(b, 3 * LANES)?]),
        ];
        write::<i8, CHUNK>(output, chunk * CHUNK, bytemuck::must_cast(vectors.narrow_four(four, range)))?;
    });
    Some(())
}

/// The inputs have the output's dims. Each is the output itself, or apart from it.
#[inline(never)]
pub(super) fn run(
    inputs: &[Grid<'_, i8, MAX_RANK>; 2],
    output: &GridMut<'_, i8, MAX_RANK>,
    chunks: Chunks<'_>,
) -> Option<()> {
    let [a, b, c, d, rows, len] = output.dims();
    let are_adjacent = output.has_adjacent_lines() && inputs.iter().all(|input| input.has_adjacent_lines());
    if are_adjacent && (len >= LONG_ROW || len >= CHUNK && rows == 1) {
        return output.line_starts().try_for_each(|start| {
            long_line([inputs[0].line(start)?, inputs[1].line(start)?], output.line(start)?, chunks)
        });
    }
    let width = len.clamp(1, BLOCK);
    let (height, mut copies, mut results) = (BLOCK / width, [Copied::NONE; 2], [0; BLOCK]);
    for start in indices([a, b, c, d, rows.div_ceil(height), len.div_ceil(width)]) {
        let (top, left) = (start[MAX_RANK - 2] * height, start[MAX_RANK - 1] * width);
        let block = [(top, height.min(rows - top)), (left, width.min(len - left))];
        let [first, second] = &mut copies;
        let lines = [
            first.line(block_of(&inputs[0], start, block)?)?,
            second.line(block_of(&inputs[1], start, block)?)?,
        ];
        let output = block_of(output, start, block)?;
        if let Some(output) = output.as_one_line().filter(|line| line.len() >= CHUNK) {
            long_line(lines, output, chunks)?;
            continue;
        }
        let results = ViewMut::from(results.get_mut(..lines[0].len())?).grid_mut();
        long_line(lines, results, chunks)?;
        copy(results.read_only().shaped(output.dims())?, output)?;
    }
    Some(())
}

/// Some rows and columns, each as their first and their number, of the matrix at `start`.
#[inline(always)]
fn block_of<'a, const WRITE: bool>(
    grid: &Grid<'a, i8, MAX_RANK, WRITE>,
    start: [usize; MAX_RANK],
    [(top, height), (left, width)]: [(usize, usize); 2],
) -> Option<Grid<'a, i8, 2, WRITE>> {
    grid.matrix(start)?.narrow(0, top, height)?.narrow(1, left, width)
}

/// For lines of a chunk or more. The last chunk moves back to end with the line, so it goes first: the output may be
/// an input.
#[inline(always)]
fn long_line(lines @ [a, b]: [Line<'_>; 2], output: GridMut<'_, i8, 1>, chunks: Chunks<'_>) -> Option<()> {
    if output.len().is_multiple_of(CHUNK) {
        return chunks(lines, output);
    }
    let (last, mut results) = (output.len().checked_sub(CHUNK)?, [0; CHUNK]);
    chunks(
        [a.narrow(0, last, CHUNK)?, b.narrow(0, last, CHUNK)?],
        ViewMut::from(&mut results[..]).grid_mut(),
    )?;
    chunks(lines, output)?;
    write(output, last, results)
}

/// The last block of an input that had to be copied.
#[derive(Clone, Copy)]
struct Copied {
    values: [i8; BLOCK],
    /// Its first value and its dims. Only a broadcast input has one block twice, and the op does not write that.
    of: Option<(*mut i8, [usize; 2])>,
}

impl Copied {
    const NONE: Self = Self { values: [0; BLOCK], of: None };

    /// The block's rows end to end, and after them whatever fills a chunk.
    #[inline(always)]
    fn line<'a>(&'a mut self, block: Grid<'a, i8, 2>) -> Option<Line<'a>> {
        if let Some(line) = block.as_one_line().filter(|line| line.len() >= CHUNK) {
            return Some(line);
        }
        let dims @ [height, width] = block.dims();
        if self.of.replace((block.as_ptr(), dims)) != Some((block.as_ptr(), dims)) {
            copy(block, ViewMut::from(&mut self.values[..]).grid_mut().shaped(dims)?)?;
        }
        Some(self.values.get(..(height * width).max(CHUNK))?.into())
    }
}

/// They have the same dims, and are apart.
#[inline(never)]
fn copy(from: Grid<'_, i8, 2>, to: GridMut<'_, i8, 2>) -> Option<()> {
    let [rows, len] = to.dims();
    for row in 0..rows {
        let (from, to) = (from.at(row)?, to.at(row)?);
        match (from.strides(), to.contiguous()) {
            ([0], Some(to)) => to.fill_from(core::iter::repeat(from.get([0])?)),
            ([1], Some(to)) if len >= LANES / 2 => each!(piece < len.div_ceil(LANES / 2) => {
                let first = (piece * LANES / 2).min(len - LANES / 2);
                write::<i8, { LANES / 2 }>(to, first, read(from, first)?)?;
            }),
            _ => to.fill_from(from.values()),
        }
    }
    Some(())
}
