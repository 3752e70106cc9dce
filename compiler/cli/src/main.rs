//! The `tensorlet` command.

mod bench;
mod examples;
mod inspect;
mod run;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use tensorlet_cli::arguments::{Bench, Run};
use tensorlet_cli::compile::{CargoSetup, Compile};
use tensorlet_cli::host::HostTarget;
use tensorlet_cli::shapes::Shapes;
use tensorlet_cli::{allow_closed_pipe, parse_arguments, report};
use tensorlet_compiler::Model;

/// Inspects, compiles, runs and times TFLite models.
#[derive(Parser)]
#[command(name = "tensorlet", version, after_help = examples::OVERVIEW)]
enum Command {
    /// Show a model's inputs, outputs, layers and memory
    #[command(after_help = examples::INSPECT)]
    Inspect(inspect::Inspect),
    /// Write a model as a Rust crate, or as a C library
    #[command(after_help = examples::COMPILE)]
    Compile(Compile),
    /// Run a model on .npy or .bin files
    #[command(after_help = examples::RUN)]
    Run {
        #[command(flatten)]
        run: Run<HostTarget>,
        /// Also write every layer's output into this folder
        #[arg(long, value_name = "DIR")]
        trace: Option<PathBuf>,
        #[command(flatten)]
        shapes: Shapes,
    },
    /// Time one inference, and each of its layers
    #[command(after_help = examples::BENCH)]
    Bench {
        #[command(flatten)]
        bench: Bench<HostTarget>,
        #[command(flatten)]
        shapes: Shapes,
    },
}

fn main() -> ExitCode {
    report(allow_closed_pipe(execute(parse_arguments(), &mut io::stdout().lock())))
}

fn execute(command: Command, out: &mut impl Write) -> Result<()> {
    match command {
        Command::Inspect(arguments) => inspect::inspect(&arguments, out)?,
        Command::Compile(compile) => compile.execute(&CargoSetup::default(), out)?,
        Command::Run { run, trace, shapes } => run::run(&run, trace.as_deref(), &shapes.options(), out)?,
        Command::Bench { bench: Bench { model, on, threads, seconds, json }, shapes } => {
            let report =
                bench::measure(|| Ok(Model::load_with(model, &shapes.options())?), on, threads, seconds)?;
            if json {
                writeln!(out, "{}", serde_json::to_string(&report)?)?;
            } else {
                report.print(out, on)?;
            }
        }
    }
    Ok(())
}
