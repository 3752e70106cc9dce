//! Where TFLite's accumulators or its scaling overflow, the result is the true one, saturated.

use tensorlet::hook::{Family, Kernels, Operand};
use tensorlet::op::{Arithmetic, Conv, Convert, Lookup, Lstm, Matmul, Softmax, Sum, Weights};
use tensorlet::{
    Activation, Arena, Array, Backend, Cast, Code, Cpu, DType, Error, I4, KernelSet, Packed, Quantization,
    Reference, Tensor,
};

const UNIT: Quantization = Quantization::new(1.0, 0);

/// What an op computes, in real numbers.
type OfOne = fn(f64) -> f64;
type OfTwo = fn(f64, f64) -> f64;

/// Evaluates `$body` with `$backend` as each backend, and gives what they agree on.
macro_rules! on_both {
    (|$backend:ident| $body:expr) => {
        on_both!(Cpu::new(), |$backend| $body)
    };
    ($cpu:expr, |$backend:ident| $body:expr) => {{
        let expected = {
            let mut $backend = Reference;
            $body
        };
        let mut $backend = $cpu;
        assert_eq!($body, expected, "Cpu differs from Reference");
        expected
    }};
}

/// Output scales from 1 down to the least `f32`, three to an octave, which pass every op's bound closely.
fn scales() -> impl Iterator<Item = f32> {
    (0..3 * 149).map(|step| (-f64::from(step) / 3.0).exp2() as f32)
}

/// The extremes of `T`, and small values.
fn probes<T: Code>() -> [T; 6] {
    [i32::MIN, -2, 0, 2, 100, i32::MAX].map(T::saturate)
}

#[track_caller]
fn assert_true<T: Code>(got: T, real: f64, scale: f32) {
    let [got, lowest, highest] = [got, T::LOWEST, T::HIGHEST].map(Cast::cast_to::<f64>);
    let expected = (real / f64::from(scale)).clamp(lowest, highest);
    assert!((got - expected).abs() <= 1.0, "{real} at scale {scale} gave {got}, not {expected}");
}

fn check_pairs<T: Code>() -> Result<(), Error> {
    let [lhs, rhs] = [Quantization::new(1.0, -100), Quantization::new(1.0, 100)];
    let (column, row) = (Array::new(probes::<T>().map(|value| [value])), Array::new([probes::<T>()]));
    for scale in scales() {
        let to = Quantization::new(scale, 0);
        let ops: [(_, OfTwo); 5] = [
            (Arithmetic::multiply(lhs, rhs, to, Activation::None)?, |a, b| a * b),
            (Arithmetic::prelu(lhs, rhs, to)?, |x, slope| if x < 0.0 { x * slope } else { x }),
            (Arithmetic::add(lhs, rhs, to, Activation::None)?, |a, b| a + b),
            (Arithmetic::subtract(lhs, rhs, to, Activation::None)?, |a, b| a - b),
            // TFLite halves int16 inputs first, but each odd probe saturates anyway.
            (Arithmetic::squared_difference(lhs, rhs, to)?, |a, b| (a - b).powi(2)),
        ];
        for (op, function) in ops {
            let mut output = Array::new([[T::ZERO; 6]; 6]);
            Cpu::new().quantized_arithmetic(&op, &column, &row, &mut output)?;
            for (a, results) in probes::<T>().into_iter().zip(output.into_inner()) {
                for (b, got) in probes::<T>().into_iter().zip(results) {
                    assert_true(got, function(a.cast_to::<f64>() + 100.0, b.cast_to::<f64>() - 100.0), scale);
                }
            }
        }
    }
    Ok(())
}

#[test]
fn arithmetic_saturates_at_every_factor() -> Result<(), Error> {
    check_pairs::<i8>().and_then(|()| check_pairs::<i16>())
}

#[test]
fn conversions_saturate_at_every_factor() -> Result<(), Error> {
    let from = Quantization::new(1.0, 100);
    for scale in scales() {
        let to = Quantization::new(scale, 0);
        let ops: [(_, OfOne); 3] = [
            (Convert::requantize(from, to)?, |x| x),
            (Convert::abs(from, to)?, f64::abs),
            (Convert::leaky_relu(from, to, -3.0)?, |x| x.max(-3.0 * x)),
        ];
        for (op, function) in ops {
            let mut output = Array::new([0_i16; 6]);
            Cpu::new().convert(&op, &Array::new(probes::<i16>()), &mut output)?;
            for (x, got) in probes::<i16>().into_iter().zip(output.into_inner()) {
                assert_true(got, function(f64::from(x) - 100.0), scale);
            }
        }
    }
    Ok(())
}

