//! The product of int8 matrices, on the kernel for floats. It is exact: each block is so shallow that its
//! sums are integers of at most 2^21, and blocks are added as integers.

use super::Vectors;
use super::general::Wider;
use super::matmul::{Aligned, Matmul};
use crate::ViewMut;
use crate::op::loops::Loops;
use crate::tensor::{Grid, GridMut, Plane};

const ROWS: usize = 36;
const DEPTH: usize = 128;
const COLUMNS: usize = 64;

/// A product with fewer multiply-adds is not worth converting.
pub(super) const LEAST_WORK: usize = 1 << 13;

/// Adds the product to the output, or replaces that.
#[inline(never)]
pub(super) fn multiply(
    isa: impl Vectors,
    [lhs, rhs]: [Grid<'_, i8, 2>; 2],
    output: GridMut<'_, i32, 2>,
    adds: bool,
) -> Option<()> {
    let mut buffers =
        (Aligned([0.0; ROWS * DEPTH]), Aligned([0.0; DEPTH * COLUMNS]), Aligned([0.0; ROWS * COLUMNS]));
    let [left, right, sums] =
        [&mut buffers.0.0[..], &mut buffers.1.0, &mut buffers.2.0].map(|it| ViewMut::from(it).grid_mut());
    let ([rows, depth], columns) = (lhs.dims(), rhs.dims()[1]);
    for (first, len) in blocks(depth, DEPTH) {
        // Masking saves a second loop for the first block, which ignores what the output holds.
        let kept = -i32::from(adds || first > 0);
        for (column, width) in blocks(columns, COLUMNS) {
            let rhs = widened(isa, rhs.narrow(0, first, len)?.narrow(1, column, width)?, right)?;
            for (row, height) in blocks(rows, ROWS) {
                let lhs = widened(isa, lhs.narrow(0, row, height)?.narrow(1, first, len)?, left)?;
                let sums = sums.shaped([height, width])?;
                Matmul { isa, lhs, rhs, output: sums, adds: false }.run(&mut [])?;
                let output = output.narrow(0, row, height)?.narrow(1, column, width)?;
                let old = output.read_only();
                let add = move |old: i32, sum, _| (old & kept).wrapping_add(whole(sum));
                Wider(isa).map_plane(&Plane::new((old, sums.read_only(), old), output)?, add);
            }
        }
    }
    Some(())
}

/// The start and the length of each.
fn blocks(len: usize, most: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..len).step_by(most).map(move |first| (first, most.min(len - first)))
}

fn widened<'a>(
    isa: impl Vectors,
    block: Grid<'_, i8, 2>,
    buffer: GridMut<'a, f32, 1>,
) -> Option<Grid<'a, f32, 2>> {
    let floats = buffer.shaped(block.dims())?;
    Wider(isa).map_plane(&Plane::new((block, block, block), floats)?, |value, _, _| f32::from(value));
    Some(floats.read_only())
}

/// An integer below 2^22 in size, without the saturating cast that x86 has no vector form of.
#[inline(always)]
fn whole(sum: f32) -> i32 {
    /// Adding this leaves the integer in the lowest bits.
    const SHIFTER: f32 = (3 << 22) as f32;
    (sum + SHIFTER).to_bits().wrapping_sub(SHIFTER.to_bits()).cast_signed()
}
