//! The `tensorlet` command, from this checkout.

use std::process::Command;

use anyhow::Result;
use tensorlet_cli::compile::{CargoSetup, Compile};

use crate::{setup, workspace};

pub fn compile(arguments: &Compile) -> Result<()> {
    let rustc_flags = arguments.target.as_deref().map(setup::target_flags).transpose()?.unwrap_or_default();
    let outputs = workspace::output_folder("firmware")?;
    let _lock = workspace::lock(&outputs)?;
    let cargo = CargoSetup { rustc_flags, target_dir: Some(outputs), is_quiet: true };
    arguments.execute(&cargo, &mut std::io::stdout())
}

/// Builds it for this machine.
pub fn optimised() -> Result<Command> {
    let outputs = workspace::output_folder("command")?;
    workspace::cargo(&workspace::shell("")?)
        .args(["build", "--quiet", "--locked", "--release", "--package=tensorlet-cli", "--target-dir"])
        .arg(&outputs)
        .run()?;
    Ok(Command::new(outputs.join("release/tensorlet")))
}
