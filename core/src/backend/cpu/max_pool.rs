//! Max pooling of int8 images whose channels are adjacent, where the core compares several at once.

#[cfg(kernels = "dsp")]
use super::dsp::max::{LEAST_CHANNELS, maxima};
#[cfg(kernels = "helium")]
use super::helium::max::{LEAST_CHANNELS, maxima};
use super::sweep::sweep;
use crate::Host;
use crate::call::Operands;
use crate::op::{BoundPool, PoolCall};

/// One pixel's window, in the order of the routines' registers. No count is zero, and all that they
/// reach may be read, or written. Steps are in bytes.
#[repr(C)]
pub(super) struct Window {
    cells: *const i8,
    output: *mut i8,
    channels: usize,
    counts: [usize; 2],
    /// From one cell to the next, and from the end of a row.
    steps: [isize; 2],
    /// The lowest and the highest code, in every byte.
    limits: [u32; 2],
}

#[inline(always)]
pub(super) fn suits(bound: &BoundPool) -> bool {
    let (input, output) = (bound.inputs()[0].layout(), bound.output().layout());
    input.strides()[3] == 1 && output.strides()[3] == 1 && input.dims()[3] >= LEAST_CHANNELS
}

#[inline(never)]
pub(super) fn run(call: PoolCall<'_, Host>) -> Option<()> {
    let Operands { op: pool, inputs: [input], output, .. } = call.open::<i8, i8>()?;
    let limits = pool.limits.map(|limit| bytemuck::must_cast([limit as i8; 4]));
    sweep(&pool.axes, &input, &output, &mut |stretch| {
        let ([pixels, rows, columns, channels], [_, row_step, column_step, step]) =
            (stretch.cells.dims(), stretch.cells.strides());
        let are_adjacent = step == 1 && stretch.output.strides()[1] == 1;
        if !are_adjacent || channels < LEAST_CHANNELS || stretch.output.dims()[1] != channels {
            return None;
        }
        let steps = [column_step, row_step.wrapping_sub(column_step.wrapping_mul(columns as isize))];
        for pixel in 0..pixels {
            keep_rolled!();
            let (cells, output) = (stretch.cells.at(pixel)?.as_ptr(), stretch.output.at(pixel)?);
            if rows == 0 || columns == 0 {
                output.fill_from(core::iter::repeat(pool.code(i8::MIN.into())));
                continue;
            }
            let window =
                Window { cells, output: output.as_ptr(), channels, counts: [rows, columns], steps, limits };
            // SAFETY: the counts and steps are the grids' own, and there are channels enough.
            unsafe { maxima(&window) };
        }
        Some(())
    })
}
