//! Runs the scripts in `python/`, which build the networks and time the peers.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use crate::bench::Sizes;

macro_rules! scripts {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../python/", $name, ".py")))),*]
    };
}

const SCRIPTS: [(&str, &str); 6] =
    scripts!("peer", "networks", "export_networks", "time_pytorch", "time_tensorrt", "time_onnxruntime");

/// Each peer's name and script. The targets are set against the first.
pub(crate) const PEERS: [(&str, &str); 3] =
    [("PyTorch", "time_pytorch"), ("TensorRT", "time_tensorrt"), ("ONNX Runtime", "time_onnxruntime")];

/// What a script prints.
#[derive(serde::Deserialize)]
pub(crate) struct Outcome {
    /// Of the library that it ran.
    pub(crate) version: String,
    pub(crate) seconds: BTreeMap<String, f64>,
    /// Why each of the other rows could not run.
    pub(crate) errors: BTreeMap<String, String>,
}

impl Outcome {
    pub(crate) fn time(&self, row: &str) -> Option<Duration> {
        Duration::try_from_secs_f64(*self.seconds.get(row)?).ok()
    }
}

pub(crate) struct Python {
    program: PathBuf,
    /// It holds the scripts, and a case for each network.
    folder: TempDir,
    arguments: Vec<String>,
}

impl Python {
    /// With no `gpu`, the peers run on the CPU.
    pub(crate) fn new(program: &Path, gpu: Option<usize>, sizes: Sizes) -> Result<Self> {
        let folder = TempDir::new().context("there is no temporary folder for the networks; set TMPDIR")?;
        for (name, source) in SCRIPTS {
            fs::write(folder.path().join(name).with_extension("py"), source)?;
        }
        let mut arguments =
            vec![gpu.map_or("cpu".into(), |ordinal| format!("cuda:{ordinal}")), "--sizes".into()];
        arguments.extend([sizes.product, sizes.side].iter().chain(&sizes.images).map(usize::to_string));
        arguments.extend((sizes != Sizes::FULL).then(|| "--small".into()));
        Ok(Self { program: program.to_owned(), folder, arguments })
    }

    pub(crate) fn case_of(&self, network: &str) -> PathBuf {
        self.folder.path().join(network)
    }

    /// Each has a process of its own, so that one library's crash or memory is no other's concern.
    pub(crate) fn run(&self, script: &str) -> Result<Outcome> {
        let output = Command::new(&self.program)
            .arg(self.folder.path().join(script).with_extension("py"))
            .arg(self.folder.path())
            .args(&self.arguments)
            .output()
            .with_context(|| format!("{} did not start", self.program.display()))?;
        let (printed, said) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        // A library may log, or even crash, as it shuts down.
        match printed.lines().rev().find_map(|line| serde_json::from_str(line).ok()) {
            Some(outcome) => Ok(outcome),
            None => bail!("{} ({})", said.lines().last().unwrap_or_default(), output.status),
        }
    }
}
