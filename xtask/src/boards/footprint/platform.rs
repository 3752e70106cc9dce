//! The targets that have a table, and the images that are built for them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tensorlet::KernelSet;
use tensorlet_cli::compile::Target;
use tensorlet_compiler::{Generated, Model};

use crate::boards::bench::Report;
use crate::boards::board::{Board, M0PLUS, M4, M55, RV32};
use crate::boards::image::Image;
use crate::{setup, workspace};

/// What one table is measured for.
pub struct Platform {
    pub table: &'static str,
    pub triple: &'static str,
    cpu: Option<&'static str>,
    /// One that runs the target's instructions.
    pub board: Board,
}

pub const PLATFORMS: [Platform; 7] = [
    Platform { table: "armv6m", triple: M0PLUS.triple, cpu: None, board: M0PLUS },
    Platform { table: "dsp", triple: M4.triple, cpu: None, board: M4 },
    Platform { table: "dsp-soft-float", triple: "thumbv7em-none-eabi", cpu: None, board: M4 },
    Platform { table: "helium", triple: M55.triple, cpu: Some("cortex-m55"), board: M55 },
    Platform {
        table: "helium-soft-float",
        triple: "thumbv8m.main-none-eabi",
        cpu: Some("cortex-m55"),
        board: M55,
    },
    Platform { table: "rv32", triple: RV32.triple, cpu: None, board: RV32 },
    // With no multiplier and no short instructions, its code is as large as a 32-bit core's gets.
    Platform { table: "portable", triple: "riscv32i-unknown-none-elf", cpu: None, board: RV32 },
];

pub fn table_names() -> [&'static str; PLATFORMS.len()] {
    PLATFORMS.map(|platform| platform.table)
}

/// Those with these tables, or all if none is named.
pub fn named(tables: &[String]) -> impl Iterator<Item = &Platform> {
    PLATFORMS.iter().filter(|platform| tables.is_empty() || tables.iter().any(|name| name == platform.table))
}

/// What `cargo xtask bench` gives under these names.
pub struct ImageSize {
    pub ram_bytes: u64,
    pub flash_bytes: u64,
}

impl Platform {
    pub fn target(&self) -> Result<Target> {
        Target::new(Some(self.triple), self.cpu)
    }

    /// Builds and runs the image of `cargo xtask bench`. With the model compiled here, Cargo builds only the binary.
    pub fn bench(&self, model: &Model, kernels: KernelSet) -> Result<ImageSize> {
        let folder = models_folder()?;
        let _lock = workspace::lock(&folder)?;
        Generated::new("first_model", model, kernels)?.write(&folder)?;
        let (image, report) = self.build_and_run("bench", &folder, &[])?;
        let stack_bytes = u64::from_str_radix(report.field("stack")?, 16)?;
        Ok(ImageSize { ram_bytes: image.static_ram_bytes + stack_bytes, flash_bytes: image.flash_bytes })
    }

    /// `binary` is one of the harness's, and takes its models from `folder`. Only it is compiled with `flags`.
    pub fn build_and_run(&self, binary: &str, folder: &Path, flags: &[String]) -> Result<(Image, Report)> {
        let (triple, outputs, elf) =
            (self.triple, workspace::output_folder("firmware")?, folder.join("image.elf"));
        // The board's own target has its flags in `.cargo/config.toml`. Another gets those of a C library.
        let target_flags =
            if triple == self.board.triple { Vec::new() } else { self.target()?.library_flags(false)? };
        let lock = workspace::lock(&outputs)?;
        workspace::cargo(&workspace::shell("firmware-examples")?)
            .args([
                "rustc",
                "--quiet",
                "--locked",
                "--release",
                "--package=harness",
                "--bin",
                binary,
                "--target-dir",
            ])
            .arg(&outputs)
            .args(setup::target_arguments(triple)?)
            .arg(format!("--config=target.{triple}.rustflags={target_flags:?}"))
            .args(["--", "-Cdebuginfo=0"])
            .args(flags)
            .env("TENSORLET_COMPILED", folder)
            .run()?;
        fs::copy(outputs.join(triple).join("release").join(binary), &elf)?;
        drop(lock);
        Ok((Image::read(&elf)?, Report(self.board.run(&elf, folder)?.console)))
    }
}

/// It is always the same one, or the harness's build script would run again for each image.
pub fn models_folder() -> Result<PathBuf> {
    workspace::output_folder("footprint")
}
