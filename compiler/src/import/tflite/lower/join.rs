//! Operators that join tensors along an axis.

use tensorlet::DType::{I8, U8};
use tensorlet::op::Lookup;
use tensorlet::{Activation, Quantization};

use super::movement::regrouped;
use super::{Lowering, options};
use crate::build::{Result, unsupported};
use crate::graph::{Op, Value, spelled};
use crate::import::tflite::decode::schema::{ConcatenationOptions, PackOptions};

pub(super) fn concatenation(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (inputs, options) = (all_inputs(it)?, it.options::<ConcatenationOptions<'_>>()?);
    if options::activation(options.activation()?)? != Activation::None {
        return Err(unsupported!("it has a fused activation, which no TFLite runtime accepts here"));
    }
    let axis = options::axis(options.axis()?.into(), inputs[0].rank())?;
    let (output, parts) = output_parts(it, &inputs, axis)?;
    for (position, (input, part)) in inputs.iter().zip(&parts).enumerate() {
        match (input.dtype(), input.quantization().zip(output.quantization())) {
            (U8, Some((from, to))) if from != to => {
                let table = it.constant(&[256], &rescaling_table(from, to));
                it.push(Op::Lookup(spelled!(Lookup::bytes())), &[input, &table], part)?;
            }
            (I8, Some((from, to))) if from != to => {
                return Err(unsupported!(
                    "{} must have the scale and zero point of {}; convert the model again, with a current converter",
                    it.stored_input(position)?,
                    it.stored_output()?
                ));
            }
            _ => it.copy(input, part)?,
        }
    }
    Ok(())
}

/// Each uint8 code under another quantisation, rounded as LiteRT's f32 arithmetic does.
fn rescaling_table(from: Quantization, to: Quantization) -> [u8; 256] {
    let ratio = from.scale() * to.scale().recip();
    let shift = -from.zero_point() as f32 * ratio;
    std::array::from_fn(|code| ((code as f32 * ratio + shift).round() + to.zero_point() as f32) as u8)
}

pub(super) fn pack(it: &mut Lowering<'_, '_>) -> Result<()> {
    let inputs = all_inputs(it)?;
    let axis = options::axis(it.options::<PackOptions<'_>>()?.axis()?.into(), inputs[0].rank() + 1)?;
    let with_new_axis = |input: &Value| {
        let mut shape = input.shape().to_vec();
        shape.insert(axis.min(input.rank()), 1);
        regrouped(input, &shape)
    };
    let inputs: Vec<_> = inputs.iter().map(with_new_axis).collect();
    let (_, parts) = output_parts(it, &inputs, axis)?;
    inputs.iter().zip(&parts).try_for_each(|(input, part)| it.copy(input, part))
}

/// At least one.
fn all_inputs(it: &mut Lowering<'_, '_>) -> Result<Vec<Value>> {
    (0..it.input_count()?.max(1)).map(|position| it.any_input(position)).collect()
}

/// The output, and the part of it that each input fills.
fn output_parts(it: &mut Lowering<'_, '_>, inputs: &[Value], axis: usize) -> Result<(Value, Vec<Value>)> {
    let first = &inputs[0];
    let fits = |input: &Value| {
        let agrees = |other: usize| other == axis || input.shape()[other] == first.shape()[other];
        input.dtype() == first.dtype() && input.rank() == first.rank() && (0..first.rank()).all(agrees)
    };
    if let Some(misfit) = inputs.iter().find(|input| !fits(input)) {
        return Err(unsupported!("{first} and {misfit} do not join along axis {axis}"));
    }
    let mut shape = first.shape().to_vec();
    shape[axis] = inputs.iter().map(|input| input.shape()[axis]).fold(0, usize::saturating_add);
    let (output, mut end) = (it.moved_output(0, first, &shape)?, 0);
    let next_part = |input: &Value| {
        let len = input.shape()[axis];
        end += len;
        output.narrowed(axis, end - len, len)
    };
    let parts = inputs.iter().map(next_part).collect();
    Ok((output, parts))
}
