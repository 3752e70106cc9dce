//! Quantised softmax and L2 normalisation, which work on the rows of the last axis.

use bytemuck::{Pod, Zeroable};
use tensorlet::hook::{Call, L2NormalizeCall, Run, SoftmaxCall, SoftmaxKind, SoftmaxTable};
use tensorlet::{DType, MAX_RANK, op};

use super::lines::Lines;
use super::walk::kernel_for;
use crate::launch::{Module, Multiplier, module};
use crate::{Cuda, Device, Result};

static ROWS: Module = module!("rows");

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Softmax {
    to_exponent: Multiplier,
    radius: i32,
    unused: i32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct TabledSoftmax {
    softmax: Softmax,
    tables: [Table; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Table {
    starts: [i16; 512],
    end: i16,
    unused: i16,
}

impl From<&SoftmaxTable> for Table {
    fn from(&SoftmaxTable([starts @ .., end]): &SoftmaxTable) -> Self {
        Self { starts, end, unused: 0 }
    }
}

impl Run<op::Softmax> for Cuda {
    fn run(&mut self, call: SoftmaxCall<'_, Device>) -> Result<()> {
        let op = call.bound().op();
        let softmax = Softmax { to_exponent: op.to_exponent.into(), radius: op.radius.into(), unused: 0 };
        let kernel = match (op.kind, call.bound().output().dtype()) {
            (SoftmaxKind::Int8, DType::I16) => "softmax_i8_to_i16",
            (SoftmaxKind::Int8, _) => "softmax_i8",
            (SoftmaxKind::Logarithm, _) => "log_softmax_i8",
            (SoftmaxKind::Int16, _) => {
                let tabled = TabledSoftmax { softmax, tables: SoftmaxTable::both().map(Table::from) };
                // SAFETY: binding made both operands int16.
                return unsafe { self.on_rows("softmax", "softmax_i16", &call, tabled) };
            }
        };
        // SAFETY: binding gave the operands the types that the kernel is named for.
        unsafe { self.on_rows("softmax", kernel, &call, softmax) }
    }
}

impl Run<op::L2Normalize> for Cuda {
    fn run(&mut self, call: L2NormalizeCall<'_, Device>) -> Result<()> {
        let bound = call.bound();
        let kernel =
            kernel_for!(only "l2_normalize", "l2_normalize", bound.output().dtype(), I8 "i8", U8 "u8")?;
        // SAFETY: binding gave the input the output's type.
        unsafe { self.on_rows("l2_normalize", kernel, &call, [bound.op().input.zero_point(), 0]) }
    }
}

impl Cuda {
    /// # Safety
    /// The operands have one shape, and the kernel takes their types and these `parameters`.
    unsafe fn on_rows<O: Copy>(
        &self,
        op: &'static str,
        kernel: &'static str,
        call: &Call<'_, O, 1, MAX_RANK, Device>,
        parameters: impl Pod,
    ) -> Result<()> {
        let lines = Lines::<2>::along(op, &ROWS, kernel, call.bound(), MAX_RANK - 1);
        // SAFETY: the loops are the operands' own, and the rest is the caller's promise.
        unsafe { self.on_lines(lines, call, parameters) }
    }
}
