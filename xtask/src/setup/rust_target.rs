//! Rust's standard library for other targets: from rustup, or else built from its source.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use super::package::conda_package;
use super::program::is_installed;
use crate::workspace;

const SOURCE: &str = "lib/rustlib/src/rust/library";

/// Makes sure that Cargo can build for `triple`, and gives the arguments that tell it to.
pub fn target_arguments(triple: &str) -> Result<Vec<String>> {
    let (mut arguments, flags) = (vec!["--target".to_owned(), triple.to_owned()], target_flags(triple)?);
    if !flags.is_empty() {
        // RUSTFLAGS would replace the flags in `.cargo/config.toml`, and this adds to them.
        // The name stays unquoted: Cargo looks `thumbv8m.main` up as two keys.
        let flags = serde_json::to_string(&flags)?;
        arguments.extend(["--config".to_owned(), format!("target.{triple}.rustflags={flags}")]);
    }
    Ok(arguments)
}

/// Makes sure that rustc can build for `triple`, and gives the flags that it needs for that.
pub fn target_flags(triple: &str) -> Result<Vec<String>> {
    let shell = workspace::shell("")?;
    let toolchain = PathBuf::from(cmd!(shell, "rustc --print sysroot").read()?);
    if libraries(&toolchain, triple).exists() {
        return Ok(Vec::new());
    }

    let version = cmd!(shell, "rustc --version").read()?;
    let version = version.split(' ').nth(1).context("rustc gives no version")?;
    let sysroot = workspace::output_folder(&format!("rust-{version}"))?;
    let _lock = workspace::lock(&sysroot)?;
    if !libraries(&sysroot, triple).exists() {
        if rustup(&shell, "target", triple) {
            return Ok(Vec::new());
        }
        let source = source(&shell, &toolchain, version)
            .with_context(|| format!("Rust's {triple} target is missing, and could not be installed. Run:\n\n    rustup target add {triple}\n\nBuilding it instead failed"))?;
        build(&shell, &source, &sysroot, triple)?;
    }
    Ok(vec!["--sysroot".to_owned(), sysroot.to_str().context("the sysroot's path is not UTF-8")?.to_owned()])
}

fn libraries(sysroot: &Path, triple: &str) -> PathBuf {
    sysroot.join("lib/rustlib").join(triple).join("lib")
}

fn rustup(shell: &Shell, kind: &str, name: &str) -> bool {
    if !is_installed("rustup") {
        return false;
    }
    eprintln!("Installing {name}: rustup {kind} add {name}");
    let installed = cmd!(shell, "rustup {kind} add {name}").output().is_ok();
    if !installed {
        eprintln!("rustup could not get {name}");
    }
    installed
}

/// The standard library's source.
fn source(shell: &Shell, toolchain: &Path, version: &str) -> Result<PathBuf> {
    if toolchain.join(SOURCE).exists() || rustup(shell, "component", "rust-src") {
        return Ok(toolchain.join(SOURCE));
    }
    let prefix = conda_package("rust-src", version).context("`rustup component add rust-src` failed")?;
    Ok(prefix.join(SOURCE))
}

/// Builds the libraries once. Only this step needs unstable flags: the product is built by plain stable.
fn build(shell: &Shell, source: &Path, sysroot: &Path, triple: &str) -> Result<()> {
    eprintln!("Building Rust's libraries for {triple} from source");
    let project = tempfile::tempdir_in(sysroot)?;
    let _in_project = shell.push_dir(project.path());
    shell.write_file("Cargo.toml", "[package]\nname = 'empty'\nedition = '2024'\n[workspace]\n")?;
    shell.write_file("src/lib.rs", "#![no_std]\n")?;
    let crates = if triple.contains("-none") { "core" } else { "std,panic_unwind" };
    workspace::cargo(shell)
        .args(["build", "--quiet", "--release", "--target-dir", "target", "--target", triple])
        .arg(format!("-Zbuild-std={crates}"))
        .env("RUSTC_BOOTSTRAP", "1")
        .env("__CARGO_TESTS_ONLY_SRC_ROOT", source)
        .env("RUSTFLAGS", "-Cembed-bitcode=yes -Zforce-unstable-if-unmarked")
        .run()?;

    // One rename, so that an interrupted build leaves no half of a target behind.
    let destination = libraries(sysroot, triple);
    fs::create_dir_all(destination.with_file_name(""))?;
    Ok(fs::rename(project.path().join("target").join(triple).join("release/deps"), destination)?)
}
