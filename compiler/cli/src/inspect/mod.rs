//! `tensorlet inspect`.

mod choices;
mod page;
mod report;
mod schedule;
mod target;
mod terminal;

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tensorlet_cli::escape;
use tensorlet_cli::model_options::ModelOptions;
use tensorlet_cli::writing::Staged;
use tensorlet_compiler::{Model, Plan};

use self::page::Page;
use self::report::Report;
use self::target::Target;

#[derive(clap::Args)]
pub struct Inspect {
    /// A .tflite or .onnx file
    model: PathBuf,
    #[command(flatten)]
    target: Target,
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
    /// Also write a page that draws the arena over time and the cost of each layer
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    options: ModelOptions,
}

/// A model that is over budget is reported all the same, since that is when the figures are wanted.
pub fn inspect(arguments: &Inspect, out: &mut impl Write) -> Result<()> {
    let Inspect { model: path, target, json, html, options } = arguments;
    let budgets = &options.budgets;
    options.warn_if_half_precision();
    // A verdict on a budget or on streaming must not rest on a guess.
    let may_assume = budgets.ram.or(budgets.flash).or(options.stream).is_none();
    let ((model, choices), kernels) = (choices::load(path, options, may_assume)?, target.kernels()?);
    let model = target.triple().into_iter().fold(model, Model::for_target);
    let plan = Plan::closest(&model, &kernels)?;
    let report = Report::new(&model, &plan, choices);

    if let Some(file) = html {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let page = Page { name: &name, kernels, budgets, report: &report, blocks: plan.blocks() };
        save(file, &page.render()).context("cannot write the page")?;
    }
    let printed = match json {
        true => writeln!(out, "{}", escape::json(&report)?),
        false => terminal::print(out, &report, kernels, budgets),
    };
    // The verdict comes first, or a reader that left early would turn a failure into success.
    plan.check_budgets(&model, &kernels)?;
    Ok(printed?)
}

/// A link stays, and its target is replaced.
fn save(file: &Path, page: &str) -> Result<()> {
    const END_OF_TITLE: &str = " · Tensorlet</title>";
    const LONGEST_HEAD: u64 = 4096;
    let path = file.canonicalize().or_else(|_| std::path::absolute(file))?;
    let (folder, name) = path.parent().zip(path.file_name()).context("it names no file")?;
    let mut staged = Staged::lock([folder])?;
    // A model after `--html` is an easy slip, and so is a page of the user's own.
    let mut old = Vec::new();
    if path.is_file() {
        File::open(&path)?.take(LONGEST_HEAD).read_to_end(&mut old)?;
    }
    let is_own = old.starts_with(b"<!DOCTYPE html") && String::from_utf8_lossy(&old).contains(END_OF_TITLE);
    ensure!(
        is_own || old.is_empty() && !path.is_symlink(),
        "{} is there already, and is not a page that this command wrote",
        escape::path(file)
    );
    staged.add(&folder.canonicalize()?.join(name), page.as_bytes())?;
    staged.commit()
}
