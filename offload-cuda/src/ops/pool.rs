//! Average and max pooling.

use bytemuck::{Pod, Zeroable};
use tensorlet::DType;
use tensorlet::hook::{PoolCall, Reduction, Run};
use tensorlet::op;

use super::pixels::{channels_of_piece, pixel_kernel};
use super::teams::{Teams, WARP};
use crate::launch::{Axis, Divisor, Module, Strided, module, narrow};
use crate::{Cuda, Device, Result};

static POOL: Module = module!("pool");

const NAME: &str = "pool";
const THREADS: u32 = 128;
/// Windows are shared until there are about this many threads.
const BUSY_THREADS: u32 = 1 << 13;
/// With fewer cells each, a larger team would spend more on merging than it saves.
const MIN_CELLS: u32 = 3;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Pool {
    input: Strided<4>,
    output: Strided<4>,
    rows: Axis,
    columns: Axis,
    pieces_of_pixel: Divisor,
    teams: Teams,
    column_bits: u32,
    pieces: u32,
    lowest: i32,
    highest: i32,
    unused: u32,
}

/// How many threads share each window: a power of two.
fn members(pieces: u32, cells: u32) -> u32 {
    1 << (BUSY_THREADS / pieces.max(1)).min(cells / MIN_CELLS).clamp(1, THREADS).ilog2()
}

impl Run<op::Pool> for Cuda {
    fn run(&mut self, call: PoolCall<'_, Device>) -> Result<()> {
        let (op, [input], output) = (call.bound().op(), call.bound().inputs(), call.bound().output());
        let elements = narrow(NAME, "the number of elements", output.layout().len())?;
        let channels = narrow(NAME, "the number of channels", output.layout().dims()[3])?;
        let (rows, columns) = (Axis::new(NAME, op.axes[0])?, Axis::new(NAME, op.axes[1])?);
        // One thread adds a window of `f32` in order, so that it rounds as on the host.
        let is_in_order = output.dtype() == DType::F32 && op.reduction == Reduction::Average;
        self.with_pointers(&call, |pointers| {
            let (mut piece, dtype) = (channels_of_piece(call.bound(), &pointers), output.dtype());
            if is_in_order && elements / piece < BUSY_THREADS {
                piece = 1;
            }
            let kernel = match op.reduction {
                Reduction::Average => {
                    pixel_kernel!(NAME, "pool_average", "pool_average_packed", dtype, piece)?
                }
                Reduction::Max => pixel_kernel!(NAME, "pool_max", "pool_max_packed", dtype, piece)?,
            };
            let pieces = elements / piece;
            let members = if is_in_order { 1 } else { members(pieces, rows.size * columns.size) };
            let teams = Teams::new((THREADS / members).min(WARP), members);
            let pool = Pool {
                input: Strided::new(pointers.inputs[0], input),
                output: Strided::new(pointers.output, output),
                rows,
                columns,
                pieces_of_pixel: Divisor::new(channels / piece),
                teams,
                column_bits: members.min(columns.size.next_power_of_two()).ilog2(),
                pieces,
                lowest: op.limits[0].into(),
                highest: op.limits[1].into(),
                unused: 0,
            };
            // SAFETY: both operands have the kernel's type, the teams are the output's pieces, and the
            // kernel skips cells outside the input.
            unsafe { self.launch(teams.covering(&POOL, kernel, pieces), &pool) }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::members;

    #[test]
    fn only_few_and_large_windows_are_shared() {
        assert_eq!(
            [members(16, 125), members(256, 49), members(16, 4), members(1 << 20, 125)],
            [32, 16, 1, 1]
        );
    }
}
