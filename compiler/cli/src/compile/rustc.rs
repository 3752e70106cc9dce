//! What rustc knows of a target.

use std::env;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// What `rustc --print` gives.
pub fn print(what: &str, arguments: &[String]) -> Result<String> {
    let output = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()))
        .args(["--print", what])
        .args(arguments)
        .output()
        .context("cannot run rustc, which compiling a model needs")?;
    ensure!(output.status.success(), "rustc failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim_end().to_owned())
}

/// The `cfg` options that some arguments set.
pub struct Cfg(String);

impl Cfg {
    pub fn new(arguments: &[String]) -> Result<Self> {
        print("cfg", arguments).map(Self)
    }

    pub fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        self.0
            .lines()
            .filter_map(move |line| Some(line.strip_prefix(key)?.strip_prefix('=')?.trim_matches('"')))
    }
}
