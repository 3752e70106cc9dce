//! Installs what a task needs, saying so first. What it cannot install, it gives the command for.

mod package;
mod program;
mod rust_target;

pub use package::{cargo_program, conda_package, python_with, wheel};
pub use program::{
    AARCH64_LOADER, AARCH64_OBJDUMP, ARM_GCC, ARM_OBJDUMP, MAKE, Program, QEMU_AARCH64, QEMU_ARM, QEMU_RISCV,
};
pub use rust_target::{target_arguments, target_flags};
