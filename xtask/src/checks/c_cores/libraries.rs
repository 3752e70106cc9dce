//! Builds C libraries under a user's own Cargo settings, reads their instructions, and runs them on an
//! emulated Cortex-M55 that nothing else has set up.

use std::env;

use anyhow::{Context, Result, ensure};
use tensorlet_cli::samples::Samples;
use tensorlet_compiler::Model;
use xshell::cmd;

use crate::boards::bench::Report;
use crate::boards::board::M55;
use crate::{setup, workspace};

/// What a library's instructions may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Uses {
    CoreRegisters,
    IntegerVectors,
    SinglePrecision,
    DoublePrecision,
}

pub struct Library {
    triple: &'static str,
    pub flags: &'static str,
    /// For a program that can run it.
    gcc_flags: &'static str,
    uses: Uses,
}

const SOFT_ARMV8M: &str = "thumbv8m.main-none-eabi";

/// Only `--full` builds those that use the FPU.
const LIBRARIES: [Library; 4] = [
    Library {
        triple: SOFT_ARMV8M,
        flags: "--cpu=cortex-m33",
        gcc_flags: "-mcpu=cortex-m33",
        uses: Uses::CoreRegisters,
    },
    Library {
        triple: SOFT_ARMV8M,
        flags: "--cpu=cortex-m55",
        gcc_flags: "-mcpu=cortex-m55+nofp -mfloat-abi=softfp",
        uses: Uses::IntegerVectors,
    },
    Library {
        triple: SOFT_ARMV8M,
        flags: "--cpu=cortex-m55 --fpu",
        gcc_flags: "-mcpu=cortex-m55 -mfloat-abi=softfp",
        uses: Uses::SinglePrecision,
    },
    Library {
        triple: "thumbv7em-none-eabihf",
        flags: "--cpu=cortex-m7",
        gcc_flags: "-mcpu=cortex-m7 -mfloat-abi=hard -mfpu=fpv5-sp-d16",
        uses: Uses::SinglePrecision,
    },
];

/// Any of these stops the build or the link if it reaches the library.
const USERS_PROFILE: [(&str, &str); 3] = [
    ("CARGO_PROFILE_RELEASE_LTO", "off"),
    ("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0"),
    ("CARGO_PROFILE_RELEASE_OVERFLOW_CHECKS", "true"),
];

pub fn all(full: bool) -> impl Iterator<Item = &'static Library> {
    LIBRARIES.iter().filter(move |library| full || library.uses != Uses::SinglePrecision)
}

pub fn check(&Library { triple, flags, gcc_flags, uses }: &Library) -> Result<()> {
    setup::ARM_GCC.ensure()?;
    setup::target_flags(triple)?;
    let (shell, build, xtask) =
        (workspace::shell("firmware-examples/c")?, tempfile::tempdir()?, env::current_exe()?);
    let (build, case) = (build.path(), workspace::root().join("host-tests/cases/float_io"));
    let users_flags = format!("CARGO_TARGET_{}_RUSTFLAGS", triple.to_uppercase().replace(['-', '.'], "_"));
    cmd!(shell, "{xtask} compile {case}/model.tflite --emit=c --target={triple} --output={build}")
        .args(flags.split(' '))
        .envs(USERS_PROFILE)
        .env(users_flags, "--no-such-flag")
        .quiet()
        .run()?;

    let listing = cmd!(shell, "arm-none-eabi-objdump -d -marmv8.1-m.main {build}/libmodel.a").read()?;
    let found = most_used(&listing);
    ensure!(found == uses, "the library uses {found:?}, and should use {uses:?}");
    // QEMU ignores the bit, so it cannot be read back.
    let sets_loop_cache = listing.lines().any(|line| line.contains("\torr") && line.contains("#524288"));
    ensure!(sets_loop_cache || !flags.contains("m55"), "the library does not set CCR.LOB");

    let model = Model::load(case.join("model.tflite"))?;
    let hex = |samples: Samples, each: fn(&u8) -> String| {
        samples.sample(0).next().map(|bytes| bytes.iter().map(each).collect::<String>()).context("no tensor")
    };
    let input = hex(Samples::read(model.inputs(), &[case.join("input_0.npy")])?, |it| format!("{it},"))?;
    let output =
        hex(Samples::read(model.outputs(), &[case.join("output_0.npy")])?, |it| format!("{it:02x}"))?;
    let (program, elf) =
        (workspace::root().join("xtask/src/checks/c_cores/from_reset.c"), build.join("firmware.elf"));
    cmd!(shell, "arm-none-eabi-gcc -O1 -ffreestanding -Wall -Werror -I. -I{build} -DINPUT_BYTES={input}")
        .args(gcc_flags.split(' '))
        .args(["-nostdlib", "-Tlink.ld", "-Wl,--gc-sections,-z,noexecstack", "board.c"])
        .args([&program, &build.join("libmodel.a")])
        .arg("-o")
        .arg(&elf)
        .quiet()
        .run()?;
    let report = Report(M55.run(&elf, build)?.console);
    ensure!(report.fields("output").eq([output]), "the output is not the recorded one: {}", report.0);
    Ok(())
}

fn most_used(listing: &str) -> Uses {
    let mnemonics = listing.lines().filter_map(|line| line.split('\t').nth(2));
    let of_coprocessor: Vec<_> = mnemonics.filter(|it| it.starts_with('v')).collect();
    // Helium has the FPU's moves between registers, even where there is no FPU.
    let computes = |suffix| of_coprocessor.iter().any(|it| it.contains(suffix) && !it.starts_with("vmov"));
    match of_coprocessor.is_empty() {
        true => Uses::CoreRegisters,
        false if computes(".f64") => Uses::DoublePrecision,
        false if computes(".f32") || computes(".f16") => Uses::SinglePrecision,
        false => Uses::IntegerVectors,
    }
}
