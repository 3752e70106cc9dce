//! Starts the kernel for a chain of elementwise ops.

use bytemuck::{Pod, Zeroable};
use tensorlet::DType;
use tensorlet::hook::{Chain, ChainCall, Link, Run, Term};

use super::functions::{MathFunction, binary_code, unary_code};
use super::map::MapKernel;
use super::walk::operands;
use crate::launch::{Module, module, type_code};
use crate::overflow::OverflowWatch;
use crate::{Cuda, Device, Result};

static MODULE: Module = module!("map_chain");

const OPERANDS: usize = 1 + Chain::INPUTS;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Parameters {
    links: [EncodedLink; Chain::MAX_LINKS],
    types: [u32; OPERANDS],
    inputs: u32,
    len: u32,
    unused: u32,
    overflow: OverflowWatch,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct EncodedLink {
    kind: u32,
    op: u32,
    math: MathFunction,
    /// Each has its source, and the bits of a constant.
    terms: [[u32; 2]; 2],
}

impl EncodedLink {
    fn new(link: Link) -> Result<Self> {
        let mut encoded = Self::zeroed();
        (encoded.kind, encoded.op) = match link {
            Link::Load(_) => (0, 0),
            Link::Binary(op, _) => (1, binary_code(op, DType::F32)?),
            Link::Reversed(op, _) => (2, binary_code(op, DType::F32)?),
            Link::Select(..) => (3, 0),
            Link::Keep => (4, 0),
            Link::Unary(op) => (5, unary_code(op, DType::F32)?),
            Link::Math(op) => {
                encoded.math = MathFunction::new(op, DType::F32)?;
                (6, 0)
            }
        };
        for (slot, term) in encoded.terms.iter_mut().zip(link.terms()) {
            *slot = match term {
                Term::Input(index) => [index.into(), 0],
                Term::Kept => [Chain::INPUTS as u32, 0],
                Term::Constant(value) => [Chain::INPUTS as u32 + 1, value.to_bits()],
            };
        }
        Ok(encoded)
    }
}

impl Run<Chain> for Cuda {
    fn run(&mut self, call: ChainCall<'_, Device>) -> Result<()> {
        let links = call.bound().op().links();
        let mut parameters = Parameters { len: links.len() as u32, ..Parameters::zeroed() };
        for (slot, &link) in parameters.links.iter_mut().zip(links) {
            *slot = EncodedLink::new(link)?;
        }
        for term in links.iter().flat_map(|link| link.terms()) {
            if let Term::Input(index) = term {
                parameters.inputs = parameters.inputs.max(u32::from(index) + 1);
            }
        }
        for (slot, operand) in parameters.types.iter_mut().zip(operands::<_, _, OPERANDS>(call.bound())) {
            *slot = type_code("chain", operand.dtype())?;
        }
        if call.bound().output().dtype() == DType::F16 {
            parameters.overflow = self.overflow_watch()?;
        }
        let kernel = MapKernel { op: "chain", module: &MODULE, name: "chain", width: 8 };
        // SAFETY: the kernel is told every type, and binding allows only `f16` and `f32` outputs.
        unsafe { self.map::<_, _, OPERANDS, _>(kernel, &call, parameters) }
    }
}
