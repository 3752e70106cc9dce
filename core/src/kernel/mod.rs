//! The tuned kernels of [`Cpu`](crate::Cpu). Imports run one way: `nest <- isa <- registry`.

#[macro_use]
pub(crate) mod nest;

mod isa;
pub(crate) mod registry;
