//! GCC takes a library's header for just the cores that can run the library.

use anyhow::{Result, ensure};
use tensorlet_cli::compile::Target;
use tensorlet_compiler::{CInterface, CTarget, Model};
use xshell::cmd;

use crate::{setup, workspace};

/// A name for each program, and what follows `-mcpu=cortex-`.
const PROGRAMS: [(&str, &str); 20] = [
    ("m0", "m0plus"),
    ("m23", "m23"),
    ("m3", "m3"),
    ("m4", "m4"),
    ("m4/softfp", "m4 -mfloat-abi=softfp"),
    ("m4/hard", "m4 -mfloat-abi=hard"),
    ("m4/big-endian", "m4 -mbig-endian"),
    ("m7/hard", "m7 -mfloat-abi=hard -mfpu=fpv5-sp-d16"),
    ("m33", "m33"),
    ("m33-dsp", "m33+nodsp"),
    ("m33/softfp", "m33 -mfloat-abi=softfp"),
    ("m33/hard", "m33 -mfloat-abi=hard"),
    ("m55", "m55"),
    ("m55/softfp", "m55 -mfloat-abi=softfp"),
    ("m55-fp/softfp", "m55+nofp -mfloat-abi=softfp"),
    ("m55/hard", "m55 -mfloat-abi=hard"),
    ("m55-fp/hard", "m55+nofp -mfloat-abi=hard"),
    ("m55-mve/hard", "m55+nomve -mfloat-abi=hard"),
    ("m55-mve.fp/hard", "m55+nomve.fp -mfloat-abi=hard"),
    ("r5", "r5"),
];

/// A library's `--target`, `--cpu` and `--fpu`, and the programs that can run it.
const LIBRARIES: [(&str, Option<&str>, bool, &str); 15] = [
    (
        "thumbv6m-none-eabi",
        None,
        false,
        "m0 m23 m3 m4 m4/softfp m33 m33-dsp m33/softfp m55 m55/softfp m55-fp/softfp",
    ),
    (
        "thumbv7m-none-eabi",
        None,
        false,
        "m3 m4 m4/softfp m33 m33-dsp m33/softfp m55 m55/softfp m55-fp/softfp",
    ),
    ("thumbv7em-none-eabi", None, false, "m4 m4/softfp m33 m33/softfp m55 m55/softfp m55-fp/softfp"),
    ("thumbv7em-none-eabi", Some("cortex-m4"), true, "m4/softfp m33/softfp m55/softfp"),
    ("thumbv7em-none-eabihf", None, false, "m4/hard m7/hard m33/hard m55/hard m55-mve/hard m55-mve.fp/hard"),
    ("thumbv8m.base-none-eabi", None, false, "m23 m33 m33-dsp m33/softfp m55 m55/softfp m55-fp/softfp"),
    (
        "thumbv8m.main-none-eabi",
        Some("generic"),
        false,
        "m33 m33-dsp m33/softfp m55 m55/softfp m55-fp/softfp",
    ),
    ("thumbv8m.main-none-eabi", Some("cortex-m33"), false, "m33 m33/softfp m55 m55/softfp m55-fp/softfp"),
    (
        "thumbv8m.main-none-eabihf",
        Some("cortex-m33"),
        false,
        "m33/hard m55/hard m55-mve/hard m55-mve.fp/hard",
    ),
    ("thumbv8m.main-none-eabi", Some("cortex-m55"), false, "m55/softfp m55-fp/softfp"),
    ("thumbv8m.main-none-eabi", Some("cortex-m55"), true, "m55/softfp"),
    ("thumbv8m.main-none-eabihf", Some("cortex-m85"), false, "m55/hard"),
    ("armv7r-none-eabi", None, false, "r5"),
    ("riscv32imc-unknown-none-elf", None, false, ""),
    ("x86_64-unknown-linux-gnu", None, false, ""),
];

/// The tests install no RISC-V compiler, so these are the macros that one defines, after `__riscv_`.
const RISCV_PROGRAMS: [(&str, &str); 6] = [
    ("rv32i", "xlen=32 float_abi_soft"),
    ("rv32im", "xlen=32 float_abi_soft mul div"),
    ("rv32imc", "xlen=32 float_abi_soft mul div compressed"),
    ("rv32emc", "xlen=32 float_abi_soft mul div compressed 32e"),
    ("rv32imfc", "xlen=32 float_abi_single mul div compressed"),
    ("rv64imc", "xlen=64 float_abi_soft mul div compressed"),
];

const RISCV_LIBRARIES: [(&str, &str); 4] = [
    ("riscv32i-unknown-none-elf", "rv32i rv32im rv32imc"),
    ("riscv32imac-unknown-none-elf", "rv32imc"),
    ("riscv32imafc-unknown-none-elf", "rv32imfc"),
    ("thumbv6m-none-eabi", ""),
];

pub fn check() -> Result<()> {
    setup::ARM_GCC.ensure()?;
    let model = Model::load(workspace::digits_folder().join("digits.tflite"))?;
    let arm = PROGRAMS.map(|(name, flags)| (name, format!("-mcpu=cortex-{flags}")));
    for (triple, cpu, softfp, expected) in LIBRARIES {
        let target = CTarget { triple, kernels: Target::new(Some(triple), cpu)?.kernels, softfp };
        check_header(&model, target, &arm, expected)?;
    }
    let riscv = RISCV_PROGRAMS.map(|(name, macros)| {
        (name, format!("-undef -D__riscv -D__riscv_{}", macros.replace(' ', " -D__riscv_")))
    });
    for (triple, expected) in RISCV_LIBRARIES {
        let target = CTarget { triple, kernels: Target::new(Some(triple), None)?.kernels, softfp: false };
        check_header(&model, target, &riscv, expected)?;
    }
    Ok(())
}

fn check_header(
    model: &Model,
    target: CTarget<'_>,
    programs: &[(&str, String)],
    expected: &str,
) -> Result<()> {
    let (shell, header) = (workspace::shell("")?, CInterface::new("digits", model, target)?.header);
    let mut accepted = Vec::new();
    for (name, flags) in programs {
        let gcc = cmd!(shell, "arm-none-eabi-gcc -E -ffreestanding -Wundef -Werror -").args(flags.split(' '));
        let output = gcc.stdin(&header).quiet().ignore_status().output()?;
        let complaint = String::from_utf8(output.stderr)?;
        ensure!(output.status.success() || complaint.contains("#error \"libdigits.a"), "{name}: {complaint}");
        accepted.extend(output.status.success().then_some(*name));
    }
    let accepted = accepted.join(" ");
    ensure!(accepted == expected, "{target:?} is accepted for {accepted:?}, and not for just {expected:?}");
    Ok(())
}
