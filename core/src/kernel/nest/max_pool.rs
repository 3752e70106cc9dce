//! Max pooling of int8 images whose channels are adjacent, where the core compares several at once.

use super::sweep::sweep;
use crate::call::Operands;
use crate::op::{BoundPool, PoolCall, Reduction};
use crate::{DType, Host};

/// One pixel's window, in the order of the routines' registers. No count is zero, and all that they
/// reach may be read, or written. Steps are in bytes.
#[repr(C)]
pub(crate) struct Window {
    cells: *const i8,
    output: *mut i8,
    channels: usize,
    counts: [usize; 2],
    /// From one cell to the next, and from the end of a row.
    steps: [isize; 2],
    /// The lowest and the highest output, in every byte.
    limits: [u32; 2],
}

/// A set's micro-kernel.
pub(crate) trait Maxima {
    const LEAST_CHANNELS: usize;

    /// Writes each channel's greatest value, within the limits.
    ///
    /// # Safety
    /// The window is as [`Window`] says, with at least [`LEAST_CHANNELS`](Self::LEAST_CHANNELS).
    unsafe fn maxima(window: &Window);
}

#[inline(always)]
pub(crate) fn suits<M: Maxima>(bound: &BoundPool) -> bool {
    let (input, output) = (bound.inputs()[0].layout(), bound.output().layout());
    let is_int8_max = matches!((bound.op().reduction, bound.output().dtype()), (Reduction::Max, DType::I8));
    is_int8_max && input.strides()[3] == 1 && output.strides()[3] == 1 && input.dims()[3] >= M::LEAST_CHANNELS
}

#[inline(never)]
pub(crate) fn run<M: Maxima>(call: PoolCall<'_, Host>) -> Option<()> {
    let Operands { op: pool, inputs: [input], output, .. } = call.open::<i8, i8>()?;
    let limits = pool.limits.map(|limit| bytemuck::must_cast([limit as i8; 4]));
    sweep(&pool.axes, &input, &output, &mut |segment| {
        let ([pixels, rows, columns, channels], [_, row_step, column_step, step]) =
            (segment.cells.dims(), segment.cells.strides());
        let are_adjacent = step == 1 && segment.output.strides()[1] == 1;
        if !are_adjacent || channels < M::LEAST_CHANNELS || segment.output.dims()[1] != channels {
            return None;
        }
        let steps = [column_step, row_step.wrapping_sub(column_step.wrapping_mul(columns as isize))];
        for pixel in 0..pixels {
            keep_rolled!();
            let (cells, output) = (segment.cells.at(pixel)?.as_ptr(), segment.output.at(pixel)?);
            if rows == 0 || columns == 0 {
                output.fill_from(core::iter::repeat(pool.limited(i8::MIN.into())));
                continue;
            }
            let window =
                Window { cells, output: output.as_ptr(), channels, counts: [rows, columns], steps, limits };
            // SAFETY: the counts and steps are the grids' own, and there are channels enough.
            unsafe { M::maxima(&window) };
        }
        Some(())
    })
}
