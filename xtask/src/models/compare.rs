//! Times the `cpu` backend beside its peers.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tensorlet_compiler::Model;

use crate::models::command;
use crate::{setup, workspace};

const LITERT: &str = "2.4.1";

#[derive(clap::Args)]
pub struct Compare {
    /// .tflite files
    #[arg(required = true)]
    models: Vec<PathBuf>,
    /// How often each side runs each model, for a fifth of a second
    #[arg(long, default_value = "7")]
    turns: NonZeroU32,
    /// Leave out the ops beside ndarray's
    #[arg(long)]
    models_only: bool,
}

pub fn compare(Compare { models, turns, models_only }: &Compare) -> Result<()> {
    // A bad model is reported before anything is built.
    models.iter().try_for_each(|model| Model::load(model).map(drop))?;
    let status = Command::new(setup::python_with("ai-edge-litert", LITERT)?)
        .arg(workspace::root().join("xtask/src/models/compare.py"))
        .arg(command::optimised()?.get_program())
        .arg(turns.to_string())
        .args(models.iter().map(std::path::absolute).collect::<Result<Vec<_>, _>>()?)
        .status()?;
    ensure!(status.success(), "the comparison with LiteRT failed");
    if *models_only {
        return Ok(());
    }
    println!();
    workspace::cargo(&workspace::shell("")?)
        .args(["bench", "--quiet", "--locked", "--package=host-tests", "--bench=ndarray"])
        .run()
        .context("the comparison with ndarray failed")
}
