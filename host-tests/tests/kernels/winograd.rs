//! The error of Winograd's convolution, against sums in `f64`. `--nocapture` prints it beside a plain sum's.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use tensorlet::hook::{Family, Kernels, Operand};
use tensorlet::op::{Conv, Weights, Window};
use tensorlet::{Backend, Cpu, DType, KernelSet, Layout, Reference, Tensor};
use tensorlet_compiler::HostMemory;
use tensorlet_suite::Random;

const SIDE: usize = 12;
const FILTERS: usize = 32;
/// The manual's bound, in epsilons of a window's reach: the sum over channels of its greatest input times its weights'
/// sizes.
const BOUND: f64 = 4.0;

fn convolve(
    mut backend: impl Backend<Memory = tensorlet::Host>,
    image: &[f32],
    filter: &[f32],
) -> Result<Vec<f32>> {
    let (conv, channels) = (Conv::new(FILTERS, Window::new([3, 3])), image.len() / (SIDE * SIDE));
    let from = Layout::new([1, SIDE, SIDE, channels])?;
    let to = Layout::new(conv.output_dims(from.dims())?)?;
    let weights = Weights::float(Tensor::from_slice(filter, [FILTERS, 3, 3, channels])?);
    let needs = backend.conv_needs(&conv, &weights, &from, &to)?;
    let [mut packed, mut scratch] = [needs.packed_bytes(), needs.scratch_bytes()].map(HostMemory::new);
    let (layer, mut output) =
        (backend.prepare_conv(&conv, &weights, &from, &to, packed.view_mut())?, vec![0.0; to.len()]);
    let (input, mut results) =
        (Tensor::from_slice(image, from.dims())?, Tensor::from_mut_slice(&mut output, to.dims())?);
    backend.conv(&layer, &input, &mut results, &mut scratch.view_mut())?;
    Ok(output)
}

/// Each output's sum, and its window's reach.
fn exactly(image: &[f32], filter: &[f32]) -> Vec<[f64; 2]> {
    let channels = image.len() / (SIDE * SIDE);
    let mut outputs = Vec::new();
    for corner in (0..SIDE * (SIDE - 2)).filter(|corner| corner % SIDE < SIDE - 2) {
        for filter in filter.chunks(9 * channels) {
            let (mut sum, mut reach) = (0.0, 0.0);
            for channel in 0..channels {
                let (mut greatest, mut sizes) = (0.0_f64, 0.0);
                for tap in 0..9 {
                    let value = f64::from(image[(corner + tap / 3 * SIDE + tap % 3) * channels + channel]);
                    let weight = f64::from(filter[tap * channels + channel]);
                    (sum, greatest, sizes) =
                        (sum + value * weight, greatest.max(value.abs()), sizes + weight.abs());
                }
                reach += greatest * sizes;
            }
            outputs.push([sum, reach]);
        }
    }
    outputs
}

fn cpus_with_vectors() -> impl Iterator<Item = Cpu> {
    if Cpu::detect().kernels() == KernelSet::Portable {
        // Past the test harness, which hides what a passing test prints.
        _ = writeln!(io::stderr(), "NOT RUN: Winograd's convolution, since this processor has no vectors");
    }
    let sets = KernelSet::ALL.iter().filter(|&&set| set != KernelSet::Portable);
    sets.filter_map(|&set| Cpu::detect().with_kernels(set))
}

#[test]
fn the_error_is_bounded_by_each_outputs_own_window() -> Result<()> {
    let random = &mut Random::new(1);
    for (channels, exponents) in [(32, 0), (128, 0), (32, 40)] {
        let mut floats = |len: usize, exponents: i32| {
            // A few values dwarf all the others.
            let size = |random: &mut Random| if random.one_in(500) { random.int(0..=exponents) } else { 0 };
            Vec::from_iter((0..len).map(|_| random.bits() as i32 as f32 * 2_f32.powi(size(random) - 31)))
        };
        let (image, filter) = (floats(SIDE * SIDE * channels, exponents), floats(FILTERS * 9 * channels, 0));
        let exact = exactly(&image, &filter);
        let error = |got: Vec<f32>| {
            let errors =
                got.iter().zip(&exact).map(|(&got, [sum, reach])| (f64::from(got) - sum).abs() / reach);
            errors.max_by(f64::total_cmp).unwrap() / f64::from(f32::EPSILON)
        };
        let plain = error(convolve(Reference, &image, &filter)?);
        for cpu in cpus_with_vectors() {
            let own = error(convolve(cpu, &image, &filter)?);
            println!(
                "{}, {channels} channels, up to 2^{exponents}: {own:.2}, and {plain:.2} summed plainly",
                cpu.kernels()
            );
            ensure!(own <= BOUND, "{own} epsilons");
        }
    }
    Ok(())
}

#[test]
fn inputs_whose_transform_overflows_give_the_plain_sum() -> Result<()> {
    let (image, filter) = ([2_f32.powi(127); SIDE * SIDE * 32], [2_f32.powi(-100); FILTERS * 9 * 32]);
    for cpu in cpus_with_vectors() {
        ensure!(convolve(cpu, &image, &filter)?.iter().all(|&sum| sum == 288.0 * 2_f32.powi(27)));
    }
    Ok(())
}

#[test]
fn only_layers_that_gain_take_it() -> Result<()> {
    let square = Window::new([3, 3]);
    for (window, side, channels, gains) in [
        (square, SIDE, 32, true),
        (square, SIDE, 3, false),
        (square, 5, 32, false),
        (square.stride([2, 2]), 4 * SIDE, 32, false),
        (square.dilation([2, 2]), 4 * SIDE, 32, false),
    ] {
        let (conv, dims, filter) =
            (Conv::new(FILTERS, window), [1, side, side, channels], vec![1.0; FILTERS * 9 * channels]);
        let [input, output] =
            [dims, conv.output_dims(dims)?].map(|dims| Operand::contiguous(DType::F32, &dims));
        let (conv, weights) = (
            conv.bind(&input?, &output?)?,
            Weights::float(Tensor::from_slice(&filter, [FILTERS, 3, 3, channels])?),
        );
        for set in [KernelSet::Avx2, KernelSet::Avx512Vnni, KernelSet::NeonDot] {
            let (kernel, _) = set.choose_conv(&conv, &weights.erased().check(&conv)?);
            ensure!((kernel.spec().family == Family::WinogradF32) == gains, "{kernel} for {dims:?}");
        }
    }
    Ok(())
}
