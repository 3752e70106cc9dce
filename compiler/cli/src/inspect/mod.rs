//! `tensorlet inspect`.

mod choices;
mod page;
mod report;
mod target;
mod terminal;

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tensorlet_cli::budgets::Budgets;
use tensorlet_cli::escape;
use tensorlet_cli::model_options::ModelOptions;
use tensorlet_cli::staged::Staged;
use tensorlet_compiler::{Options, Plan};

use self::page::Page;
use self::report::Report;
use self::target::Target;

#[derive(clap::Args)]
pub struct Inspect {
    /// A .tflite file
    model: PathBuf,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    budgets: Budgets,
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
    let Inspect { model: path, target, budgets, json, html, options } = arguments;
    // A verdict on a budget must not rest on a guess.
    let may_assume = budgets.ram.or(budgets.flash).is_none();
    let ((model, choices), kernels) = (choices::load(path, options, may_assume)?, target.kernels()?);
    let plan = Plan::new(&model, &kernels)?;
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
    plan.check_budgets(&budgets.added_to(Options::new()))?;
    Ok(printed?)
}

fn save(file: &Path, page: &str) -> Result<()> {
    const START: &[u8] = b"<!DOCTYPE html";
    // A model after `--html` is an easy slip.
    let mut old = Vec::new();
    if file.is_file() {
        File::open(file)?.take(START.len() as u64).read_to_end(&mut old)?;
    }
    ensure!(old.is_empty() || old == START, "{} is there already, and is not a page", escape::path(file));
    let mut files = Staged::default();
    files.add(file, page.as_bytes())?;
    files.commit()
}
