//! Starts the kernel for a chain of elementwise ops.

use bytemuck::{Pod, Zeroable};
use tensorlet::DType::F32;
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
    links: [EncodedLink; 2 * Chain::MAX_LINKS],
    types: [u32; OPERANDS],
    len: u32,
    overflow: OverflowWatch,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct EncodedLink {
    kind: u32,
    op: u32,
    math: MathFunction,
    source: u32,
    constant: f32,
}

/// The twin of the kernel's `Kind`.
#[derive(Clone, Copy)]
enum Kind {
    Load,
    Binary,
    Reversed,
    Hold,
    Select,
    Keep,
    Unary,
    Math,
}

impl EncodedLink {
    fn new(kind: Kind, term: Term) -> Self {
        let (source, constant) = match term {
            Term::Input(index) => (index.into(), 0.0),
            Term::Kept => (Chain::INPUTS as u32, 0.0),
            Term::Constant(value) => (Chain::INPUTS as u32 + 1, value),
        };
        Self { kind: kind as u32, source, constant, ..Self::zeroed() }
    }
}

impl Parameters {
    fn push(&mut self, link: Link) -> Result<()> {
        let (new, unread) = (EncodedLink::new, Term::Kept);
        let encoded = match link {
            Link::Load(term) => new(Kind::Load, term),
            Link::Binary(op, term) => EncodedLink { op: binary_code(op, F32)?, ..new(Kind::Binary, term) },
            Link::Reversed(op, term) => {
                EncodedLink { op: binary_code(op, F32)?, ..new(Kind::Reversed, term) }
            }
            Link::Select(then, otherwise) => {
                self.push_encoded(new(Kind::Hold, then));
                new(Kind::Select, otherwise)
            }
            Link::Keep => new(Kind::Keep, unread),
            Link::Unary(op) => EncodedLink { op: unary_code(op, F32)?, ..new(Kind::Unary, unread) },
            Link::Math(op) => EncodedLink { math: MathFunction::new(op, F32)?, ..new(Kind::Math, unread) },
        };
        self.push_encoded(encoded);
        Ok(())
    }

    fn push_encoded(&mut self, link: EncodedLink) {
        self.links[self.len as usize] = link;
        self.len += 1;
    }
}

impl Run<Chain> for Cuda {
    fn run(&mut self, call: ChainCall<'_, Device>) -> Result<()> {
        let mut parameters = Parameters::zeroed();
        call.bound().op().links().iter().try_for_each(|&link| parameters.push(link))?;
        for (slot, operand) in parameters.types.iter_mut().zip(operands::<_, _, OPERANDS>(call.bound())) {
            *slot = type_code("chain", operand.dtype())?;
        }
        parameters.overflow = self.overflow_watch_for(call.bound().output().dtype())?;
        let kernel = MapKernel { op: "chain", module: &MODULE, name: "chain", width: 8 };
        // SAFETY: the kernel is told every type, and binding allows only `f16` and `f32` outputs.
        unsafe { self.map::<_, _, OPERANDS, _>(kernel, &call, parameters) }
    }
}
