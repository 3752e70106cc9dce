//! Builds and lints for other targets.

use anyhow::Result;

use crate::boards::board;
use crate::boards::firmware::{Build, EXAMPLES};
use crate::jetson::aarch64;
use crate::jetson::linux::AARCH64;
use crate::{setup, workspace};

/// Targets that are built but have no board to run on.
const OTHER_CORES: [&str; 4] =
    ["thumbv7m-none-eabi", "thumbv7em-none-eabi", "thumbv8m.base-none-eabi", "riscv32imc-unknown-none-elf"];

pub fn triples() -> impl Iterator<Item = &'static str> {
    board::ALL.into_iter().map(|board| board.triple).chain(OTHER_CORES).chain([AARCH64])
}

/// Links the bench image for microcontrollers, which fails if it could panic, and the command for Jetson.
pub fn build(only: Option<&str>, firmware_only: bool) -> Result<()> {
    let is_wanted = |triple| only.is_none_or(|only| only == triple) && !(firmware_only && triple == AARCH64);
    for triple in triples().filter(|&triple| is_wanted(triple)) {
        if triple == AARCH64 {
            println!("{triple}: built {}", aarch64::build_command(&[])?.display());
            continue;
        }
        Build::new("bench").for_target(triple)?;
        if triple == board::M4.triple {
            for example in EXAMPLES {
                Build::new(example).for_target(triple)?;
            }
        }
        println!("{triple}: built");
    }
    Ok(())
}

pub fn clippy() -> Result<()> {
    for board in board::ALL {
        // One at a time, or an example's panic handler would reach the harness. The core is here
        // because a host build leaves its assembly out.
        let examples =
            EXAMPLES.into_iter().filter(|_| board == board::M4).map(|name| ("firmware-examples", name));
        for (folder, package) in
            [("", "tensorlet"), ("firmware-examples", "harness")].into_iter().chain(examples)
        {
            // The core's other features need `std`.
            let features =
                if package == "tensorlet" { "--features=defmt,embedded-hal" } else { "--all-features" };
            // With the images' profile, one package's dependencies serve the next, and the images too.
            workspace::cargo(&workspace::shell(folder)?)
                .args(["clippy", "--quiet", "--locked", features, "--package", package, "--release"])
                .args(["--config=profile.release.lto='fat'", "--config=profile.release.codegen-units=1"])
                .arg("--target-dir")
                .arg(workspace::output_folder("firmware")?)
                .args(setup::target_arguments(board.triple)?)
                .args(["--", "--deny", "warnings"])
                .run()?;
        }
        println!("{}: no warnings", board.triple);
    }
    Ok(())
}
