//! The product of two matrices of quantised values.

use bytemuck::{Pod, Zeroable};
use tensorlet::MAX_RANK;
use tensorlet::hook::{MatmulCall, Run};
use tensorlet::op;

use super::lines::Lines;
use super::walk::{Loop, addresses, kernel_for};
use crate::launch::{Module, Multiplier, OutputRange, module};
use crate::{Cuda, Device, Result};

static QUANTIZED_MATMUL: Module = module!("quantized_matmul");

const ROWS: usize = MAX_RANK - 2;
const COLUMNS: usize = MAX_RANK - 1;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Matmul {
    multiplier: Multiplier,
    range: OutputRange,
    zero_points: [i32; 2],
    rounds_twice: u32,
}

impl Run<op::Matmul> for Cuda {
    fn run(&mut self, call: MatmulCall<'_, Device>) -> Result<()> {
        let bound = call.bound();
        let (dtype, [zero_points @ .., zero_point]) = (bound.output().dtype(), bound.op().zero_points);
        let kernel = match bound.op().can_overflow {
            true => kernel_for!(only "matmul", "quantized_matmul_saturating", dtype, I8 "i8", I16 "i16")?,
            false => kernel_for!(only "matmul", "quantized_matmul", dtype, I8 "i8", I16 "i16")?,
        };
        let range = OutputRange::all(zero_point, dtype);
        let matmul = Matmul {
            multiplier: bound.op().multiplier.into(),
            range,
            zero_points,
            rounds_twice: bound.op().rounds_twice.into(),
        };

        // The sum runs along the left side's columns and the right side's rows.
        let (mut starts, mut along) = (Loop::<3>::over(bound, bound.output()), [Loop::ONCE; MAX_RANK]);
        along[0].len = bound.inputs()[0].layout().dims()[COLUMNS];
        std::mem::swap(&mut along[0].strides[1], &mut starts[COLUMNS].strides[1]);
        std::mem::swap(&mut along[0].strides[2], &mut starts[ROWS].strides[2]);
        let lines =
            Lines { op: "matmul", module: &QUANTIZED_MATMUL, kernel, size: dtype.size(), starts, along };
        let spacing = |each: &Loop<3>| each.strides[1].unsigned_abs().max(each.strides[2].unsigned_abs());
        self.with_pointers(&call, |pointers| {
            // SAFETY: binding gave all operands one type, and each of their axes has one loop of its length.
            unsafe { self.fold_lines(lines, spacing, addresses(&pointers), matmul) }
        })
    }
}
