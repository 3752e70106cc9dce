//! Reads the filter and the bias of an operator, in any precision.

use tensorlet::DType::{self, F16, F32, I4, I8, I16, I32, I64, U8};
use tensorlet::op::Conv;

use super::{Lowering, options};
use crate::build::Weights;
use crate::build::{Result, damaged, unsupported};
use crate::graph::{Bias, Bytes, ConvLayer, FilterData, FilterLayout, Scaling, Value};
use crate::import::tflite::decode::names;
use crate::import::tflite::decode::stored::Stored;

/// What an operator with a filter reads and writes.
pub(super) const ACTIVATIONS: &[DType] = &[I8, I16, F32];

/// Where all these operators have their filter.
const POSITION: usize = 1;

/// A constant filter with `R` axes, none of them empty.
pub(super) struct Filter<const R: usize> {
    pub(super) dims: [usize; R],
    pub(super) data: FilterData,
    pub(super) scales: Vec<f32>,
    pub(super) zero_point: i8,
    /// Whether it is of a legacy uint8 model.
    pub(super) is_unsigned: bool,
    pub(super) scaling: Scaling,
}

/// Lowers a `DEQUANTIZE` of a constant in the file, if that is what this is. It takes no step: a layer uses
/// the weights as they are stored, and any other reader gets them as floats.
pub(super) fn defer_dequantize(it: &mut Lowering<'_, '_>) -> Result<bool> {
    let (input, output) = (it.stored_input(0)?, it.stored_output()?);
    if !input.is_constant() || !matches!(input.dtype()?, I4 | I8 | U8 | F16) {
        return Ok(false);
    }
    output.dtype_among(&[F32])?;
    let weights = input.weights(&it.importer.builder.meters)?;
    it.importer.scope.dequantized.insert(output.index, weights);
    Ok(true)
}

/// Whether an input is absent, or known when the model is compiled.
pub(super) fn is_known(it: &mut Lowering<'_, '_>, position: usize) -> Result<bool> {
    let Some(stored) = it.optional_input(position)? else { return Ok(true) };
    if stored.is_constant() || it.importer.scope.dequantized.contains_key(&stored.index) {
        return Ok(true);
    }
    let value = it.importer.value(&stored)?;
    Ok(it.bytes_of(&value).is_some())
}

/// The shape and the bytes of a tensor that is stored, or folded from what is.
pub(super) fn constant(it: &mut Lowering<'_, '_>, stored: &Stored) -> Result<(Vec<usize>, Bytes)> {
    if stored.is_constant() {
        return Ok((stored.shape()?, stored.bytes()?));
    }
    let value = it.importer.value(stored)?;
    let bytes = it
        .bytes_of(&value)
        .ok_or_else(|| unsupported!("{stored} is computed at run time, and must be a constant"))?;
    Ok((value.shape().to_vec(), bytes))
}

impl<const R: usize> Filter<R> {
    /// The filter for `input`, whose output channels are along `axis`.
    pub(super) fn read(it: &mut Lowering<'_, '_>, input: &Value, axis: usize) -> Result<Self> {
        let stored = it.stored_input(POSITION)?;
        let is_float = input.dtype() == F32;
        let dtype = stored.dtype_among(if is_float { &[F32, F16, I8, U8, I4] } else { &[I8, U8, I4] })?;
        let weights = match it.importer.dequantized(&stored)? {
            Some(weights) if weights.suits_filters_along(axis) => weights,
            _ => {
                let (shape, bytes) = constant(it, &stored)?;
                // Early hybrid models call their int8 weights uint8.
                let mut signed = stored.clone();
                if is_float && dtype == U8 {
                    signed.type_name = "INT8";
                }
                signed.weights_from(shape, bytes, &it.importer.builder.meters)?
            }
        };
        if !weights.suits_filters_along(axis) {
            return Err(match weights.axis {
                found if found != axis => {
                    unsupported!("{stored} has its scales along axis {found}, not {axis}")
                }
                _ => unsupported!(
                    "{stored} has a zero point for each channel, and int8 weights must be symmetric"
                ),
            });
        }

        let Weights { shape, data, scales, zero_points, .. } = weights;
        // Elsewhere TFLite takes no notice of it, so the model does not compute what it says.
        let heeds_zero_point = dtype == F32 || !is_float && (dtype == U8 || R == 2 && scales.len() == 1);
        if zero_points[0] != 0 && !heeds_zero_point {
            return Err(unsupported!("{stored} has a zero point, and int8 weights must be symmetric"));
        }
        let dims = shape[..].try_into().ok().filter(|_| !shape.contains(&0));
        let dims = dims.ok_or_else(|| damaged!("{stored} has shape {shape:?}, which is no filter's"))?;
        let (is_matrix, is_per_channel) = (R == 2, scales.len() > 1);
        let is_litert_only = dtype == U8 || dtype == I4 && (is_per_channel || input.dtype() == I16);
        let scaling = if is_matrix && is_litert_only { Scaling::F64 } else { Scaling::Fixed };
        Ok(Self { dims, scaling, data, scales, zero_point: zero_points[0], is_unsigned: dtype == U8 })
    }

