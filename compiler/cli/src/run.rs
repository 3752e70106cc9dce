//! `tensorlet run`.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tensorlet_cli::arguments::Run;
use tensorlet_cli::host::{HostTarget, Instance};
use tensorlet_cli::job::Job;
use tensorlet_cli::parallel::{self, Parallelism};
use tensorlet_cli::samples::{self, Samples};
use tensorlet_cli::writing::Results;
use tensorlet_cli::{escape, summary};
use tensorlet_compiler::Plan;

pub fn run(
    run: &Run<HostTarget>,
    trace: Option<&Path>,
    jobs: Option<usize>,
    out: &mut impl Write,
) -> Result<()> {
    let Job { model, inputs, .. } = Job::read(&run.model, &run.options, &run.inputs)?;
    if run.on != HostTarget::Cuda {
        run.options.warn_if_half_precision();
    }
    let model = if trace.is_some() { model.for_tracing() } else { model };
    let mut files = Results::default();

    let bar = progress_bar(inputs.count())?;
    let outputs = match trace {
        None => {
            let parallelism = Parallelism { threads: run.threads, jobs };
            parallel::run(run.on, parallelism, &model, &inputs, &|samples| bar.inc(samples as u64))?
        }
        Some(folder) => run.on.with_instance(run.threads, &model, |Instance { runner, plan, .. }| {
            let (mut outputs, names) = (inputs.blank_outputs(&model), trace_files(plan));
            check_for_other_trace(folder, &names)?;
            let mut layers = blank_trace(plan, &inputs)?;
            for sample in 0..inputs.count() {
                let written = runner.trace(&inputs, &mut outputs, sample)?;
                layers
                    .sample_mut(sample)
                    .zip(written)
                    .for_each(|(kept, written)| kept.copy_from_slice(&written));
                bar.inc(1);
            }
            files.add(&layers, folder, |number| names[number].clone())?;
            Ok(outputs)
        })?,
    };
    drop(bar);

    if let Some(folder) = &run.output {
        files.add_outputs(&model, &outputs, folder)?;
    }
    files.write(&run.sources())?;
    if run.output.is_none() {
        summary::print(out, &model, &outputs)?;
    }
    Ok(())
}

/// It shows only on a terminal, and until it is dropped.
fn progress_bar(samples: usize) -> Result<ProgressBar> {
    let bar = if samples > 1 { ProgressBar::new(samples as u64) } else { ProgressBar::hidden() };
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} samples, {eta} left")?;
    Ok(bar.with_style(style).with_finish(ProgressFinish::AndClear))
}

/// Its files would pass for some of this one's.
fn check_for_other_trace(folder: &Path, names: &[String]) -> Result<()> {
    let own: HashSet<_> = names.iter().collect();
    for entry in folder.read_dir().into_iter().flatten() {
        let name = entry?.file_name().to_string_lossy().into_owned();
        ensure!(
            !(name.starts_with("layer_") && name.ends_with(".npy")) || own.contains(&name),
            "{} holds another trace's {name:?}; empty it, or choose another folder",
            escape::path(folder)
        );
    }
    Ok(())
}

fn blank_trace(plan: &Plan<'_>, inputs: &Samples) -> Result<Samples> {
    let tensors: Vec<_> = plan.steps().map(|layer| plan.layers()[layer].output()).collect();
    samples::check_room("the layers of a trace", tensors.iter(), inputs.count())?;
    Ok(Samples::filled(tensors.iter(), inputs.axis(), || 0))
}

/// One for each step. A name has the layer's number in `inspect` and, in a loop, the iteration. Numbers have one width,
/// so that the files sort in order.
fn trace_files(plan: &Plan<'_>) -> Vec<String> {
    let padded = |number: usize, count: usize| format!("{number:00$}", (count - 1).to_string().len());
    let mut runs = vec![0; plan.layers().len()];
    let name = |number: usize| {
        let layer = &plan.layers()[number];
        let stem = format!("layer_{}_{}", padded(number, plan.layers().len()), layer.operator());
        runs[number] += 1;
        match layer.iterations() {
            1 => format!("{stem}.npy"),
            count => format!("{stem}_{}.npy", padded(runs[number] - 1, count)),
        }
    };
    plan.steps().map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trace_that_is_too_large_is_refused_before_it_is_made() -> Result<()> {
        let model = tensorlet_compiler::Model::load("../../firmware-examples/digits/model/digits.tflite")?;
        let plan = Plan::new(&model, &tensorlet::Reference)?;
        let most = (2 << 30) / plan.layers().iter().map(|layer| layer.output().bytes()).sum::<usize>();
        let refusal = blank_trace(&plan, &Samples::filled([].iter(), Some(most + 1), || 0)).err();
        assert!(refusal.is_some_and(|it| it.to_string().ends_with(&format!("at most {most} samples"))));
        Ok(())
    }
}
