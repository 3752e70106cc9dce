//! Which kernel takes a product or a convolution, and that each gives `Cpu`'s results.

use anyhow::Result;
use host_tests::cuda_sim;
use tensorlet::op::{Conv, Matmul, Padding, Weights, Window};
use tensorlet::{Backend, Cast, Cpu, Layout, Memory, Number, Quantization, Tensor, ViewMut, f16};
use tensorlet_compiler::HostMemory;
use tensorlet_cuda::Cuda;
use tensorlet_suite::Random;

use crate::{kernels_of, orin};

fn random<T: Cast>(seed: u32, len: usize) -> Vec<T> {
    let mut random = Random::new(seed);
    (0..len).map(|_| random.int(-128..=127).cast_to()).collect()
}

/// `dims` are the batch, rows, depth and columns. The sums are exact in any order.
fn matmul<T: Number>(
    gpu: &mut Cuda,
    [batch, m, k, n]: [usize; 4],
    column_major: bool,
) -> Result<&'static str> {
    let (a, b) = (random::<T>(1, batch * m * k), random::<T>(2, batch * k * n));
    let a_layout = Layout::new([batch, m, k])?;
    let b_layout =
        if column_major { Layout::new([batch, n, k])?.swap_axes(1, 2)? } else { Layout::new([batch, k, n])? };
    let (a, b) = (Tensor::from_slice(&a, [a.len()])?, Tensor::from_slice(&b, [b.len()])?);
    let mut expected = vec![0; batch * m * n];
    Cpu::detect().matmul(
        &a.with_layout(a_layout)?,
        &b.with_layout(b_layout)?,
        &mut Tensor::from_mut_slice(&mut expected, [batch, m, n])?,
    )?;

    let (a, b, mut product) = (gpu.to_device(&a)?, gpu.to_device(&b)?, gpu.zeros::<i32, 3>([batch, m, n])?);
    let (a, b) = (a.with_layout(a_layout)?, b.with_layout(b_layout)?);
    let [kernel] = kernels_of(gpu, |gpu| gpu.matmul(&a, &b, &mut product).unwrap())[..] else {
        panic!("one kernel")
    };
    assert!(gpu.to_vec(&product)? == expected, "{kernel} is wrong");
    Ok(kernel)
}

#[test]
fn aligned_products_are_pipelined() -> Result<()> {
    let is_tile = |kernel: &str| orin().with_each_tile(1).any(|(tile, _)| kernel.starts_with(tile));
    let gpu = &mut orin();
    for dims in [[1, 1030, 272, 144], [16, 65, 528, 80]] {
        assert!(matmul::<i8>(gpu, dims, false)?.starts_with("mma_row_major"));
    }
    let dims = [4, 130, 264, 136];
    assert!(is_tile(matmul::<f16>(gpu, dims, true)?));
    assert!(matmul::<f16>(gpu, dims, false)?.starts_with("mma_row_major"));
    assert!(matmul::<f32>(gpu, dims, false)?.starts_with("fma_row_major"));
    assert_eq!(matmul::<i8>(gpu, dims, false)?, "mma_gather_i8", "its rows are not whole chunks");
    Ok(())
}

/// Over eight rows and columns of tiles, so that some are in a band and some are not.
#[test]
fn blocks_that_go_down_bands_cover_every_tile() -> Result<()> {
    let (_, mut smallest) = orin().with_each_tile(1).last().unwrap();
    assert_eq!(matmul::<i8>(&mut smallest, [2, 300, 32, 270], true)?, "mma_32x32_i8");
    Ok(())
}

#[test]
fn a_late_layer_keeps_most_multiprocessors_busy() -> Result<()> {
    let gpu = &mut orin();
    for [rows, depth, columns] in [[49, 960, 160], [196, 384, 64], [49, 4608, 128], [1, 1280, 1000]] {
        let (a, b) = (gpu.zeros::<i8, 2>([rows, depth])?, gpu.zeros::<i8, 2>([columns, depth])?);
        let mut product = gpu.zeros::<i32, 2>([rows, columns])?;
        kernels_of(gpu, |gpu| gpu.matmul(&a, &b.transpose(), &mut product).unwrap());
        let launch = &cuda_sim::launches()[0];
        assert!(launch.blocks >= 10, "{rows}x{depth}x{columns}: {launch:?}");
    }
    Ok(())
}

#[test]
fn a_quantised_product_runs_on_tensor_cores() -> Result<()> {
    let gpu = &mut orin();
    let [lhs, rhs, output] =
        [(0.1, 3), (0.1, -5), (4.0, 0)].map(|(scale, zero)| Quantization::new(scale, zero));
    let (op, a, mut y) =
        (Matmul::new(lhs, rhs, output)?, gpu.zeros::<i8, 2>([32, 32])?, gpu.zeros([32, 32])?);
    assert_eq!(kernels_of(gpu, |gpu| gpu.quantized_matmul(&op, &a, &a, &mut y).unwrap()), ["mma_gather_i8"]);
    Ok(())
}

