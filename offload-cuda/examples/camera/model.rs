//! A model with one input and one output.

use anyhow::{Result, bail};
use tensorlet::{Allocate, Code, DType, Plain, Quantization};
use tensorlet_compiler::{Session, TensorInfo};

pub fn ports<B: Allocate>(session: &Session<B>) -> Result<[TensorInfo; 2]> {
    let ports = [Vec::from_iter(session.inputs()), Vec::from_iter(session.outputs())];
    let [&[input], &[output]] = ports.each_ref().map(Vec::as_slice) else {
        bail!("the model must have one input and one output");
    };
    Ok([input.clone(), output.clone()])
}

/// Waits for the run, and gives the real numbers that its output stands for.
pub fn read_reals<B: Allocate>(session: &mut Session<B>, output: &TensorInfo) -> Result<Vec<f32>> {
    fn read<T: Plain + Default>(session: &mut Session<impl Allocate>, len: usize) -> Result<Vec<T>> {
        let mut values = vec![T::default(); len];
        session.read_output(0, &mut values)?;
        Ok(values)
    }
    fn dequantized(values: Vec<impl Code>, output: &TensorInfo) -> Vec<f32> {
        let quantization = output.quantization().unwrap_or(Quantization::new(1.0, 0));
        values.into_iter().map(|value| quantization.dequantize(value)).collect()
    }
    Ok(match output.dtype() {
        DType::I8 => dequantized(read::<i8>(session, output.elements())?, output),
        DType::U8 => dequantized(read::<u8>(session, output.elements())?, output),
        _ => read(session, output.elements())?,
    })
}
