//! Tests the kernels that this processor gets, and fails unless they are the set that its argument names.

use std::env;
use std::process::ExitCode;

use tensorlet::{Cpu, KernelSet};
use tensorlet_suite::{
    Failure, Memory, check_between_pages, check_cpu, check_general_ops, check_large_convolutions,
    check_large_ops, check_own_kernels,
};

const CASES: u32 = 2000;
const GUARDED_CASES: u32 = 200;
const GENERAL_CASES: u32 = 100;

fn main() -> ExitCode {
    let (cpu, expected) = (Cpu::detect(), env::args().nth(1).unwrap_or_default());
    if cpu.kernels().name() != expected {
        eprintln!("the {} kernels were detected, not {expected:?}", cpu.kernels());
        return ExitCode::FAILURE;
    }
    check(cpu).inspect_err(|failure| eprintln!("{failure}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

#[expect(clippy::result_large_err, reason = "with no heap, a failure holds its own text")]
fn check(cpu: Cpu) -> Result<(), Failure> {
    let memory = &mut Box::new(Memory::new());
    println!("{}", check_between_pages(cpu, GUARDED_CASES)?);
    // These differ from `neon` only in their convolutions.
    if matches!(cpu.kernels(), KernelSet::NeonDot | KernelSet::NeonI8mm) {
        println!("{}", check_own_kernels(cpu, CASES, memory)?);
        return check_large_convolutions(cpu);
    }
    println!("{}", check_cpu(cpu, CASES, memory)?);
    println!("{} cases of general ops passed", check_general_ops(&cpu, GENERAL_CASES)?);
    check_large_ops(cpu)
}