#[test]
fn an_exact_sum_keeps_a_faint_term() -> Result<(), Error> {
    let (live, dead) = (Quantization::new(0.17, 0), Quantization::new(1e-30, 0));
    let (add, mut output) = (Arithmetic::add(live, dead, dead, Activation::None)?, Array::new([0_i16; 3]));
    Cpu::new().quantized_arithmetic(
        &add,
        &Array::new([0_i16, 1, -1]),
        &Array::new([1234, -32768, 32767]),
        &mut output,
    )?;
    assert_eq!(output.into_inner(), [1234, i16::MAX, i16::MIN]);
    Ok(())
}

#[test]
fn a_mean_of_many_int16_values_does_not_wrap() -> Result<(), Error> {
    let (mean, pixels) = (Sum::mean(&[0, 1], UNIT, UNIT)?, vec![29_490_i16; 320 * 320]);
    let (image, mut output) = (Tensor::from_slice(&pixels, [320, 320])?, Array::new([[0]]));
    assert_eq!(on_both!(|on| on.quantized_sum(&mean, &image, &mut output).map(|()| output[[0, 0]]))?, 29_490);
    Ok(())
}

#[test]
fn a_deep_int8_product_does_not_wrap() -> Result<(), Error> {
    const DEPTH: usize = 70_000;
    // The sum is 70,000 * 255 * 127, a little over 2^31.
    let (input, to) = (Quantization::new(1.0, -128), Quantization::new(255.0 * 127.0 * 1000.0, 0));
    let (values, mut output) = (vec![127_i8; DEPTH], Array::new([[0_i8]]));
    let (row, column) = (Tensor::from_slice(&values, [1, DEPTH])?, Tensor::from_slice(&values, [DEPTH, 1])?);

    let matmul = Matmul::new(input, UNIT, to)?;
    assert_eq!(
        on_both!(|on| on.quantized_matmul(&matmul, &row, &column, &mut output).map(|()| output[[0, 0]]))?,
        70
    );

    let weights = Weights::fully_connected(row.view(), &[1.0], input, to).bias(&[-64_770_000]);
    let (mut packed, mut scratch) = (Arena::<{ DEPTH + 256 }>::new(), Arena::<0>::new());
    let result = on_both!(|on| {
        let layer = Conv::fully_connected(1);
        let layer = on.prepare_conv(&layer, &weights, row.layout(), output.layout(), packed.view_mut())?;
        on.conv(&layer, &row, &mut output, &mut scratch.view_mut())?;
        output[[0, 0]]
    });
    assert_eq!(result, 68);
    Ok(())
}

#[test]
fn every_kernel_for_deep_filters_equals_the_reference() -> Result<(), Error> {
    const DEPTH: usize = 40_000;
    let bytes = Vec::from_iter((0..2 * DEPTH).map(|index| (index * 37 % 251) as u8));
    let values = Vec::from_iter(bytes.iter().map(|byte| byte.cast_signed()));
    let row = Tensor::from_slice(&values[..DEPTH], [1, DEPTH])?;
    let (input, to) = (Quantization::new(1.0, -128), Quantization::new(3e6, 0));
    let int8 = Weights::fully_connected(Tensor::from_slice(&values, [2, DEPTH])?, &[1.0], input, to);
    let int4 =
        Weights::fully_connected(Packed::<I4, 2>::new(&bytes[..DEPTH], [2, DEPTH])?, &[16.0], input, to);

    let portable = Cpu::new().with_kernels(KernelSet::Portable).expect("every processor runs them");
    let (mut packed, mut reached) = (Arena::<{ 4 * DEPTH + 256 }>::new(), Vec::new());
    macro_rules! run {
        ($weights:expr, $output:expr) => {{
            let (weights, mut output, mut kernel) = ($weights, Array::new([$output]), String::new());
            let outputs = on_both!(portable, |on| {
                let layer = Conv::fully_connected(2);
                let layer =
                    on.prepare_conv(&layer, &weights, row.layout(), output.layout(), packed.view_mut())?;
                on.conv(&layer, &row, &mut output, &mut Arena::<0>::new().view_mut())?;
                kernel += &layer.kernel().to_string();
                [output[[0, 0]], output[[0, 1]]]
            });
            assert!(
                outputs.iter().all(|&it| it != 0 && (-127..127).contains(&it)),
                "{kernel} gave {outputs:?}"
            );
            reached.push(kernel);
        }};
    }
    // With no zero point, it would get a tuned kernel.
    run!(int8.zero_point(1), [0_i8; 2]);
    run!(int4, [0_i8; 2]);
    run!(int8.int16_output(), [0_i16; 2]);
    run!(int4.int16_output(), [0_i16; 2]);
    for kernel in KernelSet::ALL.iter().flat_map(|set| set.conv_kernels()).filter(|it| it.spec().is_deep) {
        assert!(
            reached.iter().any(|names| names.contains(kernel.name())),
            "{kernel} is not among {reached:?}"
        );
    }
    Ok(())
}

