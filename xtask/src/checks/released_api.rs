//! Runs the program that uses what the released docs show.

use anyhow::{Result, ensure};
use host_tests::cuda_sim;

use crate::workspace;

pub fn check() -> Result<()> {
    let shell = workspace::shell("host-tests/released-api")?;
    let printed = workspace::cargo(&shell)
        .args(["run", "--quiet", "--locked", "--target-dir"])
        .arg(workspace::target_folder()?)
        // This lints it as it is built.
        .env("RUSTC_WORKSPACE_WRAPPER", "clippy-driver")
        .env("CLIPPY_ARGS", "--deny=warnings")
        .env("LD_LIBRARY_PATH", cuda_sim::library().with_file_name(""))
        .read()?;
    ensure!(printed.is_empty(), "{printed}");
    Ok(())
}
