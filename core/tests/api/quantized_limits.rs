//! The softmax, resizing, pooling and the matrix product at their limits, where TFLite is no oracle.

use tensorlet::op::{Alignment, L2Normalize, Matmul, Pool, Resize, Softmax, Window};
use tensorlet::{Array, Backend, Cpu, Error, Quantization, Tensor};

const UNIT: Quantization = Quantization::new(1.0, 0);

#[test]
fn a_coarse_int16_softmax_does_not_wrap() -> Result<(), Error> {
    for scale in [1.0, 6.0, 1e9] {
        let (softmax, mut output) =
            (Softmax::int16(Quantization::new(scale, 0), 1.0)?, Array::new([0_i16; 3]));
        Cpu::new().quantized_softmax(&softmax, &Array::new([i16::MIN, i16::MAX, -1]), &mut output)?;
        assert!(output[[0]] <= 2 && output[[1]] > 32_750 && output[[2]] <= 2, "{output} at {scale}");
    }
    Ok(())
}

#[test]
fn a_rounded_step_stays_inside_the_image() -> Result<(), Error> {
    // The step is 1.536 1024ths and rounds to 2, which passes the edge after 1024 pixels.
    let mut wide = [0; 2000];
    let mut output = Tensor::from_mut_slice(&mut wide, [1, 2000, 1])?;
    Cpu::new().resize(
        &Resize::bilinear(Alignment::Origin),
        &Array::new([[[-9_i8], [5], [77]]]),
        &mut output,
    )?;
    assert_eq!((wide[0], wide[512], &wide[1024..]), (-9, 5, &[77; 976][..]));
    Ok(())
}

#[test]
fn the_largest_int16_window_does_not_overflow() -> Result<(), Error> {
    let average = |code: i16, columns: usize| {
        let (codes, mut mean) = (vec![code; 256 * columns], Array::new([[[0]]]));
        let image = Tensor::from_slice(&codes, [256, columns, 1])?;
        Cpu::new().pool(&Pool::average(Window::new([256, columns])), &image, &mut mean).map(|()| mean[[0; 3]])
    };
    assert_eq!([average(i16::MIN, 256)?, average(i16::MAX, 256)?], [i16::MIN, i16::MAX]);
    assert!(average(0, 257).is_err_and(|error| error.to_string().contains("at most 2^16 for int16")));
    Ok(())
}

#[test]
fn operands_that_do_not_suit_are_refused() -> Result<(), Error> {
    let (cpu, matmul) = (&mut Cpu::new(), Matmul::new(UNIT, UNIT, UNIT)?);
    let (narrow, wide) = (Array::new([[1_i8; 3]; 2]), Array::new([[1_i16; 2]; 2]));
    let (mut narrow_output, mut wide_output) = (Array::new([[0_i8; 3]; 2]), Array::new([[0_i16; 2]; 2]));
    let resize = Resize::bilinear(Alignment::Origin);
    for (outcome, words) in [
        (cpu.quantized_matmul(&matmul, &narrow, &narrow, &mut narrow_output), "[2, 3]"),
        (cpu.quantized_softmax(&Softmax::log(UNIT)?, &wide, &mut wide_output), "softmax: input"),
        (cpu.quantized_softmax(&Softmax::int16(UNIT, 1.0)?, &narrow, &mut narrow_output), "softmax: input"),
        (cpu.quantized_l2_normalize(&L2Normalize::new(UNIT), &wide, &mut wide_output), "l2_normalize: input"),
        (cpu.resize(&resize, &narrow, &mut Array::new([[0; 2]; 5])), "must have [5, 3]"),
        (Softmax::int16(UNIT, -1.0).map(drop), "not be negative"),
    ] {
        assert!(outcome.is_err_and(|error| error.to_string().contains(words)), "{outcome:?} lacks {words}");
    }
    Ok(())
}
