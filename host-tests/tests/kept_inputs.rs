//! A `Runner` never computes from, or hands out, whatever happens to lie in its arena.

use anyhow::{Context, Result, ensure};
use host_tests::{Case, Loaded};
use tensorlet::Cpu;
use tensorlet_cli::host::infer;
use tensorlet_compiler::{Error, HostMemory, Model, Options, Plan, Runner};

fn with_runner(model: &Model, work: impl FnOnce(&mut Runner<'_, Cpu>) -> Result<()>) -> Result<()> {
    let plan = Plan::new(model, &Cpu::detect())?;
    let mut memory = HostMemory::new(plan.memory_bytes());
    work(&mut Runner::new(Cpu::detect(), &plan, memory.view_mut())?)
}

fn refusal(outcome: Result<(), Error>) -> String {
    outcome.unwrap_err().to_string()
}

#[test]
fn a_second_run_finds_every_input_as_it_was() -> Result<()> {
    for case in Case::own()? {
        let Some(Loaded { model, inputs, .. }) = case.load()? else { continue };
        with_runner(&model, |runner| {
            let mut first = inputs.blank_outputs(&model);
            infer(runner, &inputs, &mut first, 0)?;
            runner.reset()?;
            runner.run()?;
            for (index, first) in first.sample(0).enumerate() {
                let mut second = vec![0; first.len()];
                runner.read_output_bytes(index, &mut second)?;
                ensure!(second == first, "output {index} differs");
            }
            Ok(())
        })
        .with_context(|| case.name())?;
    }
    Ok(())
}

#[test]
fn what_holds_no_values_is_refused() -> Result<()> {
    let (input, output) = (&[1_i8; 6], &mut [0_i8; 6]);
    with_runner(&Model::load("cases/signature_names/model.tflite")?, |runner| {
        runner.write_input(0, input)?;
        assert_eq!(refusal(runner.run()), "input 1 has not been written");
        assert_eq!(refusal(runner.read_output(0, output)), "the model has not run, so it has no outputs");
        runner.write_input(1, input)?;
        runner.run()?;
        // The inputs lie within the second output, which joins them.
        runner.write_input(1, input)?;
        assert!(refusal(runner.read_output(1, &mut [0_i8; 12])).contains("overwrote the outputs"));
        runner.run()?;
        Ok(runner.read_output(0, output)?)
    })
}

#[test]
fn reuse_takes_less_memory_and_needs_a_fresh_fill() -> Result<()> {
    const PATH: &str = "cases/conv_1d/model.tflite";
    let (keeping, reusing) = (Model::load(PATH)?, Model::load_with(PATH, &Options::new().reuse_inputs())?);
    let arena = |model| Plan::new(model, &tensorlet::KernelSet::Dsp).map(|plan| plan.arena_bytes());
    assert!(arena(&reusing)? < arena(&keeping)?);

    let (input, output) = (&[1_i8; 60], &mut [0_i8; 45]);
    with_runner(&reusing, |runner| {
        runner.write_input(0, input)?;
        runner.run()?;
        assert!(refusal(runner.run()).starts_with("the last run overwrote input 0"));
        runner.read_output(0, output)?;
        runner.write_input(0, input)?;
        assert!(refusal(runner.read_output(0, output)).contains("overwrote the outputs"));
        Ok(runner.run()?)
    })?;
    with_runner(&keeping, |runner| {
        runner.write_input(0, input)?;
        runner.run()?;
        runner.write_input(0, &[2_i8; 60])?;
        let mut kept = [0_i8; 45];
        runner.read_output(0, &mut kept)?;
        assert_eq!(kept, *output);
        Ok(())
    })
}
