//! Every op against `Reference`, by the checks that `gpu-check` takes to real GPUs.

use std::fs;

use gpu_check::{Effort, Family, ops};
use host_tests::cuda_sim;
use tensorlet_cuda::{Cuda, TensorCores};

fn orin() -> Cuda {
    cuda_sim::install();
    Cuda::new(0).unwrap()
}

/// The name of every kernel that ships.
fn all_kernels() -> Vec<String> {
    let mut kernels = Vec::new();
    for module in fs::read_dir("../../offload-cuda/ptx").unwrap() {
        let ptx = fs::read_to_string(module.unwrap().path()).unwrap();
        kernels.extend(ptx.split(".entry ").skip(1).map(|entry| entry.split('(').next().unwrap().to_owned()));
    }
    assert!(!kernels.is_empty());
    kernels
}

/// Runs the family, which must reach every kernel whose name starts with one of `prefixes`.
fn check(family: Family, cuda: Cuda, prefixes: &[&str]) {
    cuda_sim::clear_logs();
    let report = family.check(&cuda, Effort::Standard);
    assert!(report.passed(), "{}: {report}", family.name);
    let (reached, mut missed) = (cuda_sim::kernels(), all_kernels());
    missed.retain(|kernel| is_among(kernel, prefixes) && !reached.contains(&kernel.as_str()));
    assert!(missed.is_empty(), "no case of {} reached {missed:?}", family.name);
}

fn is_among(kernel: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| kernel.starts_with(prefix))
}

fn tensor_cores() -> Cuda {
    let cuda = orin();
    assert_eq!(*cuda.tensor_cores(), TensorCores::Used);
    cuda
}

fn plain() -> Cuda {
    orin().without_tensor_cores()
}

macro_rules! tests {
    ($($name:ident: $family:ident on $cuda:ident reaches $prefixes:expr;)*) => {
        $(
            #[test]
            fn $name() {
                check(ops::$family, $cuda(), &$prefixes);
            }
        )*

        #[test]
        fn every_family_and_every_kernel_has_a_test() {
            for family in ops::ALL {
                let tests = [$(ops::$family.name),*].into_iter().filter(|&name| name == family.name).count();
                assert_eq!(tests, 1 + usize::from(family.repeats_without_tensor_cores), "{}", family.name);
            }
            for kernel in all_kernels() {
                assert!([$(is_among(&kernel, &$prefixes)),*].contains(&true), "no test must reach {kernel}");
            }
        }
    };
}

tests! {
    seeded_layers: SEEDED_LAYERS on tensor_cores reaches [
        "conv_direct", "lstm", "lookup", "quantized_matmul", "softmax_i", "log_softmax_i",
        "l2_normalize", "quantized_add_i16", "multiply", "divide", "squared_difference", "prelu", "rectify",
        "invert_roots", "checked_division", "add_exactly"
    ];
    seeded_layers_without_tensor_cores: SEEDED_LAYERS on plain reaches ["gemm_i8"];
    seeded_general_ops: SEEDED_GENERAL on orin reaches [];
    moves: MOVES on orin reaches ["fill", "copy", "transpose", "select"];
    casts: CASTS on orin reaches ["cast"];
    arithmetic: ARITHMETIC on orin reaches ["unary", "binary_i", "binary_u", "binary_f", "bitwise", "compare"];
    math: MATH on orin reaches ["math", "binary_math"];
    chains: CHAINS on orin reaches ["chain"];
    reductions: REDUCTIONS on orin reaches ["sum", "extreme", "find"];
    products: PRODUCTS on tensor_cores reaches ["products", "mma_gather"];
    products_without_tensor_cores: PRODUCTS on plain reaches ["gemm"];
    wide_products: WIDE_PRODUCTS on tensor_cores reaches ["mma_row_major", "fma_row_major"];
    indexing: INDEXING on orin reaches ["check_indices", "gather", "scatter", "ravel"];
    ordering: ORDERING on orin reaches ["top_k", "cumulative", "suppress"];
    normalization: NORMALIZATION on orin reaches ["softmax_f", "log_softmax_f", "layer_norm", "rms_norm"];
    attention: ATTENTION on tensor_cores reaches ["attention", "mma_attention"];
    attention_without_tensor_cores: ATTENTION on plain reaches ["attention"];
    fft: FFT on orin reaches ["fft"];
    forests: FORESTS on orin reaches ["forest"];
    grid_samples: GRID_SAMPLES on orin reaches ["grid_sample"];
    camera_frames: FRAMES on orin reaches ["preprocess"];
    convolutions: CONVOLUTIONS on tensor_cores
        reaches ["stem_i8", "gemv_i8", "depthwise_i8"];
    convolutions_without_tensor_cores: CONVOLUTIONS on plain reaches ["gemm_i8"];
    float_convolutions: FLOAT_CONVOLUTIONS on orin reaches ["gemm_f32", "gemv_f32", "narrow"];
    fused_convolutions: FUSED_CONVOLUTIONS on tensor_cores reaches ["stem", "gemv_f16", "depthwise_f"];
    fused_convolutions_without_tensor_cores: FUSED_CONVOLUTIONS on plain reaches ["gemm"];
    tiles: TILES on tensor_cores reaches ["mma_128", "mma_64", "mma_32", "fma_128", "fma_64"];
    other_layers: LAYERS on orin reaches ["pool", "resize", "quantized_sum", "quantized_add_i8", "quantize", "dequantize", "requantize", "gate", "scaled"];
    refusals: REFUSALS on orin reaches [];
}
