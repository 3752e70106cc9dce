//! A session never computes from, or hands out, whatever happens to lie in its arena.

use anyhow::{Result, ensure};
use host_tests::{Case, Loaded};
use tensorlet::{Cpu, KernelSet};
use tensorlet_compiler::{Error, Model, Options, Plan, Session};

fn refusal(outcome: Result<(), Error>) -> String {
    outcome.unwrap_err().to_string()
}

fn outputs_of_a_fresh_run(session: &mut Session<Cpu>) -> Result<Vec<Vec<u8>>> {
    session.reset()?;
    session.run()?;
    let mut outputs: Vec<_> = session.outputs().map(|output| vec![0; output.bytes()]).collect();
    outputs.iter_mut().enumerate().try_for_each(|(index, bytes)| session.read_output_bytes(index, bytes))?;
    Ok(outputs)
}

#[test]
fn a_second_run_finds_every_input_as_it_was() -> Result<()> {
    for case in Case::own()? {
        let Some(Loaded { model, inputs, .. }) = case.load()? else { continue };
        let session = &mut Session::from_model(&model, Cpu::detect())?;
        inputs
            .sample(0)
            .enumerate()
            .try_for_each(|(index, bytes)| session.write_input_bytes(index, bytes))?;
        ensure!(
            outputs_of_a_fresh_run(session)? == outputs_of_a_fresh_run(session)?,
            "{} differs",
            case.name()
        );
    }
    Ok(())
}

#[test]
fn what_holds_no_values_is_refused() -> Result<()> {
    let (input, output) = (&[1_i8; 6], &mut [0_i8; 6]);
    let mut session = Session::load("cases/signature_names/model.tflite", Cpu::detect())?;
    session.write_input(0, input)?;
    assert_eq!(refusal(session.run()), "input 1 has not been written");
    assert_eq!(refusal(session.read_output(0, output)), "the model has not run, so it has no outputs");
    session.write_input(1, input)?;
    session.run()?;
    // The inputs lie within the second output, which joins them.
    session.write_input(1, input)?;
    assert!(refusal(session.read_output(1, &mut [0_i8; 12])).contains("overwrote the outputs"));
    session.run()?;
    Ok(session.read_output(0, output)?)
}

#[test]
fn reuse_takes_less_memory_and_needs_a_fresh_fill() -> Result<()> {
    const PATH: &str = "cases/conv_1d/model.tflite";
    let (keeping, reusing) = (Model::load(PATH)?, Model::load_with(PATH, &Options::new().reuse_inputs())?);
    let arena = |model| Plan::new(model, &KernelSet::Dsp).map(|plan| plan.arena_bytes());
    assert!(arena(&reusing)? < arena(&keeping)?);

    let (input, output, kept) = (&[1_i8; 60], &mut [0_i8; 45], &mut [0_i8; 45]);
    let mut session = Session::from_model(&reusing, Cpu::detect())?;
    session.write_input(0, input)?;
    session.run()?;
    assert!(refusal(session.run()).starts_with("the last run overwrote input 0"));
    session.read_output(0, output)?;
    session.write_input(0, input)?;
    assert!(refusal(session.read_output(0, output)).contains("overwrote the outputs"));
    session.run()?;

    let mut session = Session::from_model(&keeping, Cpu::detect())?;
    session.write_input(0, input)?;
    session.run()?;
    session.write_input(0, &[2_i8; 60])?;
    session.read_output(0, kept)?;
    assert_eq!(kept, output);
    Ok(())
}
