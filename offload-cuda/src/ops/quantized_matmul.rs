//! The product of two matrices of quantised values.

use bytemuck::{Pod, Zeroable};
use tensorlet::hook::{BoundMatmul, MatmulCall, Run};
use tensorlet::{DType, MAX_RANK, op};

use super::contraction::Contraction;
use super::lines::Lines;
use super::product;
use super::requantization::Scaling;
use super::walk::{Loop, addresses, kernel_for};
use crate::launch::{Module, Multiplier, OutputRange, Pointers, byte_stride, module};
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
        if let Some((contraction, scaling)) = as_tiled(bound) {
            let [zero_points @ .., _] = bound.op().zero_points;
            return self.with_pointers(&call, |Pointers { inputs, output, .. }| {
                let epilogue = self.epilogue("matmul", output, DType::I8)?.scaling(scaling);
                // SAFETY: the operands are int8, and each of their axes has one loop of its length.
                unsafe { self.launch_product(&contraction.product(inputs, zero_points), &epilogue) }
            });
        }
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

/// The product for the tiled kernels, if they can take it and it is large enough for them.
fn as_tiled(bound: &BoundMatmul) -> Option<(Contraction, Scaling)> {
    let (op, [lhs, rhs], output) = (bound.op(), bound.inputs(), bound.output());
    if output.dtype() != DType::I8 || op.can_overflow || output.layout().is_empty() {
        return None;
    }
    let ([lhs_zero, rhs_zero, zero_point], depth) = (op.zero_points, lhs.layout().dims()[COLUMNS]);
    let bias = (depth as i32).wrapping_mul(lhs_zero * rhs_zero);
    let scaling = Scaling::of_product(op.multiplier, bias, zero_point, depth)?;

    let kept = output.layout().dims().into_iter().enumerate().map(|(axis, len)| {
        let unless_summed = |input, summed| if axis == summed { 0 } else { byte_stride(input, axis) };
        let strides = [unless_summed(lhs, COLUMNS), unless_summed(rhs, ROWS), byte_stride(output, axis), 0];
        product::Loop { len, strides }
    });
    let depth =
        product::Loop { len: depth, strides: [byte_stride(lhs, COLUMNS), byte_stride(rhs, ROWS), 0, 0] };
    Some((Contraction::new("matmul", DType::I8, kept.collect(), vec![depth])?, scaling))
}
