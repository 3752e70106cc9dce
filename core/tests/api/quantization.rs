//! Rounding between floats and codes.

use tensorlet::op::Convert;
use tensorlet::{Backend, Cpu, Error, Quantization, Reference, Tensor};

const HALVES: Quantization = Quantization::new(0.5, 3);

/// Each real with its int8 and its uint8 code.
const ROUNDINGS: [(f32, i8, u8); 16] = [
    (0.25, 4, 4),
    (-0.25, 2, 2),
    (0.75, 5, 5),
    (1.25, 6, 6),
    (-1.25, 0, 0),
    // Adding a half and truncating would round these two away from zero.
    (0.25_f32.next_down(), 3, 3),
    ((-0.25_f32).next_up(), 3, 3),
    (-0.0, 3, 3),
    (f32::NAN, 3, 3),
    (-f32::NAN, 3, 3),
    (62.25, 127, 128),
    (-65.75, -128, 0),
    (1e10, 127, 255),
    (f32::MIN, -128, 0),
    (f32::INFINITY, 127, 255),
    (f32::NEG_INFINITY, -128, 0),
];

#[test]
fn ties_go_away_from_zero_and_nan_to_the_zero_point() {
    for (real, signed, unsigned) in ROUNDINGS {
        assert_eq!((HALVES.quantize(real), HALVES.quantize(real)), (signed, unsigned), "{real}");
    }
}

#[test]
fn the_other_rounding_takes_ties_to_even_steps() -> Result<(), Error> {
    let ties = (-300..300).map(|quarters| quarters as f32 / 4.0);
    let reals = ties.flat_map(|real| [real.next_down(), real, real.next_up()]);
    let reals: Vec<_> = reals.chain(ROUNDINGS.map(|row| row.0)).collect();
    let steps = reals.iter().map(|real| if real.is_nan() { 0.0 } else { (real * 2.0).round_ties_even() });
    let expected: Vec<_> = steps.map(|steps| (steps + 3.0) as i8).collect();

    let (op, dims) = (Convert::quantize_to_even(Quantization::new(0.5, 3)), [reals.len()]);
    let (input, mut plain, mut tuned) =
        (Tensor::from_slice(&reals, dims)?, vec![0_i8; dims[0]], vec![0_i8; dims[0]]);
    Reference.convert(&op, &input, &mut Tensor::from_mut_slice(&mut plain, dims)?)?;
    Cpu::new().convert(&op, &input, &mut Tensor::from_mut_slice(&mut tuned, dims)?)?;
    assert_eq!([&plain, &tuned], [&expected; 2]);
    Ok(())
}

#[test]
fn the_op_rounds_alike() -> Result<(), Error> {
    let (reals, op) = (ROUNDINGS.map(|row| row.0), Convert::quantize(HALVES));
    let (input, mut signed, mut unsigned) = (Tensor::from_slice(&reals, [16])?, [0_i8; 16], [0_u8; 16]);
    Reference.convert(&op, &input, &mut Tensor::from_mut_slice(&mut signed, [16])?)?;
    Cpu::new().convert(&op, &input, &mut Tensor::from_mut_slice(&mut unsigned, [16])?)?;
    assert_eq!((signed, unsigned), (ROUNDINGS.map(|row| row.1), ROUNDINGS.map(|row| row.2)));
    Ok(())
}

#[test]
fn quantizing_divides_and_rounds_as_std_does() {
    for scale in [0.1, 0.003_921_569, 7.3e-5, 3.0] {
        let quantization = Quantization::new(scale, -7);
        for tie in (-300..300).map(|halves| halves as f32 / 2.0 * scale) {
            for real in [tie.next_down(), tie, tie.next_up()] {
                let expected = ((real / scale).round() - 7.0) as i8;
                assert_eq!(quantization.quantize::<i8>(real), expected, "{real} / {scale}");
            }
        }
        for code in i8::MIN..=i8::MAX {
            assert_eq!(quantization.quantize::<i8>(quantization.dequantize(code)), code);
        }
    }
}
