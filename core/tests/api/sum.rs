//! The quantised sum against plain arithmetic. Every backend shares its rearranging of the axes.

use tensorlet::op::Sum;
use tensorlet::{Array, Backend, Cpu, Error, Host, Layout, Quantization, Reference, Tensor};

const UNIT: Quantization = Quantization::new(1.0, 0);

fn sums_every_set_of_axes(mut backend: impl Backend<Memory = Host, Error = Error>) -> Result<(), Error> {
    let values: Vec<i16> = (0..240).map(|i| i * 37 % 101 - 50).collect();
    let (from, to) = (Quantization::new(0.5, 3), Quantization::new(0.5, -7));
    let plain = Layout::new([2, 3, 2, 2, 2, 5])?;
    let turned = plain.permute([2, 0, 1, 5, 3, 4])?.flip(1)?;
    for layout in [plain, turned, Layout::new([1, 3, 1, 8, 10, 1])?] {
        let (input, dims) = (Tensor::from_layout(&values, layout)?, layout.dims());
        for set in 0..1 << 6 {
            let summed = |axis: usize| set >> axis & 1 == 1;
            let kept =
                Layout::<6>::new(std::array::from_fn(|axis| if summed(axis) { 1 } else { dims[axis] }))?;
            let mut expected = vec![-7; kept.len()];
            for mut rest in 0..layout.len() {
                let index = dims.map(|dim| {
                    let digit = rest % dim;
                    rest /= dim;
                    digit
                });
                let place = std::array::from_fn(|axis| if summed(axis) { 0 } else { index[axis] });
                expected[kept.offset_of(place).unwrap()] += values[layout.offset_of(index).unwrap()] - 3;
            }

            let axes: Vec<_> = (0..6).filter(|&axis| summed(axis)).map(usize::cast_signed).collect();
            let mut got = vec![0; kept.len()];
            let mut output = Tensor::from_mut_layout(&mut got, kept)?;
            backend.quantized_sum(&Sum::new(&axes, from, to)?, &input, &mut output)?;
            assert_eq!(got, expected, "axes {axes:?} of {layout:?}");
        }
    }
    Ok(())
}

#[test]
fn the_reference_sums_every_set_of_axes() -> Result<(), Error> {
    sums_every_set_of_axes(Reference)
}

#[test]
fn cpu_sums_every_set_of_axes() -> Result<(), Error> {
    sums_every_set_of_axes(Cpu::new())
}

#[test]
fn a_sum_saturates_at_the_limits_of_its_type() -> Result<(), Error> {
    let sum = Sum::new(&[-1], UNIT, UNIT)?;
    let (mut narrow, mut wide) = (Array::new([0_i8; 2]), Array::new([0_i16; 3]));
    Cpu::new().quantized_sum(&sum, &Array::new([[100; 2], [-100; 2]]), &mut narrow)?;
    Cpu::new().quantized_sum(&sum, &Array::new([[100; 2], [20_000; 2], [-20_000; 2]]), &mut wide)?;
    assert_eq!(narrow, Array::new([i8::MAX, i8::MIN]));
    assert_eq!(wide, Array::new([200, i16::MAX, i16::MIN]));
    Ok(())
}

#[test]
fn an_empty_batch_has_no_means() -> Result<(), Error> {
    let (input, mut output) = (Tensor::from_slice(&[0_i8; 0], [0, 2, 3])?, Array::new([[0_i8; 3]; 0]));
    Cpu::new().quantized_sum(&Sum::mean(&[1], UNIT, UNIT)?, &input, &mut output)?;
    assert!(output.is_empty());
    Ok(())
}