    /// `activation` is the code in the operator's options.
    pub(super) fn into_layer(
        self,
        conv: Conv,
        layout: FilterLayout,
        bias: Bias,
        activation: u8,
    ) -> Result<ConvLayer> {
        Ok(ConvLayer {
            scaling: self.scaling,
            scales: self.scales,
            zero_point: self.zero_point,
            bias,
            activation: options::activation(activation)?,
            ..ConvLayer::new(conv, layout, self.data)
        })
    }
}

/// The bias at `position`, for a layer that reads `input`.
pub(super) fn bias(it: &mut Lowering<'_, '_>, position: usize, input: &Value) -> Result<Bias> {
    let Some(stored) = it.optional_input(position)? else { return Ok(Bias::None) };
    let dtype = stored.dtype_among(match input.dtype() {
        F32 => &[F32],
        I16 => &[I64, I32, I16],
        _ => &[I32],
    })?;
    let (_, bytes) = constant(it, &stored)?;
    it.make::<u8>(bytes.len())?;
    Ok(match dtype {
        _ if bytes.is_empty() => Bias::None,
        F32 => Bias::F32(elements(&bytes, f32::from_le_bytes)),
        I32 => Bias::I32(elements(&bytes, i32::from_le_bytes)),
        I64 => Bias::I64(elements(&bytes, i64::from_le_bytes)),
        _ => Bias::I64(elements(&bytes, |bytes| i16::from_le_bytes(bytes).into())),
    })
}

/// The width of int16 sums goes by the bias or, with none, by the option `quantized_bias_type`.
pub(super) fn with_sum_type(
    it: &Lowering<'_, '_>,
    bias: Bias,
    input: &Value,
    filters: usize,
    option: u8,
) -> Result<Bias> {
    match bias {
        Bias::None if input.dtype() == I16 && names::tensor_type(option) == "INT32" => {
            it.make::<i32>(filters).map(|()| Bias::I32(vec![0; filters]))
        }
        bias => Ok(bias),
    }
}

/// For operators whose int16 sums have 64 bits whatever the bias has.
pub(super) fn with_wide_sums(bias: Bias, input: &Value) -> Bias {
    match bias {
        Bias::I32(bias) if input.dtype() == I16 => Bias::I64(bias.into_iter().map(i64::from).collect()),
        bias => bias,
    }
}

/// The output of a layer over images, which has its input's type.
pub(super) fn output_like(it: &mut Lowering<'_, '_>, input: &Value, shape: &[usize]) -> Result<Value> {
    let output = it.output(&[input.dtype()], shape)?;
    if output.dtype() == I16 && output.codes().zero_point() != 0 {
        return Err(unsupported!(
            "{} has a zero point, and int16 activations must be symmetric",
            it.stored_output()?
        ));
    }
    Ok(output)
}

fn elements<T, const N: usize>(bytes: &[u8], read: fn([u8; N]) -> T) -> Vec<T> {
    bytes.as_chunks().0.iter().copied().map(read).collect()
}
