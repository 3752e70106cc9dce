//! Builds for Jetson's processors, and runs on them under qemu-user.

pub mod aarch64;
pub mod linux;
pub mod sdot_loop;
