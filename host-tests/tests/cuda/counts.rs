//! What `cargo xtask bench --on cuda-sim` reports.

use anyhow::Result;
use host_tests::cuda_sim;
use host_tests::gpu_counts::Inference;
use tensorlet_compiler::{Model, Plan};

use crate::{digits, orin};

#[test]
fn each_launch_is_counted_once_and_for_its_own_layer() -> Result<()> {
    let (gpu, model) = (orin(), digits());
    let (counts, plan) = (Inference::count(&model, &gpu)?, Plan::new(&model, &gpu)?);
    let kernels = counts.layers.iter().map(|layer| match &layer.launches[..] {
        [only] => only.kernel,
        others => panic!("{} has {others:?}", layer.operator),
    });
    assert_eq!(kernels.collect::<Vec<_>>(), cuda_sim::kernels());
    assert_eq!(counts.launches, plan.layers().len());
    let instructions = cuda_sim::launches().into_iter().map(|launch| launch.counts.warp_instructions);
    assert_eq!(counts.warp_instructions, instructions.sum::<u64>());
    Ok(())
}

#[test]
fn the_share_has_neither_padding_nor_depthwise_layers() -> Result<()> {
    let gpu = orin();
    let load = |name: &str| Model::load(format!("cases/{name}/model.tflite"));
    let dense = load("conv_3x3_same_relu6")?;
    let counts = Inference::count(&dense, &gpu)?;
    let padded: u64 = cuda_sim::launches().iter().map(|launch| launch.counts.mma_macs).sum();
    let macs = Plan::new(&dense, &gpu)?.layers()[0].macs();
    assert!(padded > macs);
    assert_eq!((counts.layers[0].tensor_core_macs, counts.tensor_core_share), (macs, 1.0));

    let plain = Inference::count(&dense, &gpu.without_tensor_cores())?;
    assert_eq!((plain.layers[0].dense_macs, plain.tensor_core_share), (macs, 0.0));
    assert_eq!(Inference::count(&load("depthwise_3x3")?, &gpu)?.layers[0].dense_macs, 0);
    Ok(())
}
