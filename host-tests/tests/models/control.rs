//! Loops that reach their bound, and custom operators, in a session on each backend.

use anyhow::{Context, Result};
use host_tests::cuda_sim;
use tensorlet::{Allocate, Cpu, DType, ErrorKind, KernelSet, Reference};
use tensorlet_compiler::{CustomCall, CustomOutput, Generated, Model, Options, Session};
use tensorlet_cuda::Cuda;

const COLLATZ: &str = "cases/while_on_data/model.tflite";
const CUSTOM: &str = "cases/refuse_onnx_custom_operators_with_no_shapes/model.onnx";
const PEAKS: &str = "../firmware-examples/stepping/model/peaks.tflite";

fn gpu() -> Result<Cuda> {
    cuda_sim::install();
    Ok(Cuda::new(0)?)
}

fn refusal(path: &str, options: &Options) -> String {
    Model::load_with(path, options).err().map(|error| error.to_string()).unwrap_or_default()
}

/// From 6, the sequence takes eight steps to reach 1. From 7, it takes sixteen.
fn a_loop_may_take_its_bound_and_no_more(backend: impl Allocate) -> Result<()> {
    let mut session = Session::load_with(COLLATZ, backend, &Options::new().max_iterations(8))?;
    let mut run = |start: i32| {
        let mut result = [0_i32; 2];
        session.write_input(0, &[start])?;
        session.run().and_then(|()| session.read_output(0, &mut result)).map(|()| result)
    };
    let first = run(6)?;
    let fault = run(7).err().context("sixteen iterations passed for eight")?;
    assert_eq!(fault.to_string(), format!("loop: {}", ErrorKind::Unending { bound: 8 }));
    assert_eq!(run(6)?, first);
    Ok(())
}

#[test]
fn a_loop_that_would_pass_its_bound_is_a_fault() -> Result<()> {
    a_loop_may_take_its_bound_and_no_more(Reference)?;
    a_loop_may_take_its_bound_and_no_more(Cpu::new())?;
    a_loop_may_take_its_bound_and_no_more(gpu()?)?;
    let mut session = Session::load_with(COLLATZ, Reference, &Options::new().max_iterations(7))?;
    session.write_input(0, &[6])?;
    assert!(session.run().is_err());
    Ok(())
}

#[test]
fn a_row_past_a_lists_end_and_a_negative_exponent_are_faults() -> Result<()> {
    let mut session = Session::load("cases/while_collecting_powers/model.tflite", Reference)?;
    for (rows, exponent, is_fault) in [(4, 0, false), (5, 0, true), (1, -1, true), (0, -1, false)] {
        session.write_input(0, &[rows])?;
        session.write_input(1, &[1, exponent, 1])?;
        assert_eq!(session.run().is_err(), is_fault, "{rows} rows, and an exponent of {exponent}");
    }
    Ok(())
}

fn described() -> Options {
    Options::new()
        .custom_output("test::Mix", CustomOutput::like_input(0))
        .custom_output("test::Mix", CustomOutput::shape(&[]).dtype(DType::Bool))
        .custom_output("test::Mix#3", CustomOutput::shape(&[2, 3]))
        .custom_output("test::Mix#3", CustomOutput::shape(&[1]).dtype(DType::I64))
}

/// Gives `gain * (a + c)`. A second output of `bool` says whether its first element is positive.
fn mix(mut call: CustomCall<'_>) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let operator = call.operator();
    let (a, c, mixed) = (call.input::<f32>(0)?, call.input::<f32>(2)?, call.output::<f32>(0)?);
    assert_eq!(operator.inputs()[1].shape(), [0]);
    assert!(call.input::<i32>(0).is_err() && call.input::<f32>(3).is_err() && call.output::<f32>(0).is_err());
    if a[0].is_nan() {
        return Err("not a number".into());
    }
    let gain = operator.float("gain").ok_or("there is no gain")?;
    mixed.iter_mut().zip(a.iter().zip(c)).for_each(|(mixed, (a, c))| *mixed = gain * (a + c));
    if let Ok([is_positive]) = call.output::<bool>(1) {
        assert_eq!(operator.inputs()[0].shape(), [3, 2]);
        assert_eq!((operator.integers("taps"), operator.integer("taps")), (Some(&[1, -2][..]), None));
        assert_eq!(
            (Vec::from_iter(operator.texts("modes")), operator.floats("table")),
            (vec!["a", "b"], Some(&[0.5][..]))
        );
        *is_positive = mixed[0] > 0.0;
    }
    Ok(())
}

fn functions_get_their_operands_and_settings(backend: impl Allocate) -> Result<()> {
    let mut session = Session::load_with(CUSTOM, backend, &described())?;
    session.write_input(0, &[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
    assert!(session.run().is_err_and(|error| error.to_string().contains("`Session::define`")));
    assert!(session.define("Mix", mix).is_err());
    session.define("test::Mix", mix)?;
    let mut run = |x: [f32; 6]| {
        let mut y = [0.0_f32; 6];
        session.write_input(0, &x)?;
        session.run().and_then(|()| session.read_output(0, &mut y)).map(|()| y)
    };
    // The transposed input is [1, 4, 2, 5, 3, 6], and the branch calls the function again.
    assert_eq!(run([1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?, [-5.0, -18.0, -11.0, -24.0, -17.0, -30.0]);
    assert_eq!(run([-1.0; 6])?, [1.0; 6]);
    let fault = run([f32::NAN; 6]).err().context("the failure was lost")?;
    assert_eq!(fault.to_string(), r#"the custom operator "test::Mix" failed: not a number"#);
    Ok(())
}

#[test]
fn a_session_calls_custom_operators() -> Result<()> {
    functions_get_their_operands_and_settings(Reference)?;
    functions_get_their_operands_and_settings(Cpu::new())?;
    functions_get_their_operands_and_settings(gpu()?)
}

#[test]
fn each_list_of_types_has_a_method_of_its_own() -> Result<()> {
    let generated = Generated::new("model", &Model::load_with(CUSTOM, &described())?, KernelSet::Portable)?;
    for (method, last) in
        [("fn custom_test_mix(", "output_1: &mut [bool])"), ("fn custom_test_mix_1(", "&mut [i64])")]
    {
        assert!(
            generated.source().lines().any(|line| line.contains(method) && line.contains(last)),
            "{method}"
        );
    }
    Ok(())
}

#[test]
fn outputs_that_do_not_fit_the_operator_are_refused() {
    let given = |outputs: [CustomOutput; 2]| {
        refusal(
            PEAKS,
            &outputs.into_iter().fold(Options::new(), |options, it| options.custom_output("Peaks", it)),
        )
    };
    let (like, one) = (CustomOutput::like_input, || CustomOutput::shape(&[1]));
    for (refusal, words) in [
        (refusal(PEAKS, &Options::new()), r#"--custom-output "Peaks=1,8" --custom-output "Peaks=1""#),
        (
            refusal(PEAKS, &Options::new().custom_output("Peaks", one())),
            "2 outputs, and was given shapes for 1",
        ),
        (given([like(1), one()]), "like input 1, and it has 1"),
        (given([like(0).dtype(DType::F32), one()]), "is int8, and was given the type float32"),
        (given([CustomOutput::shape(&[usize::MAX, 2]), one()]), "the limit is"),
    ] {
        assert!(refusal.contains(words), "{refusal}");
    }
}
