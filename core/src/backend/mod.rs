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
pub use cpu::Cpu;
#[cfg(feature = "rayon")]
pub use cpu::threads::Tally;
pub use execute::{Execute, Fusion, Kernels, Outcome, Run, RunAll, RunGeneric};
pub use interface::Backend;
pub use machine::Machine;
pub use meta::{Meta, MetaTensor, NoMemory, Record};
pub use prepared::PreparedConv;
pub use reference::Reference;
