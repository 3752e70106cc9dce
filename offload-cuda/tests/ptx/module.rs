//! What each PTX file is made from, and the digest that ties it to that. `cargo xtask ptx` shares this file.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

/// `kernels/NAME.cu` and `ptx/NAME.ptx`.
pub struct Module {
    pub name: String,
    crate_folder: PathBuf,
}

/// All that the compiler sees of a module.
pub struct Sources {
    pub options: [String; 3],
    pub code: String,
    /// The headers that it includes, directly or not, by name.
    pub headers: BTreeMap<String, String>,
}

impl Module {
    /// One for each `.cu` file.
    pub fn all(crate_folder: &Path) -> Result<Vec<Self>> {
        let module = |name| Self { name, crate_folder: crate_folder.to_owned() };
        Ok(stems(&crate_folder.join("kernels"), "cu")?.into_iter().map(module).collect())
    }

    /// The oldest compute capability that it runs on, as in `sm_72`.
    pub fn oldest_sm(&self) -> u32 {
        if self.name.starts_with("tensor") || self.name.starts_with("pipelined") { 80 } else { 72 }
    }

    pub fn ptx_path(&self) -> PathBuf {
        self.crate_folder.join("ptx").join(&self.name).with_extension("ptx")
    }

    pub fn sources(&self) -> Result<Sources> {
        let read = |file: &str| {
            fs::read_to_string(self.crate_folder.join("kernels").join(file))
                .with_context(|| format!("cannot read kernels/{file}"))
        };
        let code = read(&format!("{}.cu", self.name))?;
        let (mut headers, mut wanted) = (BTreeMap::new(), includes(&code));
        while let Some(name) = wanted.pop() {
            if let Entry::Vacant(unread) = headers.entry(name) {
                let header = read(unread.key())?;
                wanted.extend(includes(&header));
                unread.insert(header);
            }
        }
        let architecture = format!("--gpu-architecture=compute_{}", self.oldest_sm());
        Ok(Sources { options: ["--std=c++17".into(), "--fmad=false".into(), architecture], code, headers })
    }
}

impl Sources {
    /// The whole PTX file: one line with the digest, then the compiler's output.
    pub fn stamp(&self, body: &str) -> String {
        let mut digest = Sha256::new();
        let parts = self.options.iter().chain([&self.code]).chain(self.headers.values());
        for part in parts.map(String::as_str).chain([body]) {
            digest.update(part);
            digest.update([0]);
        }
        format!(
            "// Made by `cargo xtask ptx`. Do not edit. SHA-256 with its sources: {:x}\n{body}",
            digest.finalize()
        )
    }
}

/// The names of the files in `folder` that have this extension, without it and in order.
pub fn stems(folder: &Path, extension: &str) -> Result<Vec<String>> {
    let mut stems = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))? {
        let path = entry?.path();
        if path.extension() == Some(extension.as_ref()) {
            stems.extend(path.file_stem().map(|stem| stem.display().to_string()));
        }
    }
    stems.sort();
    Ok(stems)
}

fn includes(code: &str) -> Vec<String> {
    let included =
        |line: &str| Some(line.trim_start().strip_prefix("#include")?.split('"').nth(1)?.to_owned());
    code.lines().filter_map(included).collect()
}