#[test]
fn other_products_are_gathered() -> Result<()> {
    let (mut gpu, mut xavier) = (orin(), Cuda::new(1)?);
    for dims in [[1, 9, 33, 8], [2, 70, 650, 65], [1, 520, 26, 70]] {
        for column_major in [false, true] {
            assert_eq!(matmul::<i8>(&mut gpu, dims, column_major)?, "mma_gather_i8");
            assert_eq!(matmul::<f16>(&mut gpu, dims, column_major)?, "mma_gather_f16");
            assert_eq!(matmul::<i8>(&mut xavier, dims, column_major)?, "gemm_i8");
            assert_eq!(matmul::<f16>(&mut xavier, dims, column_major)?, "gemm_f16");
            assert_eq!(matmul::<f32>(&mut xavier, dims, column_major)?, "gemm_f32");
        }
    }
    Ok(())
}

/// Runs an int8 layer in `memory`, which has room for anything here.
fn convolve<B: Backend>(
    backend: &mut B,
    memory: ViewMut<'_, u8, 1, B::Memory>,
    conv: Conv,
    dims: [usize; 4],
) -> Result<Vec<i8>> {
    let (filters, window, groups) = conv.parts();
    let filter_dims = [filters, window.parts().0[0], window.parts().0[1], dims[3] / groups];
    let (filter, bias) = (random::<i8>(3, filter_dims.iter().product()), random(4, filters));
    let spread = (filter.len() as f32 / filters as f32).sqrt();
    let scales: Vec<_> = (0..filters).map(|filter| 1.0 / (spread * (100 + filter) as f32)).collect();
    let weights = Weights::conv(
        Tensor::from_slice(&filter, filter_dims)?,
        &scales,
        Quantization::new(1.0, -7),
        Quantization::new(1.0, 3),
    )
    .bias(&bias);

    let [input, output, packed, mut scratch] = quarters(memory)?;
    let (mut x, mut y) =
        (input.reinterpret::<i8, 4>(dims)?, output.reinterpret::<i8, 4>(conv.output_dims(dims)?)?);
    backend.write(&mut x, &random(5, dims.iter().product()))?;
    let layer = backend.prepare_conv(&conv, &weights, x.layout(), y.layout(), packed)?;
    backend.conv(&layer, &x, &mut y, &mut scratch)?;
    let mut codes = vec![0; y.len()];
    backend.read(&y, &mut codes)?;
    Ok(codes)
}

fn quarters<M: Memory>(memory: ViewMut<'_, u8, 1, M>) -> Result<[ViewMut<'_, u8, 1, M>; 4]> {
    let quarter = memory.len() / 4;
    let (left, right) = memory.split_at(0, 2 * quarter)?;
    let ((a, b), (c, d)) = (left.split_at(0, quarter)?, right.split_at(0, quarter)?);
    Ok([a, b, c, d])
}

#[test]
fn each_layer_takes_the_widest_kernel_that_it_fills() -> Result<()> {
    const BYTES: usize = 4 << 20;
    let mut gpu = orin();
    let same = |side| Window::new([side; 2]).padding(Padding::Same);
    let layers = [
        (Conv::depthwise(48, 1, same(3)), [1, 14, 14, 48], "depthwise_i8_3x3"),
        (Conv::depthwise(48, 1, same(2)), [1, 14, 14, 48], "depthwise_i8_x4"),
        (Conv::depthwise(48, 1, same(3).stride([2, 2])), [2, 7, 7, 48], "depthwise_i8_3x3_stride_2"),
        (Conv::depthwise(12, 1, same(5)), [1, 7, 9, 12], "depthwise_i8_5x5"),
        (Conv::depthwise(4, 2, same(3)), [1, 7, 9, 4], "depthwise_i8_x1"),
        (Conv::new(40, same(3).stride([2, 2])), [1, 20, 21, 3], "stem_i8"),
        (Conv::new(70, same(3).dilation([2, 1])), [1, 9, 9, 80], "mma_32x32_i8"),
        (Conv::new(70, same(3)), [1, 9, 9, 7], "mma_gather_i8"),
        (Conv::new(130, same(1)), [1, 1, 1, 256], "gemv_i8"),
    ];
    for (conv, dims, kernel) in layers {
        let expected = convolve(&mut Cpu::detect(), HostMemory::new(BYTES).view_mut(), conv, dims)?;
        assert!(expected.iter().filter(|code| code.unsigned_abs() < 127).count() > expected.len() / 2);
        let mut memory = gpu.zeros([BYTES])?;
        let kernels = kernels_of(&mut gpu, |gpu| {
            assert!(convolve(gpu, memory.view_mut(), conv, dims).unwrap() == expected, "{kernel} is wrong")
        });
        assert_eq!(kernels, [kernel]);
    }
    Ok(())
}
