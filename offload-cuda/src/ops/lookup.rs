//! Functions of one quantised value that are read from a table.

use std::array::from_fn;

use bytemuck::{Pod, Zeroable};
use tensorlet::hook::{LookupCall, Reading, Run, SigmoidInput};
use tensorlet::op;

use super::map::MapKernel;
use super::walk::{Loop, Nest, addresses};
use crate::launch::{Module, byte_stride, module};
use crate::{Cuda, Device, Result};

static LOOKUP: Module = module!("map_lookup");

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Lookup {
    table: u64,
    factor: i32,
    shift: u32,
    patches: u32,
    unused: u32,
}

impl Run<op::Lookup> for Cuda {
    fn run(&mut self, call: LookupCall<'_, Device>) -> Result<()> {
        const UNUSED: SigmoidInput = SigmoidInput { factor: 0, shift: 0 };

        let (source, output) = (&call.bound().inputs()[0], call.bound().output());
        let reading = call.bound().op().op.0;
        let patches = if let Reading::Patched { patches } = reading { patches.into() } else { 0 };
        let (name, input) = match reading {
            Reading::Bytes => ("lookup_bytes", UNUSED),
            Reading::Interpolated => ("lookup_interpolated", UNUSED),
            Reading::Patched { .. } => ("lookup_patched", UNUSED),
            Reading::Logistic(input) => ("lookup_logistic", input),
            Reading::Tanh(input) => ("lookup_tanh", input),
        };
        let kernel = MapKernel::new("lookup", &LOOKUP, name, output.dtype());
        let nest = Nest::by_output(from_fn(|axis| Loop {
            len: output.layout().dims()[axis],
            strides: [byte_stride(output, axis), byte_stride(source, axis)],
        }));
        self.with_pointers(&call, |pointers| {
            let (factor, shift) = (input.factor.into(), u32::from(input.shift) % 32);
            let lookup = Lookup { table: pointers.inputs[1], factor, shift, patches, unused: 0 };
            // SAFETY: the loops are the operands' own. Binding checked their types, and that the table
            // has every entry that this kernel can read.
            unsafe { self.map_nest(kernel, &nest, addresses(&pointers), [output.dtype().size(); 2], lookup) }
        })
    }
}
