//! Measures one inference, on any target.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use tensorlet_cli::arguments::Bench;
use tensorlet_cli::escape;
use tensorlet_cli::model_options::ModelOptions;
use tensorlet_compiler::Plan;

use crate::boards::bench::{for_measuring, measure};
use crate::boards::board::Board;
use crate::boards::profile;
use crate::gpu::counts;
use crate::jetson::aarch64;
use crate::jetson::linux::FOR_EMULATOR;
use crate::models::command;
use crate::models::run::Target;

pub fn bench(
    &Bench { ref model, on: target, threads, seconds, json, ref options }: &Bench<Target>,
) -> Result<()> {
    // A bad model is reported before anything is built.
    options.check_input_is_whole()?;
    let loaded = options.with_any_state().load(model)?;
    target.check_threads(threads)?;
    let (mut command, backend) = match target {
        Target::Host(_) => (command::optimised()?, target.name()),
        Target::CudaSim => return counts::print(&loaded, json),
        Target::Aarch64(core) => {
            eprintln!("This runs under qemu-user, so the time says nothing about a Jetson.");
            (core.emulate(&aarch64::build_command(FOR_EMULATOR)?)?, "cpu")
        }
        Target::Board(board) => {
            options.warn_if_half_precision();
            // So is one that does not fit.
            Plan::new(&for_measuring(options).load(model)?.for_target(board.triple), &board.kernels)?;
            return print(model, options, board, json);
        }
    };
    command.args(["bench", "--on", backend]).args(json.then_some("--json")).arg(std::path::absolute(model)?);
    command.args([format!("--threads={threads}"), format!("--seconds={}", seconds.as_secs_f64())]);
    command.args(options.flags());
    ensure!(command.status()?.success(), "the benchmark failed");
    Ok(())
}

fn print(model: &Path, options: &ModelOptions, board: Board, json: bool) -> Result<()> {
    let (measurement, mut out) = (measure(model, options, board)?, io::stdout());
    if json {
        return Ok(writeln!(out, "{}", escape::json(&measurement)?)?);
    }
    writeln!(out, "One inference on the emulated {}:\n{measurement}", board.name)?;
    writeln!(out, "The image is {}", escape::path(&measurement.elf))?;
    writeln!(out, "\nEach layer, in a second image that observes them:")?;
    profile::print(model, options, board).map(drop)
}
