//! Which layers a GPU's schedule joins. The recorded cases check their results.

use anyhow::Result;
use tensorlet::Reference;
use tensorlet_cli::host::HostTarget;
use tensorlet_compiler::{Model, Plan};

use crate::{orin, recorded};

/// The operator of each layer on a GPU.
fn operators(model: &Model) -> Result<String> {
    let plan = Plan::new(model, &orin())?;
    Ok(plan.layers().iter().map(|layer| layer.operator()).collect::<Vec<_>>().join(" "))
}

#[test]
fn activations_residuals_and_concatenations_take_no_layer() -> Result<()> {
    // The last layer transposes.
    let expected = "Conv Conv Conv MaxPool MaxPool Conv Conv";
    assert_eq!(operators(&recorded("onnx_fused_detector")?.model)?, expected);
    Ok(())
}

#[test]
fn an_encoder_has_one_product_for_q_k_and_v_and_one_layer_for_attention() -> Result<()> {
    let expected = "LayerNormalization MatMul MatMul MatMul LayerNormalization MatMul MatMul";
    assert_eq!(operators(&recorded("onnx_fused_encoder")?.model)?, expected);
    Ok(())
}

#[test]
fn a_result_that_is_needed_as_it_is_ends_its_layer() -> Result<()> {
    let operators = operators(&recorded("onnx_fused_and_apart")?.model)?;
    // The first is a chain of five ops, and the third a chain of two.
    let elementwise: Vec<_> = operators.split(' ').filter(|&operator| operator != "Conv").collect();
    assert_eq!(elementwise, ["Add", "Sigmoid", "Max", "Add"]);
    Ok(())
}

#[test]
fn a_chain_keeps_a_result_that_it_reads_twice() -> Result<()> {
    assert_eq!(operators(&recorded("onnx_fused_fork")?.model)?, "Mul");
    Ok(())
}

#[test]
fn what_no_input_changes_takes_no_layer() -> Result<()> {
    assert_eq!(operators(&recorded("onnx_fused_grid")?.model)?, "Add ReduceMax");
    Ok(())
}

#[test]
fn fused_integers_keep_their_bits() -> Result<()> {
    let job = recorded("onnx_fused_integers")?;
    assert_eq!(operators(&job.model)?, "QuantizeLinear Conv Conv Conv Sub TRANSPOSE");
    let [fused, apart] = [HostTarget::Cuda, HostTarget::Reference].map(|on| on.run(&job.model, &job.inputs));
    let (fused, apart) = (fused?, apart?);
    assert!((0..job.inputs.count()).all(|sample| fused.sample(sample).eq(apart.sample(sample))));
    Ok(())
}

#[test]
fn a_trace_has_the_layers_of_every_other_backend() -> Result<()> {
    let model = recorded("onnx_fused_detector")?.model.for_tracing();
    let outputs = |plan: Plan<'_>| plan.layers().iter().map(|it| it.output().to_string()).collect::<Vec<_>>();
    assert_eq!(outputs(Plan::new(&model, &orin())?), outputs(Plan::new(&model, &Reference)?));
    Ok(())
}
