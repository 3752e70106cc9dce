//! Plans, the runner's refusals, and generated code.

use anyhow::Result;
use host_tests::{Case, Deferred};
use tensorlet::hook::Kernels;
use tensorlet::{Backend, Cpu, Host, KernelSet, Reference};
use tensorlet_compiler::{Generated, HostMemory, Model, Plan, Runner, Session};

const DIGITS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../firmware-examples/digits/model/digits.tflite");

#[test]
fn a_plan_outlives_its_model() -> Result<()> {
    let plan: Plan<'static> = Plan::new(&Model::load(DIGITS)?, &Reference)?;
    let mut memory = HostMemory::new(plan.memory_bytes());
    let mut runner = Runner::new(Reference, &plan, memory.view_mut())?;
    runner.write_input(0, &[0_i8; 64])?;
    assert_eq!(runner.run_traced()?.len(), plan.layers().len());
    Ok(())
}

#[test]
fn a_plan_for_other_kernels_is_refused() -> Result<()> {
    fn check(planned: &impl Kernels, backend: impl Backend<Memory = Host>) -> Result<()> {
        let model = Model::load(DIGITS)?;
        let (plan, given) = (Plan::new(&model, planned)?, backend.name());
        let mut memory = HostMemory::new(4 * plan.memory_bytes());
        let refusal = Runner::new(backend, &plan, memory.view_mut()).err().map(|error| error.to_string());
        let planned = planned.name();
        let expected = format!("the plan is for the {planned} kernels, and cannot run on the {given} ones");
        assert_eq!(refusal, Some(expected));
        Ok(())
    }
    check(&KernelSet::Dsp, Cpu::new())?;
    check(&Reference, Cpu::new())?;
    check(&Cpu::new(), Reference)?;
    check(&Deferred::default(), Reference)
}

#[test]
fn a_runner_refuses_the_wrong_port_type_or_length() -> Result<()> {
    let model = Model::load(DIGITS)?;
    let plan = Plan::new(&model, &Cpu::new())?;
    let mut memory = HostMemory::new(plan.memory_bytes());
    let mut runner = Runner::new(Cpu::new(), &plan, memory.view_mut())?;
    for (outcome, words) in [
        (runner.write_input(1, &[0_i8; 64]), "there is no input 1: the model has 1"),
        (runner.write_input(0, &[0_u8; 64]), "but the slice holds uint8"),
        (runner.write_input(0, &[0_i8; 63]), "64 bytes, but the buffer has 63"),
        (runner.read_output(1, &mut [0_i8; 10]), "there is no output 1: the model has 1"),
        (runner.read_output(0, &mut [0_f32; 10]), "but the slice holds float32"),
        (runner.read_output(0, &mut [0_i8; 11]), "10 bytes, but the buffer has 11"),
    ] {
        let message = outcome.expect_err(words).to_string();
        assert!(message.contains(words), "{message}");
    }
    Ok(())
}

#[test]
fn every_convolution_of_digits_gets_a_dsp_kernel() -> Result<()> {
    let model = Model::load(DIGITS)?;
    let plan = Plan::new(&model, &KernelSet::Dsp)?;
    let convolutions: Vec<_> = plan.layers().iter().filter(|layer| layer.macs() > 0).collect();
    assert!(!convolutions.is_empty());
    for layer in convolutions {
        let kernel = layer.kernel();
        assert!(kernel.is_some_and(|name| name.starts_with("dsp_")), "layer {}: {kernel:?}", layer.index());
    }
    Ok(())
}

#[test]
fn generated_code_is_repeatable_and_safe() -> Result<()> {
    let mut paths = vec![(DIGITS.into(), Default::default())];
    for case in Case::own()? {
        paths.extend(case.load()?.map(|loaded| (loaded.path, loaded.options)));
    }
    for (number, (path, options)) in paths.into_iter().enumerate() {
        // Loaded twice, so that every hash map has a new order. The sets take turns at the second.
        let [model, again] = [options.load(&path)?, options.load(&path)?];
        for (turn, &kernels) in KernelSet::ALL.iter().enumerate() {
            let first = Generated::new("model", &model, kernels)?;
            if turn == number % KernelSet::ALL.len() {
                assert!(
                    first == Generated::new("model", &again, kernels)?,
                    "{} differs for {kernels}",
                    path.display()
                );
            }
            assert!(first.source().contains("pub struct Model"), "{}", path.display());
            let code = first.source().lines().filter(|line| !line.trim_start().starts_with("//"));
            let mut words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
            assert!(!words.any(|word| word == "unsafe"), "{} is unsafe for {kernels}", path.display());
        }
    }
    Ok(())
}

/// The batch norms stay, since to fold them into integer layers would change the results.
#[test]
fn an_int8_network_from_pytorch_transposes_only_its_input() -> Result<()> {
    let model = Model::load(concat!(env!("CARGO_MANIFEST_DIR"), "/models/torch_cnn_int8.tflite"))?;
    let plan = Plan::new(&model, &KernelSet::Dsp)?;
    assert_eq!(
        Vec::from_iter(plan.layers().iter().map(|layer| layer.operator())).join(" "),
        "TRANSPOSE CONV_2D MUL ADD MAX_POOL_2D CONV_2D MUL ADD MEAN FULLY_CONNECTED"
    );
    Ok(())
}

#[test]
fn a_spelled_out_log_softmax_keeps_a_probability_near_one() -> Result<()> {
    let mut session = Session::load(
        concat!(env!("CARGO_MANIFEST_DIR"), "/cases/onnx_confident_classes/model.onnx"),
        Reference,
    )?;
    let mut logs = [0.0_f32; 6];
    session.write_input(0, &[0.0_f32, -18.0, -18.0, 0.0, -18.0, -18.0])?;
    session.run()?;
    session.read_output(0, &mut logs)?;
    assert!((logs[0] / (-2.0 * (-18.0_f32).exp()) - 1.0).abs() < 1e-6, "{logs:?}");
    Ok(())
}

/// The case also has near misses of each kind, which must stay as they are.
#[test]
fn what_a_float_model_spells_out_becomes_one_layer() -> Result<()> {
    let model = Model::load(concat!(env!("CARGO_MANIFEST_DIR"), "/cases/onnx_spelled_out/model.onnx"))?;
    let plan = Plan::new(&model, &Reference)?;
    let routines: Vec<_> = plan.layers().iter().map(|layer| layer.routine(plan.kernels())).collect();
    let recognised = [
        ("layer_norm: f32", 3),
        ("rms_norm: f32", 2),
        ("math: f32 Math Gelu", 2),
        ("math: f32 Math GeluTanh", 1),
        ("math: f32 Math Silu", 1),
        ("attention: float32 float32", 3),
    ];
    let missed = [
        ("math: f32 Math Sqrt", 1),
        ("math: f32 Math Erf", 1),
        ("float_softmax: f32", 1),
        ("contract: f32 f32", 2),
    ];
    for (routine, count) in recognised.into_iter().chain(missed) {
        assert_eq!(
            routines.iter().filter(|found| found.trim_end_matches(" nested") == routine).count(),
            count,
            "{routine} in {routines:#?}"
        );
    }
    Ok(())
}
