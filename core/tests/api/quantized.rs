//! Elementwise ops on codes, at the values where TFLite has no answer or a wrong one.

use tensorlet::op::{Add, Arithmetic, Convert, Lookup};
use tensorlet::{Activation, Array1, Backend, Cpu, Error, ErrorKind, Quantization, Tensor};

const UNIT: Quantization = Quantization::new(1.0, 0);

fn divide<const N: usize>(
    scale: f32,
    lhs: [i8; N],
    rhs: [i8; N],
) -> Result<([i8; N], Option<ErrorKind>), Error> {
    let op =
        Arithmetic::divide(UNIT, Quantization::new(1.0, 2), Quantization::new(scale, -3), Activation::None)?;
    let (lhs, rhs, mut output) = (Tensor::from_slice(&lhs, [N])?, Tensor::from_slice(&rhs, [N])?, [0; N]);
    let outcome =
        Cpu::new().quantized_arithmetic(&op, &lhs, &rhs, &mut Tensor::from_mut_slice(&mut output, [N])?);
    Ok((output, outcome.err().map(|error| error.kind())))
}

#[test]
fn a_zero_divisor_saturates_and_is_reported_after_every_element() -> Result<(), Error> {
    assert_eq!(
        divide(1.0, [5, -5, 0, 12], [2, 2, 2, 6])?,
        ([127, -128, -3, 0], Some(ErrorKind::ZeroDivisor))
    );
    assert_eq!(divide(1.0, [12], [0])?, ([-9], None));
    Ok(())
}

/// TFLite shifts by 32 bits or more for these.
#[test]
fn a_quotient_far_below_one_step_is_zero() -> Result<(), Error> {
    assert_eq!(divide(1.0, [0, 0, 1, -1], [3, 127, 127, -128])?, ([-3; 4], None));
    Ok(())
}

#[test]
fn every_int8_quotient_is_the_nearest_code() -> Result<(), Error> {
    for divisor in (i8::MIN..=i8::MAX).filter(|&code| code != 2) {
        let dividends: [i8; 256] = core::array::from_fn(|byte| byte as i8);
        for (dividend, code) in dividends.into_iter().zip(divide(0.37, dividends, [divisor; 256])?.0) {
            let real = (f64::from(dividend) / (f64::from(divisor) - 2.0) / 0.37 - 3.0).clamp(-128.0, 127.0);
            assert!((f64::from(code) - real).abs() < 0.501, "{dividend} over {divisor} is {code}");
        }
    }
    Ok(())
}

#[test]
fn requantising_keeps_within_the_limits_and_the_type() -> Result<(), Error> {
    let op = Convert::requantize_within(UNIT, Quantization::new(2.0, 1), [-5, 1000])?;
    let (sums, mut codes) = ([i32::MIN, -8, 100, i32::MAX], [0_i8; 4]);
    Cpu::new().convert(
        &op,
        &Tensor::from_slice(&sums, [4])?,
        &mut Tensor::from_mut_slice(&mut codes, [4])?,
    )?;
    assert_eq!(codes, [-5, -3, 51, 127]);
    Ok(())
}

#[test]
fn what_cannot_be_computed_is_refused() -> Result<(), Error> {
    let message = |outcome: Result<(), Error>| outcome.map_err(|error| error.to_string());
    let (x, mut y) = (Tensor::from_slice(&[1_i16; 2], [2])?, Array1::<i16, 2>::zeros());
    let short = Tensor::from_slice(&[0_i16; 512], [512])?;
    assert_eq!(
        message(Cpu::new().lookup(&Lookup::interpolated(), &x, &short, &mut y)),
        Err("lookup: the table has shape [512] but must have [513]".into())
    );
    assert_eq!(
        message(Cpu::new().lookup(&Lookup::bytes(), &x, &short, &mut y)),
        Err("lookup: input cannot be int16".into())
    );
    let add = Add::new(UNIT, UNIT, Quantization::new(1.0 / 16384.0, 0), Activation::None)?;
    assert_eq!(
        message(Cpu::new().quantized_add(&add, &x, &x, &mut y)),
        Err("add: log2 of an input's scale over the output's is 14 but must be below 14 for int16".into())
    );
    Ok(())
}
