//! What each layer of a model costs on a board.

use std::path::Path;

use anyhow::{Result, ensure};
use tensorlet_cli::host::{HostTarget, Instance};
use tensorlet_cli::model_options::ModelOptions;
use tensorlet_cli::samples::Samples;
use tensorlet_cli::table;
use tensorlet_cli::table::Align::{Left, Right};
use tensorlet_cli::text::grouped;
use tensorlet_compiler::{Layer, Model, Plan};

use crate::boards::bench::{self, Report};
use crate::boards::board::{Board, M4};
use crate::boards::firmware::Build;
use crate::workspace;

/// Prints a table of the layers, and gives the instructions of each, in all its iterations.
pub fn print(path: &Path, options: &ModelOptions, board: Board) -> Result<Vec<u64>> {
    let options = &bench::for_measuring(options);
    let plan = Plan::new(&options.load(path)?.for_target(board.triple), &board.kernels)?;
    let model = options.without_budgets().load(path)?;
    let firmware = Build::new("profile").models(&[(path, options)]).for_target(board.triple)?;
    let report = Report(firmware.run(board)?.console);
    bench::check_output(&model, report.field("out")?)?;
    let steps = report.fields("layer").map(|ticks| report.instructions(ticks)).collect::<Result<Vec<_>>>()?;
    let layers = layers_of_a_run(&model, &plan)?;
    ensure!(steps.len() == layers.len(), "the firmware observed {} layers", steps.len());
    let mut costs = vec![0; plan.layers().len()];
    layers.into_iter().zip(steps).for_each(|(layer, instructions)| costs[layer] += instructions);

    let total = costs.iter().sum::<u64>().max(1);
    let row = |(layer, &instructions): (&Layer<'_>, &u64)| {
        let per_mac = instructions as f64 / layer.macs() as f64;
        [
            layer.index().to_string(),
            layer.operator().to_owned(),
            layer.output().to_string(),
            layer.kernel().unwrap_or("-").to_owned(),
            grouped(instructions),
            format!("{:.1}%", 100.0 * instructions as f64 / total as f64),
            if layer.macs() == 0 { "-".to_owned() } else { format!("{per_mac:.2}") },
        ]
    };
    let columns = [
        ("#", Right),
        ("operator", Left),
        ("output", Left),
        ("kernel", Left),
        ("instructions", Right),
        ("share", Right),
        ("per MAC", Right),
    ];
    table::print(&mut std::io::stdout(), columns, plan.layers().iter().zip(&costs).map(row))?;
    Ok(costs)
}

/// The layer of each step that the benchmark's input leads to.
fn layers_of_a_run(model: &Model, plan: &Plan<'_>) -> Result<Vec<usize>> {
    if plan.tests().next().is_none() {
        return Ok(plan.steps().collect());
    }
    ensure!(plan.bands().next().is_none(), "a model with both branches and bands has no profile");
    HostTarget::Cpu.with_instance(1, model, |Instance { runner, .. }| {
        let mut layers = Vec::new();
        runner.run_observed(&Samples::for_benchmark(model), &mut |layer| layers.extend(layer))?;
        Ok(layers)
    })
}

/// The layers add up to the whole, and the one with the most to do costs the most.
pub fn check() -> Result<()> {
    let path = workspace::digits_folder().join("digits.tflite");
    let options = &ModelOptions::default();
    let (costs, whole) = (print(&path, options, M4)?, bench::measure(&path, options, M4)?.instructions);
    let sum: u64 = costs.iter().sum();
    ensure!(sum.abs_diff(whole) * 50 <= whole, "the layers take {sum} instructions, but a run takes {whole}");

    let model = Model::load(&path)?;
    let plan = Plan::new(&model, &M4.kernels)?;
    let busiest = plan.layers().iter().zip(&costs).max_by_key(|(layer, _)| layer.macs());
    ensure!(busiest.map(|(_, cost)| cost) == costs.iter().max(), "the costs are not in the layers' order");
    Ok(())
}
