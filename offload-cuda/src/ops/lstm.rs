//! The recurrence of an LSTM, with a block for each row of the batch.

use bytemuck::{Pod, Zeroable};
use tensorlet::DType;
use tensorlet::hook::{LstmCall, Run};
use tensorlet::op;
use tensorlet::op::Lookup;

use crate::launch::{Launch, Module, Multiplier, OutputRange, Strided, module, narrow};
use crate::{Cuda, Device, Result};

static LSTM: Module = module!("lstm");

const NAME: &str = "lstm";
/// The lanes that share a unit.
const TEAM: u32 = 8;
const WARP: u32 = 32;
const MAX_THREADS: u32 = 512;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Lstm<Unit> {
    inputs: [Strided<3>; 4],
    output: Strided<3>,
    steps: u32,
    units: u32,
    unit: Unit,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct FloatUnit {
    cell_clip: f32,
    limits: [f32; 2],
    has_tanh: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct CodeUnit {
    recurrent: [Multiplier; 4],
    to_cell: Multiplier,
    to_hidden: Multiplier,
    hidden: OutputRange,
    cell_shift: i32,
    cell_limits: [i32; 2],
    table: [i16; 256],
}

impl Run<op::Lstm> for Cuda {
    fn run(&mut self, call: LstmCall<'_, Device>) -> Result<()> {
        let lstm = call.bound().op();
        let Some(scaling) = lstm.scaling else {
            let unit = FloatUnit {
                cell_clip: lstm.cell_clip,
                limits: lstm.activation.unwrap_or_default().limits().into(),
                has_tanh: lstm.activation.is_none().into(),
            };
            // SAFETY: with no scaling, binding made every operand `f32`.
            return unsafe { self.recur("lstm_f32", &call, unit) };
        };
        let dtype = call.bound().output().dtype();
        let kernel = if dtype == DType::I16 { "lstm_i16" } else { "lstm_i8" };
        let unit = CodeUnit {
            recurrent: scaling.recurrent.map(Multiplier::from),
            to_cell: scaling.to_cell.into(),
            to_hidden: scaling.to_hidden.into(),
            hidden: OutputRange::all(scaling.zero_point, dtype),
            cell_shift: scaling.cell_shift,
            cell_limits: scaling.cell_limits.map(i32::from),
            table: *Lookup::SIGMOID_TABLE,
        };
        // SAFETY: binding derived the other operands' types from the output's.
        unsafe { self.recur(kernel, &call, unit) }
    }
}

impl Cuda {
    /// # Safety
    /// The kernel takes the operands' types and this `unit`.
    unsafe fn recur(&self, kernel: &'static str, call: &LstmCall<'_, Device>, unit: impl Pod) -> Result<()> {
        let bound = call.bound();
        if bound.output().layout().is_empty() {
            return Ok(());
        }
        let [steps, batch, gates] = bound.inputs()[0].layout().dims();
        let (steps, units) = (narrow(NAME, "the sequence", steps)?, narrow(NAME, "the gates", gates)? / 4);
        let threads = units.saturating_mul(TEAM).min(MAX_THREADS).next_multiple_of(WARP);
        let blocks = narrow(NAME, "the batch", batch)?;
        self.with_pointers(call, |pointers| {
            let inputs = std::array::from_fn(|i| Strided::new(pointers.inputs[i], &bound.inputs()[i]));
            let lstm =
                Lstm { inputs, output: Strided::new(pointers.output, bound.output()), steps, units, unit };
            // SAFETY: the kernel keeps to the dims that binding checked, and writes only the output and
            // the state. The rest is the caller's promise.
            unsafe { self.launch(Launch { module: &LSTM, kernel, blocks, threads, shared_bytes: 0 }, &lstm) }
        })
    }
}
