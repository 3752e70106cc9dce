//! Copies that repeat each element of four bytes, as nearest-neighbour resizing does where the channels come first.

use crate::MAX_RANK;
use crate::op::loops::{Input, Output};
use crate::tensor::{Grid, GridMut, for_each_matrix};

/// A quick test for a copy that writes each element two to four times in a row.
#[inline(always)]
pub(crate) fn repeats_elements(input: &Input<'_, f32>, output: &Output<'_, f32>) -> bool {
    let (dims, from, to) = (output.dims(), input.strides(), output.strides());
    (0..MAX_RANK).any(|axis| from[axis] == 0 && to[axis] == 1 && matches!(dims[axis], 2..=4))
}

/// `None` unless the copy is such, and otherwise of adjacent elements.
#[inline(never)]
pub(crate) fn repeat(input: &Input<'_, f32>, output: &Output<'_, f32>) -> Option<()> {
    for_each_matrix([*input; 4], *output, &mut |[from, ..], to| {
        (from.strides() == [1, 0]).then_some(())?;
        let (from, times, to) = (from.swapped(0, 1).at(0)?, to.dims()[1], to.as_one_line()?);
        match times {
            2 => repeat_line::<2>(from, to),
            3 => repeat_line::<3>(from, to),
            4 => repeat_line::<4>(from, to),
            _ => None,
        }
    })
}

/// Reading a few elements before writing any lets the compiler use shuffles.
#[inline(always)]
fn repeat_line<const TIMES: usize>(from: Grid<'_, f32, 1>, to: GridMut<'_, f32, 1>) -> Option<()> {
    const CHUNK: usize = 4;
    let len = from.contiguous()?.len();
    (to.contiguous()?.len() == len * TIMES).then_some(())?;
    let (from, to) = (from.as_ptr(), to.as_ptr().cast::<[f32; TIMES]>());
    // SAFETY: both lines are contiguous, with `len` elements and `len` runs of them.
    unsafe {
        each!(chunk < len / CHUNK => {
            let values = from.cast::<[f32; CHUNK]>().add(chunk).read();
            to.cast::<[[f32; TIMES]; CHUNK]>().add(chunk).write(values.map(|value| [value; TIMES]));
        });
        (len / CHUNK * CHUNK..len).for_each(|index| to.add(index).write([from.add(index).read(); TIMES]));
    }
    Some(())
}
