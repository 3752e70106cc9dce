//! Builds for Jetson's processors, and runs on them under qemu-user.

pub mod aarch64;
mod disassembly;
pub mod inner_loops;
pub mod linux;
