//! The op interface, and the backends that live in this crate.

mod allocate;
mod cpu;
mod execute;
mod host;
mod interface;
mod machine;
mod meta;
pub(crate) mod ops;
mod prepared;
mod reference;

pub use allocate::{Allocate, Allocation};
#[cfg(feature = "rayon")]
pub use cpu::threads::Tally;
pub use cpu::{
    ConvKernel, Cpu, Finish, FloatKernel, Int8Kernel, KernelSet, Nest, Panels, QuadKernel, Scales,
    StagedKernel, WideningKernel,
};
pub use execute::{Execute, Kernels, Outcome, Run, RunAll, RunGeneric};
pub use interface::Backend;
pub use machine::Machine;
pub use meta::{Meta, MetaTensor, NoMemory, Record};
pub use prepared::PreparedConv;
pub use reference::Reference;
