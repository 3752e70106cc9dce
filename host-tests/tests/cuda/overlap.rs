//! On a Thor, a kernel starts before the one that it depends on has ended. The stand-in driver fails one that waits too late.

use anyhow::Result;
use host_tests::{Loaded, cuda_sim};
use tensorlet_cli::host::infer;
use tensorlet_compiler::{Plan, Runner};
use tensorlet_cuda::Cuda;

use crate::case;

const ORIN: usize = 0;
const THOR: usize = 3;

/// Checks a case's outputs, and gives the edges of its graph on which kernels overlap.
fn overlapping_edges(name: &str, device: usize, driver_version: i32) -> Result<usize> {
    cuda_sim::install();
    cuda_sim::set_driver_version(driver_version);
    let (gpu, case) = (Cuda::new(device)?, case(name)?);
    let Loaded { model, inputs, .. } = crate::recorded(name)?;
    let plan = Plan::new(&model, &gpu)?;
    let (mut memory, mut outputs) = (gpu.zeros([plan.memory_bytes()])?, inputs.blank_outputs(&model));
    cuda_sim::clear_logs();
    let mut runner = Runner::new(gpu.clone(), &plan, memory.view_mut())?;
    (0..inputs.count()).try_for_each(|sample| infer(&mut runner, &inputs, &mut outputs, sample))?;
    case.compare(&model, &outputs)?;
    Ok(cuda_sim::calls().get("cuGraphAddDependencies_v2").copied().unwrap_or(0))
}

/// Between them they have products of packed weights, products of two results, and branches.
#[test]
fn each_kernel_waits_before_it_uses_a_result() -> Result<()> {
    for name in ["residual", "producers_of_a_concatenation", "onnx_norms_and_einsum", "onnx_attention"] {
        assert!(overlapping_edges(name, THOR, 13000)? > 0, "{name}");
    }
    Ok(())
}

#[test]
fn older_gpus_and_drivers_run_kernels_in_turn() -> Result<()> {
    assert_eq!(overlapping_edges("residual", ORIN, 13000)?, 0);
    assert_eq!(overlapping_edges("residual", THOR, 12020)?, 0);
    Ok(())
}
