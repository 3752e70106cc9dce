//! What norms, reductions and attention do beyond agreeing with `Reference`.

use host_tests::cuda_sim;
use tensorlet::hook::Execute;
use tensorlet::op::{Attention, Reduce};
use tensorlet::{Array, Backend, Tensor, f16};
use tensorlet_cuda::{Cuda, Error};

use crate::{kernels_of, orin};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Runs each op that can make an `f16` too large, on a line that has `peak` and its negative among zeros. Says which
/// were blamed.
fn overflows(peak: f32) -> Result<Vec<&'static str>> {
    let mut gpu = orin();
    let line = Array::new([peak, peak, -peak, 0.0, 0.0, 0.0, 0.0, 0.0].map(f16::from_f32));
    let (x, mut y, mut total) = (gpu.to_device(&line)?, gpu.zeros::<f16, 1>([8])?, gpu.zeros::<f16, 1>([1])?);
    let (mut totals, mut blamed) = (gpu.zeros::<f16, 2>([1, 8])?, Vec::new());
    for name in ["layer_norm", "rms_norm", "log_softmax", "sum", "sum of columns"] {
        gpu.blame_overflow(Some((name, 7)));
        match name {
            "layer_norm" => gpu.layer_norm(0, 0.0, &x, &x, &x, &mut y),
            "rms_norm" => gpu.rms_norm(0, 0.0, &x, &x, &mut y),
            "log_softmax" => gpu.log_softmax(0, &x, &mut y),
            "sum" => gpu.reduce(Reduce::Sum, &[0], &x.slice(0, ..2)?, &mut total),
            _ => gpu.reduce(Reduce::Sum, &[0], &x.broadcast([2, 8])?, &mut totals),
        }?;
        match gpu.sync() {
            Err(Error::HalfOverflow { operator, index: 7 }) => blamed.push(operator),
            outcome => outcome?,
        }
    }
    Ok(blamed)
}

#[test]
fn a_result_too_large_for_f16_is_reported_unless_an_operand_was_infinite() -> Result {
    assert_eq!(overflows(60_000.0)?, ["layer_norm", "rms_norm", "log_softmax", "sum", "sum of columns"]);
    assert_eq!(overflows(20_000.0)?, [""; 0]);
    assert_eq!(overflows(f32::INFINITY)?, [""; 0]);
    Ok(())
}

#[test]
fn one_long_sum_fills_the_gpu_and_has_the_same_bits_each_time_and_on_each_device() -> Result {
    let values: Vec<f32> = (0..100_000_u32).map(|i| (i as f32).sin()).collect();
    let mut sums = Vec::new();
    for mut gpu in [orin(), Cuda::new(1)?] {
        let (x, mut y) = (gpu.to_device(&Tensor::from_slice(&values, [values.len()])?)?, gpu.zeros([1])?);
        // More often than the workspace has slots, so that tickets are used again.
        for _ in 0..5 {
            gpu.fill(0.0_f32, &mut y)?;
            assert_eq!(
                kernels_of(&mut gpu, |gpu| gpu.reduce(Reduce::Sum, &[0], &x, &mut y).unwrap()),
                ["sum_f32"]
            );
            assert!(cuda_sim::launches()[0].blocks >= 16);
            sums.extend(gpu.to_vec(&y)?);
        }
    }
    let exact: f64 = values.iter().copied().map(f64::from).sum();
    assert!((f64::from(sums[0]) - exact).abs() < 1e-3, "{} is not {exact}", sums[0]);
    assert_eq!(sums, [sums[0]; 10]);
    Ok(())
}

#[test]
fn attention_is_one_launch_of_the_kernel_that_suits_the_shape_and_the_device() -> Result {
    let (orin, xavier) = (orin(), Cuda::new(1)?);
    for (mut gpu, queries, kernel) in [
        (orin.clone(), 20, "mma_attention_32"),
        (xavier, 20, "attention_32"),
        (orin, 1, "attention_decode_f16"),
    ] {
        let keys = gpu.to_device(&Array::new([[f16::from_f32(0.5); 32]; 20]))?;
        let (query, mut y) = (keys.slice(0, ..queries as isize)?, gpu.zeros([queries, 32])?);
        let attend =
            |gpu: &mut Cuda| gpu.attention(&Attention::new(1.0), &query, &keys, &keys, None, &mut y).unwrap();
        assert_eq!(kernels_of(&mut gpu, attend), [kernel]);
        assert_eq!(gpu.to_vec(&y)?, vec![f16::from_f32(0.5); queries * 32]);
    }
    Ok(())
}

#[test]
fn one_query_over_a_long_cache_fills_the_gpu() -> Result {
    let mut gpu = orin();
    let cache = gpu.to_device(&Tensor::from_slice(&vec![0.5_f32; 1024 * 64], [1024, 64])?)?;
    let (query, mut y) = (cache.slice(0, ..1)?, gpu.zeros([1, 64])?);
    kernels_of(&mut gpu, |gpu| {
        gpu.attention(&Attention::new(1.0), &query, &cache, &cache, None, &mut y).unwrap()
    });
    assert_eq!(cuda_sim::launches().iter().map(|launch| launch.blocks).collect::<Vec<_>>(), [16]);
    assert_eq!(gpu.to_vec(&y)?, [0.5; 64]);
    Ok(())
}
