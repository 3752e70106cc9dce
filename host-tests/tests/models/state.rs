//! `Options::state`, through a `Runner` and in generated code.

use anyhow::{Result, ensure};
use host_tests::{Case, Loaded};
use tensorlet::{Cpu, KernelSet};
use tensorlet_cli::host::{HostTarget, infer};
use tensorlet_compiler::{Generated, HostMemory, Model, Options, Plan, Runner, State};

fn undecided(case: &str) -> Result<Model> {
    Ok(Model::load(format!("cases/{case}/model.tflite"))?)
}

#[test]
fn a_second_run_of_an_lstm_needs_the_choice_or_a_reset() -> Result<()> {
    let model = undecided("lstm_int8")?;
    let plan = Plan::new(&model, &Cpu::detect())?;
    let mut memory = HostMemory::new(plan.memory_bytes());
    let mut runner = Runner::new(Cpu::detect(), &plan, memory.view_mut())?;
    for _ in 0..2 {
        for (index, input) in model.inputs().enumerate() {
            runner.write_input_bytes(index, &vec![0; input.bytes()])?;
        }
        runner.run()?;
        for refusal in [runner.run().unwrap_err(), runner.run_traced().unwrap_err()] {
            assert!(refusal.to_string().contains("`Options::state(State::Reset)`"), "{refusal}");
        }
        runner.reset()?;
    }
    Ok(())
}

#[test]
fn only_an_lstm_whose_state_could_last_needs_the_choice_to_build() -> Result<()> {
    for (case, needs_choice) in [
        ("lstm_int8", true),
        ("recurrent_float32", true),
        ("recurrent_state_made_in_each_run", false),
        ("svdf_int8", false),
        ("variables_streaming_buffer", false),
    ] {
        let refusal = Generated::new("model", &undecided(case)?, KernelSet::Dsp).err();
        assert_eq!(
            refusal.map(|it| it.to_string().contains("--state")),
            needs_choice.then_some(true),
            "{case}"
        );
    }
    Ok(())
}

#[test]
fn with_reset_every_run_is_a_first_run_and_no_state_is_kept() -> Result<()> {
    let mut stateful = 0;
    for case in Case::own()? {
        let Some(Loaded { path, model, inputs, .. }) = case.load()? else { continue };
        let plan = Plan::new(&model, &Cpu::detect())?;
        if plan.state_bytes() == 0 {
            continue;
        }
        stateful += 1;
        let (mut memory, mut expected) = (HostMemory::new(plan.memory_bytes()), inputs.blank_outputs(&model));
        let mut runner = Runner::new(Cpu::detect(), &plan, memory.view_mut())?;
        for sample in 0..inputs.count() {
            runner.reset()?;
            infer(&mut runner, &inputs, &mut expected, sample)?;
        }
        for options in [Options::new(), Options::new().reuse_inputs()] {
            let afresh = Model::load_with(&path, &options.state(State::Reset))?;
            let outputs = HostTarget::Cpu.run(&afresh, &inputs)?;
            ensure!(outputs == expected, "{} gives other outputs", case.name());
            ensure!(Plan::new(&afresh, &KernelSet::Dsp)?.state_bytes() == 0, "{} keeps state", case.name());
        }
    }
    ensure!(stateful > 0, "no case has state");
    Ok(())
}
