//! The numbers of a convolution in any precision but plain int8.

use tensorlet::hook::{AnyWeights, Bias, Operand, Scaling, ShapedFilter};
use tensorlet::op::{Conv, Filter};
use tensorlet::{DType, Error, I4, Packed, Quantization, Tensor, f16};

use super::operand::{activation, codes, limits, zero_point};
use super::weights::Kind;
use crate::Random;
use crate::case::{Case, Op, Operands, Values};

/// The element types of a convolution, and the zero point of its weights.
#[derive(Clone, Copy)]
pub(super) struct Precision {
    pub(super) input: DType,
    pub(super) output: DType,
    stored: DType,
    zero_point: i8,
}

impl Precision {
    #[cfg(not(target_os = "none"))]
    pub(super) const INT4: Self =
        Self { input: DType::I8, output: DType::I8, stored: DType::I4, zero_point: 0 };

    #[cfg(not(target_os = "none"))]
    pub(super) fn int8(zero_point: i8) -> Self {
        Self { input: DType::I8, output: DType::I8, stored: DType::I8, zero_point }
    }

    #[cfg(not(target_os = "none"))]
    pub(super) fn any_from(random: &mut Random, inputs: &[DType]) -> Self {
        loop {
            let precision = Self::any(random);
            if inputs.contains(&precision.input) {
                return precision;
            }
        }
    }

    pub(super) fn any(random: &mut Random) -> Self {
        use DType::{F16, F32, I4, I8, I16};
        let (input, output) = random.pick(&[(I8, I8), (I8, I16), (I16, I16), (F32, F32)]);
        let stored = random.pick(if input == F32 { &[I4, I8, F16, F32] } else { &[I4, I8] });
        let has_zero_point = [output, stored] == [I8, I8] || matches!(stored, I4 | I8) && random.one_in(4);
        let zero_point = if has_zero_point { zero_point(random) as i8 } else { 0 };
        Self { input, output, stored, zero_point }
    }
}

/// Fills in a convolution whose filter is `[filters, height, width, channels]`.
pub(super) fn weighted<'a>(
    random: &mut Random,
    values: &'a mut Values,
    (kind, precision): (Kind, Precision),
    conv: Conv,
    dims @ [filters, height, width, channels]: [usize; 4],
    operands: Operands,
) -> Result<Case<'a>, Error> {
    let round = random.one_in(4);
    let (activation, scale) = activation(random, round);
    let input_zero_point = if precision.input == DType::I8 { zero_point(random) } else { 0 };
    let input = Quantization::new(random.scale(-8..=2, round), input_zero_point);
    let output_range = if precision.output == DType::I8 { 1.0 } else { 256.0 };
    let output = Quantization::new(scale / output_range, zero_point(random));

    let Values { inputs, filter, scales, bias, wide_bias, stored_filter, .. } = values;
    let depth = height * width * channels;
    let (filter, scales) =
        (&mut filter[..filters * depth], &mut scales[..random.pick(&[1, filters, filters])]);
    let (input_mean, input_spread) =
        fill_input(random, input_zero_point, &operands.inputs[0], &mut inputs[0]);
    let (weight_mean, weight_spread) = fill_filter(random, precision, filter);
    let spread =
        (depth.isqrt() as f32 * (input_spread + input_mean) * (weight_spread + weight_mean)).max(1.0);
    let typical_sum = spread + depth as f32 * input_mean * weight_mean;

    let (bias, wide_bias) = (&mut bias[..filters], &mut wide_bias[..filters]);
    let reach = (spread as i32).min(1 << 20);
    bias.fill_with(|| random.int(-reach..=reach));
    if random.one_in(16) {
        bias[0] = random.pick(&[i32::MIN, i32::MAX]);
    }
    let bias_shift =
        if precision.input == DType::I16 { random.pick(&[0, 0, 0, 0, 0, 16, 16, 32]) } else { 0 };
    let (bias, typical_sum) = match precision.input {
        _ if random.one_in(6) => (Bias::None, typical_sum),
        DType::F32 => {
            bias.fill_with(|| (random.int(-8..=8) as f32 / 4.0).to_bits().cast_signed());
            (Bias::F32(bytemuck::cast_slice(bias)), typical_sum)
        }
        DType::I16 if !random.one_in(3) => {
            wide_bias
                .iter_mut()
                .zip(bias)
                .for_each(|(wide, narrow)| *wide = i64::from(*narrow) << bias_shift);
            (Bias::I64(wide_bias), typical_sum + (i64::from(reach) << bias_shift) as f32)
        }
        _ => (Bias::I32(bias), typical_sum),
    };
    let is_wild = random.one_in(16);
    scales.fill_with(|| {
        if precision.input == DType::F32 {
            return random.scale(-8..=0, true);
        }
        let factor = random.scale(4..=5, false) * output_range / typical_sum;
        let factor = if round { f32::from_bits(factor.to_bits() & 0xff80_0000) } else { factor };
        let factor = if is_wild { random.scale(-4..=40, round) } else { factor.min(8192.0) };
        factor * output.scale() / input.scale()
    });

    let weights = AnyWeights {
        filter: match kind {
            Kind::Conv => ShapedFilter::Conv(store(filter, precision.stored, dims, stored_filter)?),
            Kind::Depthwise => ShapedFilter::Depthwise(store(
                filter,
                precision.stored,
                [height, width, filters],
                stored_filter,
            )?),
            Kind::FullyConnected => ShapedFilter::FullyConnected(store(
                filter,
                precision.stored,
                [filters, depth],
                stored_filter,
            )?),
        },
        scales,
        zero_point: precision.zero_point,
        bias,
        input,
        output,
        activation,
        scaling: random.pick(&[Scaling::Fixed, Scaling::Fixed, Scaling::F64]),
    };
    let limits = (precision.output == DType::I8).then(|| limits(activation, output).map(i8::cast_unsigned));
    Ok(Case { op: Op::Conv { conv, weights, has_dead_channel: false }, operands, inputs, limits })
}

