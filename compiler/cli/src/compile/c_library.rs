//! Builds a model as a static library.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tensorlet_compiler::Generated;

use super::archive;
use super::core_crate::Core;
use super::name::Name;
use super::rust_crate::{self, MODEL_STEM};
use super::target::Target;
use crate::writing::DeferredInterrupts;

/// Fat LTO hides the panic handler and the rest of Rust's runtime, so that the library links beside other Rust.
const TABLES: &str = r#"[lib]
crate-type = ["staticlib"]

[profile.release]
lto = "fat"
codegen-units = 1
panic = "abort"

[workspace]
"#;

/// A line of Cargo's report.
#[derive(serde::Deserialize)]
struct Message {
    #[serde(default)]
    filenames: Vec<PathBuf>,
}

/// Gives the archive's bytes.
pub fn build(
    name: &Name,
    model: &Generated,
    exports: &str,
    target: &Target,
    cargo_arguments: &[String],
) -> Result<Vec<u8>> {
    let root = format!("#![no_std]\n\ninclude!(\"{MODEL_STEM}.rs\");\n\nmod exports;\n");
    // One of the core's dependencies may have the model's name.
    let package = Name::new(&format!("{name}_for_c"))?;
    let mut files = rust_crate::package(&package, TABLES, root, model, Core::copy(name)?);
    files.insert("src/exports.rs".to_owned(), exports.into());
    // Ctrl-C reaches Cargo too, which stops. The project is then removed before this process ends.
    let _interrupts = DeferredInterrupts::new()?;
    let project = tempfile::tempdir()?;
    for (file, bytes) in files {
        let path = project.path().join(file);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, bytes)?;
    }

    let Target { triple, flags, .. } = target;
    let output = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
        .args(["build", "--release", "--message-format=json-render-diagnostics", "--target", triple])
        .arg(format!("--config=target.{triple}.rustflags={flags:?}"))
        .args(cargo_arguments)
        // Away from any project of the user's, whose settings are not meant for this.
        .current_dir(project.path())
        // Either would replace the flags that choose the kernels.
        .env_remove("RUSTFLAGS")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo, which builds the library")?;
    ensure!(output.status.success(), "Cargo could not build the library for {triple}");

    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Message>();
    let built = messages.collect::<Result<Vec<_>, _>>()?.into_iter().flat_map(|message| message.filenames);
    archive::prune(fs::read(built.last().context("Cargo built nothing")?)?, &format!("{name}_init"))
}
