//! Times the `cpu` backend beside its peers.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tensorlet_cli::arguments::seconds;
use tensorlet_cli::model_options::ModelOptions;

use crate::models::command;
use crate::{setup, workspace};

/// PyPI's name and version of the runtime for `.tflite` files.
const LITERT: [&str; 2] = ["ai-edge-litert", "2.4.1"];
const ONNX_RUNTIME: [&str; 2] = ["onnxruntime", "1.32.0"];

#[derive(clap::Args)]
pub struct Compare {
    /// .tflite files, for LiteRT, and .onnx files, for ONNX Runtime
    #[arg(required = true)]
    models: Vec<PathBuf>,
    /// How often each side runs each model
    #[arg(long, default_value = "7")]
    turns: NonZeroU32,
    /// How long each of those turns is
    #[arg(long, default_value = "0.2", value_parser = seconds)]
    seconds: Duration,
    /// Leave out the runs on two threads
    #[arg(long)]
    one_thread: bool,
    /// Leave out the ops beside ndarray's
    #[arg(long)]
    models_only: bool,
    #[command(flatten)]
    options: ModelOptions,
}

pub fn compare(Compare { models, turns, seconds, one_thread, models_only, options }: &Compare) -> Result<()> {
    ensure!(
        options.signature.is_none(),
        "compare takes no --signature, since LiteRT is timed on the default"
    );
    // A bad model is reported before anything is built.
    let mut groups = [(LITERT, Vec::new()), (ONNX_RUNTIME, Vec::new())];
    for path in models {
        let model = options.load(path)?;
        let shapes = Vec::from_iter(model.inputs().map(|input| input.shape().to_vec()));
        let is_onnx = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("onnx"));
        let path = std::path::absolute(path)?;
        let path = path.to_str().with_context(|| format!("{path:?} is not UTF-8"))?;
        groups[usize::from(is_onnx)].1.push(json!({ "path": path, "shapes": shapes }));
    }
    let command = command::optimised()?;
    for ([package, version], models) in groups.into_iter().filter(|(_, models)| !models.is_empty()) {
        let job = json!({
            "package": package,
            "flags": options.flags(),
            "turns": turns,
            "seconds": seconds.as_secs_f64(),
            "threads": if *one_thread { &[1][..] } else { &[1, 2] },
            "models": models,
        });
        let status = Command::new(setup::python_with(package, version)?)
            .arg(workspace::root().join("xtask/src/models/compare.py"))
            .arg(command.get_program())
            .arg(job.to_string())
            .status()?;
        ensure!(status.success(), "the comparison with {package} failed");
    }
    if *models_only {
        return Ok(());
    }
    println!();
    workspace::cargo(&workspace::shell("")?)
        .args(["bench", "--quiet", "--locked", "--package=op-speed"])
        .run()
        .context("the comparison with ndarray failed")
}
