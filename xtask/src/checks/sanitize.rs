//! The host tests under AddressSanitizer, which only nightly Rust has.

use anyhow::{Context, Result};
use xshell::cmd;

use crate::workspace;

/// What they test is that forgetting, or a wait that fails, leaks and does nothing worse.
const TESTS_THAT_LEAK: &str = "leak:forgetting_only_leaks
leak:nothing_is_released_unless_its_work_is_known_to_be_over
";

/// The sanitizer reserves terabytes, so no program starts within their 1 GB.
const TESTS_WITH_A_MEMORY_CAP: [&str; 2] =
    ["huge_files_are_not_read", "no_samples_are_made_for_a_model_that_is_too_large"];

/// `arguments` go to `cargo test`, in place of `--workspace --tests`.
pub fn sanitize(arguments: &[String]) -> Result<()> {
    let shell = workspace::shell("")?;
    let triple = cmd!(shell, "rustup run nightly rustc --print host-tuple")
        .quiet()
        .read()
        .context("this needs nightly Rust. Run:\n\n    rustup toolchain install nightly\n")?;
    let outputs = workspace::output_folder("sanitize")?;
    let suppressions = outputs.join("leaks.txt");
    shell.write_file(&suppressions, TESTS_THAT_LEAK)?;
    let mut selection = Vec::new();
    if arguments.is_empty() {
        selection.extend(["--workspace", "--tests", "--"]);
        for test in TESTS_WITH_A_MEMORY_CAP {
            println!("NOT RUN: {test}, whose cap on memory leaves the sanitizer no room");
            selection.extend(["--skip", test]);
        }
    }
    // With a target named, build scripts and macros are left as they are. Unlike a variable, the
    // setting does not reach the builds that tests start. The stand-in driver finds the sanitizer's
    // runtime among the program's exports.
    cmd!(shell, "rustup run nightly cargo test --locked --no-fail-fast --target {triple}")
        .arg(format!("--config=target.{triple}.rustflags=['-Zsanitizer=address', '-Clink-arg=-rdynamic']"))
        .arg("--target-dir")
        .arg(outputs)
        .args(selection)
        .args(arguments)
        .env("LSAN_OPTIONS", format!("suppressions='{}'", suppressions.display()))
        .env_remove("RUSTFLAGS")
        .run()
        .context("the host tests failed under AddressSanitizer")
}
