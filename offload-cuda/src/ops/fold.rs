//! Reductions, searches, and contractions of any shape.

use bytemuck::{Pod, Zeroable};
use tensorlet::MAX_RANK;
use tensorlet::hook::FoldCall;
use tensorlet::op::{Extreme, Reduce};

use super::lines::Lines;
use super::walk::{Loop, PACKET_BYTES, addresses, are_aligned, kernel_for};
use crate::launch::{Module, byte_stride, code_of, module, narrow, type_code};
use crate::overflow::OverflowWatch;
use crate::{Cuda, Device, Result};

static FOLD: Module = module!("fold");

const REDUCTIONS: [Reduce; 4] = [Reduce::Sum, Reduce::Mean, Reduce::Min, Reduce::Max];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Fold {
    watch: OverflowWatch,
    column_step: i64,
    reduce: u32,
    output: u32,
    count: u32,
    unused: u32,
}

/// A line for each output. A second input that the op lacks stands still.
fn lines<const N: usize>(op: &'static str, kernel: &'static str, call: &FoldCall<'_, N, Device>) -> Lines<3> {
    let (labels, inputs, output) = (call.bound().op(), call.bound().inputs(), call.bound().output());
    let labelled = |label: usize, len: usize| {
        let mut strides = [if label < MAX_RANK { byte_stride(output, label) } else { 0 }, 0, 0];
        for (stride, (input, labels)) in strides[1..].iter_mut().zip(inputs.iter().zip(labels.inputs)) {
            let axes = (0..MAX_RANK).filter(|&axis| usize::from(labels[axis]) == label);
            *stride = axes.map(|axis| byte_stride(input, axis)).sum();
        }
        Loop { len, strides }
    };
    Lines {
        op,
        module: &FOLD,
        kernel,
        size: inputs[0].dtype().size(),
        starts: std::array::from_fn(|axis| labelled(axis, output.layout().dims()[axis])),
        along: std::array::from_fn(|axis| labelled(MAX_RANK + axis, labels.folded[axis])),
    }
}

/// Makes one line of each packet of neighbouring sums of floats, if they are whole and aligned. Gives the bytes between
/// the results of such a line.
fn join_columns(lines: &mut Lines<3>, input: u64) -> Option<i64> {
    let kernel = match lines.kernel {
        "sum_f16" => "sum_columns_f16",
        "sum_f32" => "sum_columns_f32",
        _ => return None,
    };
    let (size, width, mut starts) = (lines.size as i64, PACKET_BYTES / lines.size, lines.starts);
    let columns = starts.iter_mut().find(|each| each.strides[1] == size && each.len.is_multiple_of(width))?;
    let step = columns.strides[0];
    *columns =
        Loop { len: columns.len / width, strides: columns.strides.map(|stride| stride * width as i64) };
    are_aligned(input, starts.iter().chain(&lines.along).map(|each| each.strides[1]), PACKET_BYTES).then(
        || {
            (lines.kernel, lines.size, lines.starts) = (kernel, PACKET_BYTES, starts);
            step
        },
    )
}

impl Cuda {
    pub(crate) fn launch_reduce(&self, op: Reduce, call: &FoldCall<'_, 1, Device>) -> Result<()> {
        let dtype = call.bound().inputs()[0].dtype();
        let kernel = match op {
            Reduce::Min | Reduce::Max => kernel_for!("reduce", "extreme", dtype, I64 "i64")?,
            _ => kernel_for!("reduce", "sum", dtype, I64 "i64")?,
        };
        // SAFETY: the input has the kernel's type.
        unsafe { self.fold(lines("reduce", kernel, call), op, call) }
    }

    pub(crate) fn launch_find(&self, op: Extreme, call: &FoldCall<'_, 1, Device>) -> Result<()> {
        let dtype = call.bound().inputs()[0].dtype();
        let mut lines = lines("find", kernel_for!("find", "find", dtype, I64 "i64", Bool "boolean")?, call);
        // The second input's addresses count the elements in row-major order.
        let mut count = 1_i64;
        for each in lines.along.iter_mut().rev() {
            (each.strides[2], count) = (count, count.wrapping_mul(each.len as i64));
        }
        let wanted = if op == Extreme::Max { Reduce::Max } else { Reduce::Min };
        // SAFETY: the input has the kernel's type, and the kernel reads no second one.
        unsafe { self.fold(lines, wanted, call) }
    }

    pub(crate) fn launch_fold_products(&self, call: &FoldCall<'_, 2, Device>) -> Result<()> {
        let kernel = kernel_for!("contract", "products", call.bound().inputs()[0].dtype())?;
        // SAFETY: both inputs have the kernel's type.
        unsafe { self.fold(lines("contract", kernel, call), Reduce::Sum, call) }
    }

    /// # Safety
    /// `lines` are those of `call`, and their kernel reads only its inputs, as their own type.
    unsafe fn fold<const N: usize>(
        &self,
        mut lines: Lines<3>,
        op: Reduce,
        call: &FoldCall<'_, N, Device>,
    ) -> Result<()> {
        let reduce = code_of(lines.op, call.bound().inputs()[0].dtype(), &REDUCTIONS, op)?;
        let output = type_code(lines.op, call.bound().output().dtype())?;
        let count = narrow(lines.op, "the number of elements", call.bound().op().count())?;
        let watch = self.overflow_watch_for(call.bound().output().dtype())?;
        let spacing =
            |each: &Loop<3>| each.strides[1..=N].iter().fold(0, |most, it| it.unsigned_abs().max(most));
        self.with_pointers(call, |pointers| {
            let addresses: [u64; 3] = addresses(&pointers);
            let column_step = join_columns(&mut lines, addresses[1]).unwrap_or(0);
            let fold = Fold { watch, column_step, reduce, output, count, unused: 0 };
            // SAFETY: binding gave each axis a loop of its length, and the kernel is told the output's type.
            unsafe { self.fold_split_lines(lines, spacing, addresses, fold) }
        })
    }
}
