//! Average and max pooling.

use bytemuck::{Pod, Zeroable};
use tensorlet::DType;
use tensorlet::hook::{PoolCall, Reduction, Run};
use tensorlet::op;

use super::walk::kernel_for;
use crate::launch::{Axis, Divisor, Launch, Module, Strided, module, narrow};
use crate::{Cuda, Device, Result};

/// It also holds the quantised sums.
pub(super) static LAYERS: Module = module!("layers");

const NAME: &str = "pool";
const WARP: u32 = 32;
const THREADS: u32 = 128;
/// The channels of one job.
const CHANNELS: u32 = 4;
/// Windows are shared until there are about this many threads.
const BUSY_THREADS: u32 = 1 << 15;
/// With fewer cells each, a larger team would spend more on merging than it saves.
const MIN_CELLS: u32 = 3;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Pool {
    input: Strided<4>,
    output: Strided<4>,
    rows: Axis,
    columns: Axis,
    packets: Divisor,
    window_width: Divisor,
    channels: u32,
    jobs: u32,
    job_bits: u32,
    is_max: u32,
    lowest: i32,
    highest: i32,
}

/// How many lanes of a warp share each window: a power of two.
fn team(jobs: u32, cells: u32) -> u32 {
    1 << (BUSY_THREADS / jobs.max(1)).min(cells / MIN_CELLS).clamp(1, WARP).ilog2()
}

impl Run<op::Pool> for Cuda {
    fn run(&mut self, call: PoolCall<'_, Device>) -> Result<()> {
        let (op, [input], output) = (call.bound().op(), call.bound().inputs(), call.bound().output());
        let kernel = kernel_for!(only NAME, "pool", output.dtype(), I8 "i8", U8 "u8", I16 "i16", F32 "f32")?;
        let elements = narrow(NAME, "the number of elements", output.layout().len())?;
        let channels = narrow(NAME, "the number of channels", output.layout().dims()[3])?;
        let (rows, columns) = (Axis::new(NAME, op.axes[0])?, Axis::new(NAME, op.axes[1])?);
        let packets = channels.div_ceil(CHANNELS);
        let jobs = elements / channels.max(1) * packets;
        // Floats must be added in order, to round as they do on the host.
        let team = if output.dtype() == DType::F32 { 1 } else { team(jobs, rows.size * columns.size) };
        self.with_pointers(&call, |pointers| {
            let pool = Pool {
                input: Strided::new(pointers.inputs[0], input),
                output: Strided::new(pointers.output, output),
                rows,
                columns,
                packets: Divisor::new(packets),
                window_width: Divisor::new(columns.size),
                channels,
                jobs,
                job_bits: (WARP / team).ilog2(),
                is_max: (op.reduction == Reduction::Max).into(),
                lowest: op.limits[0].into(),
                highest: op.limits[1].into(),
            };
            // SAFETY: both operands have the kernel's type, the jobs are the output's elements, and the
            // kernel skips cells outside the input.
            unsafe { self.launch(Launch::covering(&LAYERS, kernel, jobs * team, THREADS), &pool) }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::team;

    #[test]
    fn only_few_and_large_windows_are_shared() {
        assert_eq!([team(16, 125), team(320, 49), team(16, 4), team(1 << 20, 125)], [32, 16, 1, 1]);
    }
}