#[test]
fn only_a_layer_that_can_overflow_leaves_its_tuned_kernel() -> Result<(), Error> {
    let (input, output) = (Operand::contiguous(DType::I8, &[2])?, Operand::contiguous(DType::I8, &[1])?);
    let (conv, filter) = (Conv::fully_connected(1).bind(&input, &output)?, Array::new([[3_i8, -2]]));
    let greatest_sum = 3 * 127 + 2 * 128;
    for &set in KernelSet::ALL {
        // The factor 2 shifts a sum left by two bits.
        for (factor, limit) in [(1e-7, i32::MAX), (2.0, i32::MAX / 4)] {
            for excess in [0, 1] {
                let (scales, bias) = ([factor], [limit - greatest_sum + excess]);
                let weights = Weights::fully_connected(filter.view(), &scales, UNIT, UNIT).bias(&bias);
                let (kernel, _) = set.choose_conv(&conv, &weights.erased().check(&conv)?);
                assert_eq!(kernel.spec().family == Family::Direct, excess > 0, "{kernel} at {factor}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_long_softmax_row_has_its_true_sum() -> Result<(), Error> {
    const LEN: usize = 21_845;
    let (scores, mut wide, mut logs) = (vec![5_i8; LEN], vec![0_i16; LEN], vec![0_i8; LEN]);
    let (scores, cpu) = (Tensor::from_slice(&scores, [LEN])?, &mut Cpu::new());
    cpu.quantized_softmax(
        &Softmax::new(UNIT, 1.0)?,
        &scores,
        &mut Tensor::from_mut_slice(&mut wide, [LEN])?,
    )?;
    cpu.quantized_softmax(&Softmax::log(UNIT)?, &scores, &mut Tensor::from_mut_slice(&mut logs, [LEN])?)?;
    let probability = 1.0 / LEN as f32;
    assert_eq!(wide[0], Softmax::WIDENED_OUTPUT.quantize(probability));
    assert_eq!(logs[0], Softmax::LOG_OUTPUT.quantize(probability.ln()));
    Ok(())
}

#[test]
fn a_steep_table_is_interpolated_without_wrapping() -> Result<(), Error> {
    let table =
        Array::new(core::array::from_fn::<_, 513, _>(|point| if point > 256 { 30_000_i16 } else { -30_000 }));
    let mut output = Array::new([0; 2]);
    Cpu::new().lookup(&Lookup::interpolated(), &Array::new([64_i16, 96]), &table, &mut output)?;
    assert_eq!(output.into_inner(), [0, 15_000]);
    Ok(())
}

#[test]
fn an_lstm_saturates_its_gates_and_a_tiny_hidden_state() -> Result<(), Error> {
    /// The hidden state after one step, in which only the recurrent weights feed the gates.
    fn step<T>(lstm: &Lstm, candidate: i8) -> Result<T, Error>
    where
        T: Code + tensorlet::op::Recurrent<Cell = i16, Weight = i8>,
    {
        let (gates, weights) = (Array::new([[[0_i16; 4]]]), Array::new([[127], [0], [candidate], [127]]));
        Ok(on_both!(|on| {
            let (mut hidden, mut cell) = (Array::new([[T::HIGHEST]]), Array::new([[0]]));
            on.lstm(lstm, &gates, &weights, &mut hidden, &mut cell, &mut Array::new([[[T::ZERO]]]))?;
            hidden[[0, 0]]
        }))
    }
    let cell_scale = 1.0 / 4096.0;
    for weight_scale in scales().take(200).map(f32::recip) {
        let lstm = |scale| Lstm::quantized([weight_scale; 4], Quantization::new(scale, 0), cell_scale);
        // Each gate saturates at 8, whose logistic is 0.99966, which leaves 0.7612.
        assert_eq!(step::<i8>(&lstm(0.01)?, 127)?, 76, "{weight_scale}");
        assert_eq!(step::<i16>(&lstm(0.001)?, -127)?, -761, "{weight_scale}");
    }
    let faint = Lstm::quantized([1e20; 4], Quantization::new(1e-20, 0), cell_scale)?;
    assert_eq!([step::<i8>(&faint, 127)?, step(&faint, -127)?], [127, -128]);
    Ok(())
}
