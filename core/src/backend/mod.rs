//! The op interface, and the backends that live in this crate.

mod allocate;
mod call;
mod cpu;
mod execute;
pub(crate) mod host;
mod interface;
mod machine;
mod meta;
pub(crate) mod ops;
mod prepared;
mod reference;
mod step;
mod submit;

pub use allocate::{Allocate, Allocation};
pub use call::{
    AddCall, Addresses, AlongCall, ArithmeticCall, Call, ConvCall, ConvertCall, FloatConvCall, FoldCall,
    L2NormalizeCall, LookupCall, LstmCall, MapCall, MatmulCall, PoolCall, ResizeCall, SoftmaxCall, SumCall,
};
#[cfg(feature = "rayon")]
pub(crate) use cpu::threads::Share;
#[cfg(feature = "rayon")]
pub use cpu::threads::Tally;
pub use cpu::{
    ConvKernel, Cpu, Finish, FloatKernel, Int8Kernel, KernelSet, Nest, Panels, QuadKernel, Scales,
    StagedKernel, WideningKernel,
};
pub use execute::{Execute, Kernels, Outcome};
pub use interface::Backend;
pub use machine::Machine;
pub use meta::{Meta, MetaTensor, NoMemory, Record};
pub use prepared::PreparedConv;
pub use reference::Reference;
pub use step::{Place, Placement, REGION_ALIGNMENT, Regions, StaticStep, Step};
pub(crate) use submit::{Source, Target, submit};
