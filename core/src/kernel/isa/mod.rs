//! The instruction sets. Each folder has a set's micro-kernels and packing, its tables of kernels in
//! `table.rs`, and its description as `SET`. A set imports only the sets that it extends.
//!
//! Choosing and packing build on every host. Only running needs the processor.

pub(super) mod armv6m;
pub(super) mod avx2;
pub(super) mod avx512;
pub(super) mod avx512_vnni;
pub(super) mod avx_vnni;
pub(super) mod dsp;
pub(super) mod helium;
pub(super) mod neon;
pub(super) mod neon_dot;
pub(super) mod neon_i8mm;
pub(super) mod portable;
pub(super) mod rv32;
pub(super) mod set;
