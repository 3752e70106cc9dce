//! Quantised sums and means.

use bytemuck::{Pod, Zeroable};
use tensorlet::MAX_RANK;
use tensorlet::hook::{Run, SumCall};
use tensorlet::op;

use super::lines::Lines;
use super::walk::{Loop, addresses, kernel_for};
use crate::launch::{Module, Multiplier, OutputRange, module};
use crate::{Cuda, Device, Result};

static QUANTIZED_SUM: Module = module!("quantized_sum");

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Sum {
    start: i64,
    multiplier: Multiplier,
    range: OutputRange,
    unused: u32,
}

impl Run<op::Sum> for Cuda {
    fn run(&mut self, call: SumCall<'_, Device>) -> Result<()> {
        let bound = call.bound();
        let (op, [input], output) = (bound.op(), bound.inputs(), bound.output());
        let kernel = match op.can_overflow {
            true => kernel_for!(only "sum", "quantized_sum_saturating", input.dtype(), I8 "i8", I16 "i16")?,
            false => kernel_for!(only "sum", "quantized_sum", input.dtype(), I8 "i8", I16 "i16")?,
        };
        let size = input.dtype().size();
        let range = OutputRange::all(op.zero_point, input.dtype());
        let sum = Sum { multiplier: op.multiplier.into(), range, start: op.start, unused: 0 };

        let (mut starts, mut along) = (Loop::<2>::over(bound, input), [Loop::ONCE; MAX_RANK]);
        for axis in (0..MAX_RANK).filter(|&axis| output.layout().dims()[axis] == 1) {
            std::mem::swap(&mut starts[axis], &mut along[axis]);
        }
        let lines = Lines { op: "sum", module: &QUANTIZED_SUM, kernel, size, starts, along };
        let spacing = |each: &Loop<2>| each.strides[1].unsigned_abs();
        self.with_pointers(&call, |pointers| {
            // SAFETY: both operands have the kernel's type. The loops are the input's own, and the output
            // stands still in those that it lacks.
            unsafe { self.fold_split_lines(lines, spacing, addresses(&pointers), sum) }
        })
    }
}
