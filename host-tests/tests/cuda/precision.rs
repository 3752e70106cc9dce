//! Float models in half precision.

use anyhow::{Context, Result};
use host_tests::gpu_counts::Inference;
use tensorlet::{Allocate, Array, Cpu, DType};
use tensorlet_cli::host::HostTarget;
use tensorlet_compiler::{Model, Options, Plan, Precision, Session};

use crate::{case, orin};

#[test]
fn halved_models_run_on_tensor_cores_and_stay_close() -> Result<()> {
    for name in ["onnx_fused_detector", "onnx_fused_encoder"] {
        let case = case(name)?.in_half_precision();
        let job = case.load()?.context("it runs")?;
        assert_eq!(Inference::count(&job.model, &orin())?.tensor_core_share, 1.0, "{name}");
        case.compare(&job.model, &HostTarget::Cuda.run(&job.model, &job.inputs)?).context(name)?;
    }
    Ok(())
}

#[test]
fn angles_tiny_weights_masks_and_indices_keep_their_digits() -> Result<()> {
    let case = case("onnx_beyond_half_precision")?.in_half_precision();
    let job = case.load()?.context("it runs")?;
    assert!(Inference::count(&job.model, &orin())?.tensor_core_share > 0.5);
    case.compare(&job.model, &HostTarget::Cuda.run(&job.model, &job.inputs)?)
}

fn growing(options: Options) -> Result<Model> {
    Ok(Model::load_with("cases/onnx_growing_activations/model.onnx", &options)?)
}

fn in_half() -> Options {
    Options::new().precision(Precision::F16)
}

#[test]
fn only_a_gpu_that_is_asked_keeps_activations_in_f16() -> Result<()> {
    let has_halves = |plan: Plan<'_>| plan.layers().iter().any(|it| it.output().dtype() == DType::F16);
    assert!(has_halves(Plan::new(&growing(in_half())?, &orin())?));
    assert!(!has_halves(Plan::new(&growing(Options::new())?, &orin())?));
    assert!(!has_halves(Plan::new(&growing(in_half())?, &Cpu::new())?));
    Ok(())
}

fn run_on(session: &mut Session<impl Allocate>, value: f32) -> Result<[f32; 32]> {
    let mut results = [0.0; 32];
    session.write_input("x", &[value; 144])?;
    session.run()?;
    session.read_output("y", &mut results)?;
    Ok(results)
}

#[test]
fn an_overflow_is_an_error_that_names_its_layer() -> Result<()> {
    for gpu in [orin(), orin().without_tensor_cores()] {
        let mut session = Session::from_model(&growing(in_half())?, gpu)?;
        let before = run_on(&mut session, 1.0)?;
        // The first is too large only as the first layer's input, whose results are smaller.
        for (value, layer) in [(7e4, "operator 0 (Conv)"), (5e3, "operator 1 (Conv)")] {
            let error = format!("{:#}", run_on(&mut session, value).expect_err("it overflows"));
            assert!(error.contains(layer) && error.contains("65504"), "{error}");
            assert_eq!(run_on(&mut session, 1.0)?, before);
        }
    }
    let in_single = run_on(&mut Session::from_model(&growing(Options::new())?, orin())?, 7e4)?;
    assert!(in_single.iter().all(|result| result.is_finite()));
    Ok(())
}

#[test]
fn reading_an_earlier_run_does_not_hide_a_later_overflow() -> Result<()> {
    let gpu = orin();
    let mut session = Session::from_model(&growing(in_half())?, gpu.clone())?;
    let [mut good, mut bad] = [gpu.mapped::<f32, 1>([32])?, gpu.mapped([32])?];
    let inputs = [gpu.to_device(&Array::new([1.0_f32; 144]))?, gpu.to_device(&Array::new([5e3; 144]))?];
    session.submit(&[inputs[0].bytes()?], &mut [good.bytes_mut()?])?;
    session.submit(&[inputs[1].bytes()?], &mut [bad.bytes_mut()?])?;
    // The stand-in runs both only when the second is awaited, where a GPU may have done so at any time.
    assert!(gpu.host_slice(&mut bad).is_err());
    assert!(gpu.host_slice(&mut good).is_err() && gpu.host_slice(&mut bad).is_err());
    assert!(session.wait().is_err());
    assert!(gpu.host_slice(&mut good)?.iter().all(|result| result.is_finite()));
    Ok(())
}
