//! Quantised ONNX models run on integers. Their results are held to ONNX Runtime's by the recorded cases.

use anyhow::Result;
use tensorlet::DType::{self, F32, I8, U8};
use tensorlet::{KernelSet, Quantization};
use tensorlet_compiler::{Model, Plan, TensorInfo};

fn load(case: &str) -> Result<Model> {
    Ok(Model::load(format!("cases/onnx_{case}/model.onnx"))?)
}

/// The operator of each layer that reads or writes `dtype`.
fn operators_on(model: &Model, dtype: DType) -> Result<Vec<String>> {
    let plan = Plan::new(model, &KernelSet::Dsp)?;
    let layers = plan.layers().iter();
    let found = layers.filter(|layer| layer.inputs().chain([layer.output()]).any(|it| it.dtype() == dtype));
    Ok(found.map(|layer| layer.operator().to_owned()).collect())
}

#[test]
fn a_qdq_network_has_floats_and_uint8_only_at_its_ports() -> Result<()> {
    let model = load("qdq_network")?;
    assert_eq!(operators_on(&model, F32)?, ["QuantizeLinear", "DequantizeLinear"]);
    assert_eq!(operators_on(&model, U8)?, ["QuantizeLinear"]);
    // These are part of the layers beside them.
    let on_int8 = operators_on(&model, I8)?;
    assert!(!on_int8.iter().any(|it| ["Relu", "Clip", "Pad"].contains(&&it[..])), "{on_int8:?}");
    Ok(())
}

#[test]
fn its_layers_take_the_tuned_int8_kernels_of_a_cortex_m4() -> Result<()> {
    let model = load("qdq_network")?;
    let plan = Plan::new(&model, &KernelSet::Dsp)?;
    let layers = plan.layers().iter().filter(|layer| layer.macs() > 0);
    let is_tuned = layers.map(|layer| layer.kernel().is_some_and(|name| name.starts_with("dsp_i8_")));
    assert_eq!(Vec::from_iter(is_tuned), [true; 3]);
    Ok(())
}

#[test]
fn operator_form_needs_no_floats() -> Result<()> {
    assert_eq!(operators_on(&load("quantized_operators")?, F32)?, [""; 0]);
    Ok(())
}

#[test]
fn ports_say_what_their_integers_stand_for() -> Result<()> {
    let model = load("quantized_operators")?;
    let inputs = model.inputs().map(TensorInfo::quantization);
    assert!(inputs.eq([Quantization::new(0.03, 120), Quantization::new(0.008, 128)].map(Some)));

    // The later outputs are floats, or have a scale for each row, or one that is computed.
    let found: Vec<_> = load("quantize_linear")?.outputs().map(TensorInfo::quantization).collect();
    assert_eq!(found[..3], [3, 101, -7].map(|zero_point| Some(Quantization::new(0.5, zero_point))));
    assert_eq!(found[3..], [None; 7]);
    Ok(())
}

#[test]
fn weights_behind_a_dequantisation_stay_narrow_in_a_float_layer() -> Result<()> {
    let model = load("dynamic_quantization")?;
    let plan = Plan::new(&model, &KernelSet::Dsp)?;
    let kernels: Vec<_> = plan.layers().iter().filter_map(|it| it.kernel().map(str::to_owned)).collect();
    assert!(matches!(&kernels[..], [name] if name.starts_with("dsp_f32_w8_")), "{kernels:?}");
    Ok(())
}
