//! What the host makes of a model with one int8 input and output, for the examples to be compared with.

use anyhow::{Context, Result};
use tensorlet::Quantization;
use tensorlet_cli::host::HostTarget;
use tensorlet_cli::samples::Samples;
use tensorlet_compiler::Model;

pub fn input_codes(model: &Model) -> Result<Quantization> {
    model.inputs().find_map(|input| input.quantization()).context("the input is not quantised")
}

/// The output for each input in turn, from one instance.
pub fn outputs(target: HostTarget, model: &Model, inputs: &[Vec<i8>]) -> Result<Vec<Vec<i8>>> {
    let mut samples = Samples::filled(model.inputs(), Some(inputs.len()), || 0);
    for (index, input) in inputs.iter().enumerate() {
        let bytes: Vec<_> = input.iter().map(|code| code.cast_unsigned()).collect();
        samples.sample_mut(index).for_each(|sample| sample.copy_from_slice(&bytes));
    }
    let outputs = target.run(model, &samples)?;
    let codes = |index| outputs.sample(index).flatten().map(|byte| byte.cast_signed()).collect();
    Ok((0..inputs.len()).map(codes).collect())
}
