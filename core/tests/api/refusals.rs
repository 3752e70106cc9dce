//! A refused op says why, and leaves its output as it was.

use tensorlet::op::{Add, Conv, Convert, Pool, Softmax, Sum, Weights, Window};
use tensorlet::{Activation, Arena, Backend, Cpu, Error, Layout, Quantization, Tensor, View, ViewMut};

const UNIT: Quantization = Quantization::new(1.0, 0);
const UNTOUCHED: i8 = 0x55;

fn ones<const R: usize>(dims: [usize; R]) -> View<'static, i8, R> {
    Tensor::from_layout(&[1; 256], Layout::new(dims).unwrap()).unwrap()
}

/// Runs `op` on an output of `dims`.
#[track_caller]
fn assert_refused<const R: usize>(
    dims: [usize; R],
    message: &str,
    op: impl FnOnce(&mut Cpu, &mut ViewMut<'_, i8, R>) -> Result<(), Error>,
) {
    let mut buffer = [UNTOUCHED; 256];
    let mut output = Tensor::from_mut_layout(&mut buffer, Layout::new(dims).unwrap()).unwrap();
    assert_eq!(op(&mut Cpu::new(), &mut output).unwrap_err().to_string(), message);
    assert_eq!(buffer, [UNTOUCHED; 256]);
}

#[test]
fn preparing_a_convolution() {
    let conv = Conv::new(2, Window::new([3, 3]));
    let filter = ones([2, 3, 3, 4]);
    let of = |filter, scales| Weights::conv(filter, scales, UNIT, UNIT);
    let from = |input| Weights::conv(filter, &[1.0], input, UNIT);
    let good = of(filter, &[1.0]);
    for (conv, weights, message) in [
        (conv, of(ones([2, 3, 3, 8]), &[1.0]), "input has 4 channels but the filter expects 8"),
        (
            conv,
            of(ones([2, 1, 3, 4]), &[1.0]),
            "the filter has shape [2, 1, 3, 4] but must have [2, 3, 3, 4]",
        ),
        (conv, of(filter, &[1.0; 3]), "the list of scales has length 3 but must have 2"),
        (conv, of(filter, &[]), "the list of scales has length 0 but must have 2"),
        (conv, of(filter, &[1.0, -1.0]), "a filter's scale is -1 but must be finite and not negative"),
        (conv, of(filter, &[f32::NAN]), "a filter's scale is NaN but must be finite and not negative"),
        (conv, good.bias(&[0]), "the bias has length 1 but must have 2"),
        (conv, from(Quantization::new(0.0, 0)), "a scale is 0 but must be positive and finite"),
        (conv, from(Quantization::new(1.0, 128)), "a zero point is 128 but must be from -128 to 127"),
        (
            conv.groups(0),
            good,
            "the number of groups is 0 but must divide the input channels and the filters",
        ),
        (
            conv.groups(4),
            good,
            "the number of groups is 4 but must divide the input channels and the filters",
        ),
        (Conv::new(3, Window::new([3, 3])), good, "output has shape [1, 2, 2, 2] but must have [1, 2, 2, 3]"),
        (Conv::new(2, Window::new([3, 5])), good, "the input's padded width has length 4 but needs 5"),
    ] {
        let mut packed = Arena::from_bytes([0x55; 256]);
        let (input, output) = (ones([1, 4, 4, 4]), ones([1, 2, 2, 2]));
        let outcome =
            Cpu::new().prepare_conv(&conv, &weights, input.layout(), output.layout(), packed.view_mut());
        assert_eq!(outcome.err().map(|error| error.to_string()), Some(format!("conv: {message}")));
        assert_eq!(packed.as_bytes(), &[0x55; 256]);
    }
}

#[test]
fn the_memory_and_operands_of_a_convolution() -> Result<(), Error> {
    let (conv, weights) =
        (Conv::fully_connected(2), Weights::fully_connected(ones([2, 3]), &[1.0], UNIT, UNIT));
    let (input, output) = (ones([3, 3]), Layout::new([3, 2])?);
    let needs = Cpu::new().conv_needs(&conv, &weights, input.layout(), &output)?;
    let (mut packed, mut scratch) = (Arena::<256>::new(), Arena::<256>::new());
    let flaws = |what: &str, bytes: usize| {
        [
            (0..bytes - 1, format!("conv: {what} has length {} but needs {bytes}", bytes - 1)),
            (2..bytes + 2, format!("conv: {what} is not aligned to 4 bytes")),
        ]
    };

    for (range, message) in flaws("the memory for weights", needs.packed_bytes()) {
        let memory = (&mut packed.as_bytes_mut()[range]).into();
        let outcome = Cpu::new().prepare_conv(&conv, &weights, input.layout(), &output, memory);
        assert_eq!(outcome.err().map(|error| error.to_string()), Some(message));
    }
    let layer = Cpu::new().prepare_conv(&conv, &weights, input.layout(), &output, packed.view_mut())?;
    for (range, message) in flaws("the scratch", needs.scratch_bytes()) {
        let mut scratch = ViewMut::from(&mut scratch.as_bytes_mut()[range]);
        assert_refused([3, 2], &message, |cpu, y| cpu.conv(&layer, &input, y, &mut scratch));
    }
    for (input, dims, message) in [
        (ones([4, 3]), [3, 2], "conv: input has shape [4, 3] but must have [3, 3]"),
        (input, [2, 2], "conv: output has shape [2, 2] but must have [3, 2]"),
        (input.permute([1, 0])?, [3, 2], "conv: input has other strides than the op was prepared for"),
    ] {
        assert_refused(dims, message, |cpu, y| cpu.conv(&layer, &input, y, &mut scratch.view_mut()));
    }
    Ok(())
}

#[test]
fn pools() {
    let window = Window::new([2, 2]);
    for (window, message) in [
        (window, "pool: output has shape [2, 2, 1] but must have [3, 3, 1]"),
        (Window::new([0, 2]), "pool: the window's size is 0 but must be positive"),
        (window.stride([1, 0]), "pool: the stride is 0 but must be positive"),
        (window.dilation([0, 1]), "pool: the dilation is 0 but must be positive"),
        (window.dilation([4, 1]), "pool: the input's padded height has length 4 but needs 5"),
    ] {
        assert_refused([2, 2, 1], message, |cpu, y| cpu.pool(&Pool::max(window), &ones([4, 4, 1]), y));
    }
    assert_refused([2, 1, 1, 1, 1], "pool: rank 5 is above the limit of 4", |cpu, y| {
        cpu.pool(&Pool::average(window), &ones([2, 1, 2, 2, 1]), y)
    });
}

#[test]
fn elementwise_ops() -> Result<(), Error> {
    let (add, softmax) = (Add::new(UNIT, UNIT, UNIT, Activation::None)?, Softmax::new(UNIT, 1.0)?);
    let x = ones([2, 3]);
    assert_refused([2, 3], "add: shapes [2, 3] and [2] do not broadcast", |cpu, y| {
        cpu.quantized_add(&add, &x, &ones([2]), y)
    });
    assert_refused([3], "add: output has shape [3] but must have [2, 3]", |cpu, y| {
        cpu.quantized_add(&add, &x, &x, y)
    });
    assert_refused([3, 2], "softmax: output has shape [3, 2] but must have [2, 3]", |cpu, y| {
        cpu.quantized_softmax(&softmax, &x, y)
    });
    assert_refused([1; 7], "operand: rank 7 is above the limit of 6", |cpu, y| {
        cpu.quantized_softmax(&softmax, &ones([1; 7]), y)
    });
    for (convert, message) in [
        (Convert::quantize(UNIT), "quantize: input cannot be int8"),
        (Convert::dequantize(UNIT), "dequantize: output cannot be int8"),
        (
            Convert::requantize(UNIT, Quantization::new(1.0, 200))?,
            "requantize: a zero point is 200 but must be from -128 to 127",
        ),
    ] {
        assert_refused([2, 3], message, |cpu, y| cpu.convert(&convert, &x, y));
    }
    Ok(())
}

#[test]
fn sums() {
    for (dims, axes, message) in [
        ([2, 3], &[2][..], "sum: axis 2 is out of range, as there are 2"),
        ([2, 3], &[1, -1], "sum: axis 1 is named twice"),
        ([2, 3], &[0], "sum: output has shape [2] but must have [3]"),
        ([2, 3], &[0; 7], "sum: rank 7 is above the limit of 6"),
        ([2, 0], &[1], "sum: the summed axes' length is 0 but must be positive"),
    ] {
        assert_refused([2], message, |cpu, y| {
            cpu.quantized_sum(&Sum::mean(axes, UNIT, UNIT)?, &ones(dims), y)
        });
    }
}

#[test]
fn scales_that_the_integer_arithmetic_cannot_hold() {
    let scale = |scale| Quantization::new(scale, 0);
    for (outcome, words) in [
        (
            Add::new(UNIT, UNIT, scale(1e-6), Activation::None).map(drop),
            "add: the output's scale is 0.000001",
        ),
        (Add::new(scale(f32::INFINITY), UNIT, UNIT, Activation::None).map(drop), "add: a scale is inf"),
        (Softmax::new(UNIT, -1.0).map(drop), "softmax: beta times the input's scale is -1"),
        (Softmax::new(UNIT, f32::NAN).map(drop), "softmax: beta times the input's scale is NaN"),
        (Sum::new(&[0], UNIT, scale(-1.0)).map(drop), "sum: a scale is -1"),
        (Convert::requantize(UNIT, scale(0.0)).map(drop), "requantize: a scale is 0"),
    ] {
        let message = outcome.expect_err(words).to_string();
        assert!(message.starts_with(words), "{message}");
    }
}

#[test]
fn transfers() {
    assert_refused([2, 3], "write: the slice has length 5 but must have 6", |cpu, y| cpu.write(y, &[0; 5]));
    assert_refused([2, 3], "write: the tensor of shape [3, 2] is not contiguous", |cpu, y| {
        cpu.write(&mut y.view_mut().permute_mut([1, 0])?, &[0; 6])
    });
    assert_refused([5], "read: the slice has length 5 but must have 6", |cpu, y| {
        cpu.read(&ones([2, 3]), y.as_mut_slice().unwrap())
    });
}
