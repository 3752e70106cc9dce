//! Prepared convolutions in each precision, against results worked out by hand.

use tensorlet::op::{Conv, Weights};
use tensorlet::{Activation, Arena, Array, Backend, Cpu, Element, Error, I4, Layout, Packed, Quantization};
use tensorlet::{KernelSet, Reference, Tensor, f16};

const UNIT: Quantization = Quantization::new(1.0, 0);

fn on<X: Element, Y: Element, B: Backend<Memory = tensorlet::Host, Error = Error>>(
    mut backend: B,
    weights: &Weights<'_, X, Y>,
    input: &[X],
) -> Result<Y, Error> {
    let (x, mut y) = (Tensor::from_slice(input, [input.len()])?, Array::new([Y::ZERO]));
    let (mut packed, mut scratch) = (Arena::<{ 1 << 15 }>::new(), Arena::<{ 1 << 13 }>::new());
    let layer = Conv::fully_connected(1);
    let layer = backend.prepare_conv(&layer, weights, x.layout(), y.layout(), packed.view_mut())?;
    backend.conv(&layer, &x, &mut y, &mut scratch.view_mut())?;
    Ok(y.into_inner()[0])
}

/// The output of a layer with one unit, on which both backends agree.
#[track_caller]
fn unit<X: Element, Y: Element>(weights: Weights<'_, X, Y>, input: &[X]) -> Result<Y, Error> {
    let output = on(Reference, &weights, input);
    assert_eq!(on(Cpu::new(), &weights, input), output);
    output
}

fn row<'a>(weights: &'a [i8], scales: &'a [f32]) -> Weights<'a> {
    Weights::fully_connected(Tensor::from_slice(weights, [1, weights.len()]).unwrap(), scales, UNIT, UNIT)
}

#[test]
fn int16_sums_round_once_unless_the_bias_is_narrow() {
    let weights = row(&[1], &[0.25]).int16();
    assert_eq!(unit(weights, &[5]), Ok(1));
    assert_eq!(unit(weights.bias(&[2]), &[3]), Ok(1));
    assert_eq!(unit(weights.narrow_bias(&[2]), &[3]), Ok(2));
}

#[test]
fn int16_sums_keep_64_bits() {
    let scales = [2_f32.powi(-22)];
    assert_eq!(unit(row(&[-128; 1024], &scales).int16(), &[i16::MIN; 1024]), Ok(1024));
    assert_eq!(unit(row(&[0], &scales).int16().bias(&[-3 << 32]), &[0]), Ok(-3072));
}

#[test]
fn an_int16_output_saturates_at_its_own_limits() {
    let weights = row(&[127, 127, 127], &[1.0]).int16_output();
    assert_eq!(unit(weights.bias(&[1]), &[10, 0, 0]), Ok(1271));
    assert_eq!(unit(weights, &[127; 3]), Ok(i16::MAX));
    assert_eq!(unit(weights.activation(Activation::Relu6), &[127; 3]), Ok(6));
}

#[test]
fn a_zero_point_comes_off_every_weight() {
    assert_eq!(unit(row(&[127, -128], &[0.25]).zero_point(-128), &[2, 100]), Ok(127));
    assert_eq!(unit(row(&[1], &[0.25]).zero_point(0), &[5]), Ok(1), "such a matrix rounds once");
    assert_eq!(unit(row(&[5, 7], &[1.0]).zero_point(6), &[10, 3]), Ok(-7));
}

#[test]
fn narrow_weights_are_widened() -> Result<(), Error> {
    let nibbles = Packed::<I4, 2>::new(&[0x78, 0x0F], [1, 3])?;
    assert_eq!(unit(Weights::fully_connected(nibbles, &[1.0], UNIT, UNIT), &[1, 10, 20]), Ok(42));

    let halves = [0.5, -2.0].map(f16::from_f32);
    let weights = Weights::float(Tensor::from_slice(&halves, [1, 1, 1, 2])?).bias(&[0.25]);
    assert_eq!(unit(weights, &[3.0, 1.0]), Ok(-0.25));
    assert_eq!(unit(weights.activation(Activation::Relu), &[3.0, 1.0]), Ok(0.0));
    assert_eq!(
        unit(Weights::hybrid(Tensor::from_slice(&[3, -4], [1, 1, 1, 2])?, &[0.5]), &[1.0, 0.5]),
        Ok(0.5)
    );
    Ok(())
}

#[test]
fn packed_weights_keep_their_width() -> Result<(), Error> {
    const DIMS: [usize; 4] = [2, 1, 1, 512];
    let (bytes, halves, floats) = ([0; 1024], [f16::ZERO; 1024], [0_f32; 1024]);
    for (weights, stored_bytes) in [
        (Weights::hybrid(Packed::<I4, 4>::new(&[0; 512], DIMS)?, &[1.0]), 512),
        (Weights::hybrid(Tensor::from_slice(&bytes, DIMS)?, &[1.0]), 1024),
        (Weights::float(Tensor::from_slice(&halves, DIMS)?), 2048),
        (Weights::float(Tensor::from_slice(&floats, DIMS)?), 4096),
    ] {
        let layer = Conv::fully_connected(2);
        let cpu = Cpu::new().with_kernels(KernelSet::Portable).expect("every processor runs them");
        let needs = cpu.conv_needs(&layer, &weights, &Layout::new([512])?, &Layout::new([2])?)?;
        assert!((stored_bytes..=stored_bytes + 64).contains(&needs.packed_bytes()), "{needs:?}");
    }
    Ok(())
}

#[test]
fn what_has_no_arithmetic_is_refused() -> Result<(), Error> {
    let message = |error: Option<Error>| error.map(|error| error.to_string()).unwrap_or_default();
    let (codes, floats) = (Tensor::from_slice(&[1_i8], [1, 1])?, Tensor::from_slice(&[1_f32], [1, 1])?);
    let shifted = Weights::fully_connected(codes, &[1.0], Quantization::new(1.0, 3), UNIT).int16();
    assert_eq!(
        message(unit(shifted, &[0]).err()),
        "conv: the zero point of an int16 input is 3 but must be 0"
    );
    assert_eq!(
        message(unit(row(&[1], &[f32::INFINITY]).int16(), &[0]).err()),
        "conv: a filter's scale is inf but must be finite and not negative"
    );
    let error = message(unit(Weights::fully_connected(floats, &[1.0], UNIT, UNIT), &[0]).err());
    assert!(error.contains("the filter") && error.contains("float32"), "{error}");
    Ok(())
}