/// Gives the [`moments`] of the inputs. Floats are small whole numbers, whose sums are exact in any order.
fn fill_input(random: &mut Random, zero_point: i32, operand: &Operand, bytes: &mut [u8]) -> (f32, f32) {
    let bytes = &mut bytes[..operand.layout().len() * operand.dtype().size()];
    match operand.dtype() {
        DType::I8 => {
            codes(random, zero_point, bytes);
            moments(bytes.iter().map(|code| i32::from(code.cast_signed()) - zero_point))
        }
        DType::I16 => {
            let elements = bytes.as_chunks_mut().0;
            let range = random.pick(&[
                [-32768, -32768],
                [32767, 32767],
                [-300, 300],
                [-32768, 32767],
                [-32768, 32767],
            ]);
            elements.fill_with(|| (random.int(range[0]..=range[1]) as i16).to_le_bytes());
            moments(elements.iter().map(|&element| i16::from_le_bytes(element).into()))
        }
        _ => {
            bytes.as_chunks_mut().0.fill_with(|| (random.int(-8..=8) as f32).to_le_bytes());
            (0.0, 4.0)
        }
    }
}

/// Gives the [`moments`] of the weights.
fn fill_filter(random: &mut Random, precision: Precision, filter: &mut [i8]) -> (f32, f32) {
    let [low, high] = if precision.stored == DType::I4 { [-8, 7] } else { [-128, 127] };
    let [low, high] =
        random.pick(&[[low, low], [high, high], [low, high], [low, high], [low, high], [-2, 2]]);
    filter.fill_with(|| random.int(low..=high) as i8);
    moments(filter.iter().map(|&weight| i32::from(weight) - i32::from(precision.zero_point)))
}

/// The size of the mean, and the mean distance from it.
fn moments(values: impl ExactSizeIterator<Item = i32> + Clone) -> (f32, f32) {
    let count = values.len() as i32;
    let mean = values.clone().sum::<i32>() / count;
    (mean.abs() as f32, values.map(|value| (value - mean).abs()).sum::<i32>() as f32 / count as f32)
}

/// The same weights in the type `stored`.
fn store<'a, const R: usize>(
    weights: &'a [i8],
    stored: DType,
    dims: [usize; R],
    memory: &'a mut [f32],
) -> Result<Filter<'a, R>, Error> {
    let (whole, len) = (Tensor::from_slice(weights, dims)?, weights.len());
    Ok(match stored {
        DType::I4 => {
            Packed::<I4, R>::pack(&whole, &mut bytemuck::cast_slice_mut(memory)[..len.div_ceil(2)])?.into()
        }
        DType::F16 => {
            let halves: &mut [f16] = &mut bytemuck::cast_slice_mut(memory)[..len];
            halves.iter_mut().zip(weights).for_each(|(half, &weight)| *half = weight.into());
            Tensor::from_slice(halves, dims)?.into()
        }
        DType::F32 => {
            memory.iter_mut().zip(weights).for_each(|(float, &weight)| *float = weight.into());
            Tensor::from_slice(&memory[..len], dims)?.into()
        }
        _ => whole.into(),
    })
}
