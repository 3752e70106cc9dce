//! Fully connected layers.

use tensorlet::DType::{self, F32, I8, I16};
use tensorlet::op::{Binary, Conv, Matmul};
use tensorlet::{Activation, Quantization};

use super::filter::{self, ACTIVATIONS, Filter};
use super::{Lowering, options, stages};
use crate::build::{Result, damaged, unsupported};
use crate::graph::{Bias, FilterData, FilterLayout, MapOp, Op, Scaling, Value, spelled};
use crate::import::tflite::decode::schema::FullyConnectedOptions;

pub(super) fn fully_connected(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (mut input, o) = (it.input(0, ACTIVATIONS)?, it.options::<FullyConnectedOptions<'_>>()?);
    if !o.quant_spec()?.is_empty() {
        return Err(unsupported!("it has a `quant_spec`; quantise its weights by tensor or by channel"));
    }
    if !filter::is_known(it, 1)? || input.dtype() == F32 && !filter::is_known(it, 2)? {
        return product(it, &input, options::activation(o.activation()?)?);
    }
    let mut filter = Filter::read(it, &input, 0)?;
    match o.weights_format()? {
        0 => {}
        1 => {
            unshuffle(&mut filter)?;
            // TFLite takes every zero point of this format to be 128.
            input = input.with_quantization(Some(Quantization::new(input.codes().scale(), 0)));
        }
        other => return Err(damaged!("there is no format {other} for weights")),
    }
    let dims @ [units, _] = filter.dims;
    let bias = filter::bias(it, 2, &input)?;
    let bias = filter::with_sum_type(it, bias, &input, units, o.quantized_bias_type()?)?;
    let layer = filter.into_layer(
        Conv::fully_connected(units),
        FilterLayout::FullyConnected(dims),
        bias,
        o.activation()?,
    )?;
    let dtypes = if input.dtype() == I8 { &[I8, I16][..] } else { &[input.dtype()] };
    let [input, output] = as_rows(it, &input, dims, dtypes)?;
    it.push(Op::Conv(layer.into()), &[&input], &output)
}

/// The input and the output as matrices, for weights of `[units, depth]`.
fn as_rows(
    it: &mut Lowering<'_, '_>,
    input: &Value,
    [units, depth]: [usize; 2],
    dtypes: &[DType],
) -> Result<[Value; 2]> {
    let mismatch = || unsupported!("its input is {input} but its weights take rows of {depth}");
    let rows = input.elements().checked_div(depth).ok_or_else(mismatch)?;
    let matrix = input.reshaped(&[rows, depth]).ok_or_else(mismatch)?;
    let shape = match (it.options::<FullyConnectedOptions<'_>>()?.keep_num_dims()?, input.shape()) {
        (false, _) => vec![rows, units],
        (true, [outer @ .., last]) if *last == depth => [outer, &[units]].concat(),
        _ => return Err(mismatch()),
    };
    Ok([matrix, it.output(dtypes, &shape)?.reshaped(&[rows, units]).ok_or_else(mismatch)?])
}

/// Shuffled weights come in blocks of 4 units by 16 inputs, and are int8 already.
fn unshuffle(filter: &mut Filter<2>) -> Result<()> {
    let [units, depth] = filter.dims;
    let (FilterData::I8(shifted), true) =
        (&filter.data, filter.is_unsigned && units % 4 == 0 && depth % 16 == 0)
    else {
        return Err(damaged!("shuffled weights must be uint8, in whole blocks of 4 by 16"));
    };
    let weight = |index: usize| {
        let (unit, input) = (index / depth, index % depth);
        shifted[unit / 4 * 4 * depth + input / 16 * 64 + unit % 4 * 16 + input % 16] ^ 0x80
    };
    filter.data = FilterData::I8((0..units * depth).map(weight).collect::<Vec<_>>().into());
    (filter.zero_point, filter.scaling) = (0, Scaling::Fixed);
    Ok(())
}

/// A layer whose weights or bias are computed at run time.
fn product(it: &mut Lowering<'_, '_>, input: &Value, activation: Activation) -> Result<()> {
    let dtypes = &[input.dtype()];
    let weights = it.input(1, if input.dtype() == F32 { &[F32] } else { &[I8] })?;
    let dims =
        weights.shape().try_into().map_err(|_| damaged!("its weights are {weights}, which is no matrix"))?;
    let ([input, output], weights) = (as_rows(it, input, dims, dtypes)?, weights.permuted(&[1, 0]));

    let mut steps = Vec::new();
    if input.dtype() == F32 {
        steps.push((Op::Matmul, Some(weights)));
        if it.optional_input(2)?.is_some() {
            steps.push((Op::Map(MapOp::Binary(Binary::Add)), Some(it.input(2, &[F32])?)));
        }
    } else {
        let has_bias = match filter::bias(it, 2, &input)? {
            Bias::None => false,
            Bias::I32(bias) => bias.len() != dims[0] || bias.iter().any(|&bias| bias != 0),
            _ => true,
        };
        if has_bias || input.dtype() != I8 {
            return Err(unsupported!(
                "{} is computed at run time, which takes float32, or int8 with no bias; use BATCH_MATMUL and ADD",
                it.stored_input(1)?
            ));
        }
        steps.push((
            Op::QuantizedMatmul(spelled!(Matmul::new(input.codes(), weights.codes(), output.codes())?)),
            Some(weights),
        ));
    }
    steps.extend(stages::clamp(it, activation, &output));
    stages::push(it, input, steps, &output)
}
