//! The backend that only takes notes.

use tensorlet::hook::{Kernels, Operand};
use tensorlet::op::{Add, Binary, Conv, Reduce, Sum, Weights, Window};
use tensorlet::{
    Activation, Backend, Cpu, DType, Element, Error, KernelSet, Meta, MetaTensor, Quantization, Record,
    Tensor,
};

use crate::refusal;

const UNIT: Quantization = Quantization::new(1.0, 0);

fn tensor<T: Element, const R: usize>(dims: [usize; R]) -> MetaTensor<T, R> {
    MetaTensor::meta(dims).unwrap()
}

fn floats<const R: usize>(dims: [usize; R]) -> MetaTensor<f32, R> {
    tensor(dims)
}

fn summary(record: &Record) -> String {
    let inputs: String = record.inputs().iter().map(|dims| format!("{dims} ")).collect();
    format!("{} {inputs}-> {} {}, {} MACs", record.op(), record.output(), record.dtype(), record.macs())
}

#[test]
fn the_trace_has_shapes_and_macs() -> Result<(), Error> {
    let mut meta = Meta::<8>::default();
    meta.matmul(&floats([7, 2, 3]), &floats([3, 5]), &mut floats([7, 2, 5]))?;
    meta.contract(&[[0, 1], [2, 0]], &floats([7, 2, 3]), &floats([3, 7]), &mut floats([2]))?;
    meta.binary(Binary::Add, &floats([2, 5]), &floats([5]), &mut floats([2, 5]))?;
    meta.reduce(Reduce::Sum, &[0], &tensor::<i8, 2>([2, 5]), &mut tensor::<i32, 1>([5]))?;
    meta.softmax(-1, &floats([2, 5]), &mut floats([2, 5]))?;
    let conv = Conv::new(6, Window::new([3, 3])).groups(2);
    let (image, filter) = (floats([1, 5, 5, 4]), floats([6, 3, 3, 2]));
    meta.float_conv(&conv, Activation::None, &image, &filter, &floats([6]), &mut floats([1, 3, 3, 6]))?;
    meta.quantized_add(
        &Add::new(UNIT, UNIT, UNIT, Activation::None)?,
        &tensor::<i8, 2>([2, 5]),
        &tensor([2, 5]),
        &mut tensor([2, 5]),
    )?;
    meta.quantized_sum(&Sum::mean(&[0, 1], UNIT, UNIT)?, &tensor::<i8, 3>([7, 2, 5]), &mut tensor([5]))?;
    assert_eq!(
        meta.trace().iter().map(summary).collect::<Vec<_>>(),
        [
            "contract [7, 2, 3] [3, 5] -> [7, 2, 5] float32, 210 MACs",
            "contract [7, 2, 3] [3, 7] -> [2] float32, 42 MACs",
            "binary [2, 5] [2, 5] -> [2, 5] float32, 0 MACs",
            "reduce [2, 5] -> [5] int32, 0 MACs",
            "softmax [2, 5] -> [2, 5] float32, 0 MACs",
            "conv [1, 5, 5, 4] [6, 3, 3, 2] [6] -> [1, 3, 3, 6] float32, 972 MACs",
            "quantized_add [2, 5] [2, 5] -> [2, 5] int8, 0 MACs",
            "quantized_sum [7, 2, 5] -> [5] int8, 0 MACs",
        ]
    );
    Ok(())
}

#[test]
fn scratch_is_what_the_kernels_would_want() -> Result<(), Error> {
    let conv = Conv::new(8, Window::new([3, 3]));
    let weights = Weights::conv(Tensor::from_slice(&[1; 288], [8, 3, 3, 4])?, &[0.01], UNIT, UNIT);
    let (input, mut output) = (tensor([1, 6, 6, 4]), tensor([1, 4, 4, 8]));
    let (from, to) = (*input.layout(), *output.layout());
    let bound = conv.bind(&Operand::new(DType::I8, &from)?, &Operand::new(DType::I8, &to)?)?;
    for &kernels in KernelSet::ALL {
        let mut meta = Meta::<1>::new(kernels);
        let layer = meta.prepare_conv(&conv, &weights, &from, &to, tensor([4096]))?;
        // AVX-512 without VNNI adds nothing for int8.
        let owner = if kernels == KernelSet::Avx512 { KernelSet::Avx2 } else { kernels };
        assert!(layer.kernel().to_string().starts_with(&owner.name().replace('-', "_")));
        let bytes = kernels.choose_conv(&bound, &weights.erased().check(&bound)?).1.needs().scratch_bytes();
        assert_eq!(
            refusal(meta.conv(&layer, &input, &mut output, &mut tensor([bytes - 1]))),
            format!("conv: the scratch has length {} but needs {bytes}", bytes - 1)
        );
        meta.conv(&layer, &input, &mut output, &mut tensor([bytes]))?;
        assert_eq!((meta.trace()[0].scratch_bytes(), meta.trace()[0].macs()), (bytes, 16 * 288));
    }
    assert_eq!(
        Meta::<0>::default().conv_needs(&conv, &weights, &from, &to)?,
        Cpu::new().conv_needs(&conv, &weights, &from, &to)?
    );
    Ok(())
}

#[test]
fn refused_ops_and_a_full_trace_add_no_record() -> Result<(), Error> {
    let (mut meta, mut output) = (Meta::<1>::default(), floats([2]));
    let outcome = meta.matmul(&floats([2, 3]), &floats([4]), &mut output);
    assert_eq!(refusal(outcome), "matmul: shapes [2, 3] and [4] do not multiply");
    meta.fill(1.0, &mut output)?;
    assert_eq!(refusal(meta.copy(&floats([2]), &mut output)), "meta: the trace has length 1 but needs 2");
    assert!(meta.trace().iter().map(Record::op).eq(["fill"]));
    meta.clear();
    meta.copy(&floats([2]), &mut output)?;
    assert!(meta.trace().iter().map(Record::op).eq(["copy"]));
    Ok(())
}

#[test]
fn meta_tensors_have_views_and_no_values() -> Result<(), Error> {
    let mut meta = Meta::<1>::default();
    let (whole, mut output) = (floats([4, 6]), floats([2, 3, 8]));
    let (_, mut half) = output.view_mut().index_axis_mut(0, 1)?.split_at(1, 4)?;
    meta.copy(&whole.transpose().slice_by(0, .., -2)?, &mut half)?;
    assert_eq!(summary(&meta.trace()[0]), "copy [3, 4] -> [3, 4] float32, 0 MACs");

    let mut values = [7.0; 24];
    meta.read(&whole, &mut values)?;
    assert_eq!(values, [7.0; 24]);

    let odd = tensor::<u8, 1>([9]).slice_mut(0, 1..)?.reinterpret::<f32, 1>([2]);
    assert_eq!(refusal(odd), "reinterpret: the buffer is not aligned to 4 bytes");
    assert!(refusal(MetaTensor::<f32, 1>::meta([usize::MAX / 4])).ends_with("past the address space"));
    Ok(())
}
