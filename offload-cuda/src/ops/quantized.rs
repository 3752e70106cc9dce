//! Elementwise ops on quantised values.

use bytemuck::{Pod, Zeroable};
use tensorlet::hook::{
    AddCall, ArithmeticCall, Conversion, ConvertCall, Formula, InverseRoot, Limits, Rectify, Requantize, Run,
};
use tensorlet::op::{self, Binary};
use tensorlet::{DType, Quantization};

use super::map::{MapKernel, outcomes};
use super::walk::kernel_for;
use crate::launch::{Module, Multiplier, OutputRange, code_of, module, type_code};
use crate::{Cuda, Device, Result};

static QUANTIZED: Module = module!("map_quantized");
static ARITHMETIC: Module = module!("map_arithmetic");

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Add {
    zero_points: [i32; 2],
    to_common: [Multiplier; 2],
    to_output: Multiplier,
    range: OutputRange,
    sign: i32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Convert {
    types: [u32; 2],
    zero_point: i32,
    scale: f32,
    multiplier: Multiplier,
    range: OutputRange,
    negative: Multiplier,
    signs: [i32; 2],
    unused: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arithmetic {
    fault: u64,
    zero_points: [i32; 2],
    to_common: [Multiplier; 2],
    to_output: Multiplier,
    range: OutputRange,
    gain: i32,
    outcomes: u32,
    division: u32,
}

fn within(zero_point: i16, limits: Limits) -> OutputRange {
    OutputRange { zero_point: zero_point.into(), lowest: limits.min.into(), highest: limits.max.into() }
}

impl Run<op::Add> for Cuda {
    fn run(&mut self, call: AddCall<'_, Device>) -> Result<()> {
        let (op, dtype) = (call.bound().op().op, call.bound().output().dtype());
        let add = Add {
            zero_points: op.terms.map(|term| term.0),
            to_common: op.terms.map(|term| term.1.into()),
            to_output: op.to_output.into(),
            range: within(op.output_zero_point, op.limits),
            sign: if op.subtracts { -1 } else { 1 },
        };
        let name = if dtype == DType::I8 { "quantized_add_i8" } else { "quantized_add_i16" };
        // SAFETY: binding checked that the operands are all int8 or all int16.
        unsafe { self.map::<_, 2, 3, _>(MapKernel::new("add", &QUANTIZED, name, dtype), &call, add) }
    }
}

impl Run<op::Convert> for Cuda {
    fn run(&mut self, call: ConvertCall<'_, Device>) -> Result<()> {
        let (input, output) = (call.bound().inputs()[0].dtype(), call.bound().output().dtype());
        let blank = Convert {
            types: [type_code("convert", input)?, type_code("convert", output)?],
            ..Zeroable::zeroed()
        };
        let scaled = |by: Quantization| Convert { scale: by.scale(), zero_point: by.zero_point(), ..blank };
        let rounded =
            |to: Quantization| Convert { range: OutputRange::all(to.zero_point(), output), ..scaled(to) };
        let (name, packets_of, convert) = match call.bound().op().op.0 {
            Conversion::Quantize(to) => ("quantize", DType::F32, rounded(to)),
            Conversion::QuantizeToEven(to) => ("quantize_to_even", DType::F32, rounded(to)),
            Conversion::Dequantize(from) => ("dequantize", DType::F32, scaled(from)),
            Conversion::Requantize(Requantize {
                zero_points: [from, to],
                multiplier,
                limits: [lowest, highest],
            }) => {
                let range = OutputRange { zero_point: to, lowest, highest };
                let convert = Convert { zero_point: from, multiplier: multiplier.into(), range, ..blank };
                match (input.size(), output.size()) {
                    _ if call.bound().op().op.0.can_overflow(input) => {
                        ("requantize_saturating", DType::I32, convert)
                    }
                    (1, 1) => ("requantize_bytes", DType::U8, convert),
                    _ => ("requantize", DType::I32, convert),
                }
            }
            Conversion::InverseRoot(InverseRoot { zero_points: [from, to], to_output }) => {
                let range = OutputRange::all(to.into(), output);
                (
                    "invert_roots",
                    DType::I16,
                    Convert { zero_point: from.into(), multiplier: to_output.into(), range, ..blank },
                )
            }
            Conversion::Rectify(Rectify { zero_points: [from, to], positive, negative, signs }) => {
                let convert = Convert {
                    zero_point: from.into(),
                    multiplier: positive.into(),
                    range: OutputRange::all(to.into(), output),
                    negative: negative.into(),
                    signs: signs.map(i32::from),
                    ..blank
                };
                ("rectify", DType::I16, convert)
            }
        };
        // SAFETY: binding checked the types that a kernel fixes, and it is told the others.
        unsafe { self.map::<_, 1, 2, _>(MapKernel::new(name, &QUANTIZED, name, packets_of), &call, convert) }
    }
}

impl Run<op::Arithmetic> for Cuda {
    fn run(&mut self, call: ArithmeticCall<'_, Device>) -> Result<()> {
        const NAME: &str = "arithmetic";
        macro_rules! by_width {
            ($family:literal, $dtype:expr) => { kernel_for!(only NAME, $family, $dtype, I8 "i8", I16 "i16")? };
        }

        let dtype = call.bound().inputs()[0].dtype();
        let op::Arithmetic { formula, zero_points: [lhs, rhs, output], limits } = call.bound().op().op;
        let zero_points = [lhs.into(), rhs.into()];
        let mut it = Arithmetic { zero_points, range: within(output, limits), gain: 1, ..Zeroable::zeroed() };
        let name = match formula {
            Formula::Product(to_output) => {
                it.to_output = to_output.into();
                by_width!("multiply", dtype)
            }
            Formula::Quotient(to_output) => {
                (it.to_output, it.fault) = (to_output.into(), self.lend_divisor_fault()?);
                by_width!("divide", dtype)
            }
            Formula::Sum { to_common, to_output } => {
                (it.to_common, it.to_output) = (to_common.map(Into::into), to_output.into());
                by_width!("add_exactly", dtype)
            }
            Formula::SquaredDifference { to_common, to_output } => {
                (it.to_common, it.to_output) = (to_common.map(Into::into), to_output.into());
                it.gain <<= if dtype == DType::I8 { op::Arithmetic::SQUARE_HEADROOM } else { 0 };
                by_width!("squared_difference", dtype)
            }
            Formula::Prelu { positive, negative } => {
                (it.to_common[0], it.to_output) = (positive.into(), negative.into());
                by_width!("prelu", dtype)
            }
            Formula::Comparison { op, to_common } => {
                let [less, equal, greater, _] = outcomes(op, dtype)?.map(u32::from);
                (it.to_common, it.outcomes) = (to_common.map(Into::into), less | equal << 1 | greater << 2);
                it.gain <<= op::Arithmetic::COMPARISON_HEADROOM;
                by_width!("compare", dtype)
            }
            Formula::CheckedDivision(op) => {
                it.division = code_of(NAME, dtype, &[Binary::Div, Binary::FloorDiv, Binary::FloorRem], op)?;
                it.fault = self.lend_divisor_fault()?;
                "checked_division_i32"
            }
        };
        // SAFETY: binding checked that the operands have the kernel's types. The queue keeps the fault's word.
        unsafe { self.map::<_, 2, 3, _>(MapKernel::new(NAME, &ARITHMETIC, name, dtype), &call, it) }
    }
}
