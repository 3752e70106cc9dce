//! Convolution. The packed form is a header, a record for each filter, then the filters in order:
//! a byte for each weight between quantised values, and an `f32` between floats.

use super::{BoundConv, CheckedWeights, ConvCall, ConvGeometry};
use crate::call::{Needs, Operands};
use crate::layout::indices;
use crate::quant::{Rounding, limit};
use crate::tensor::Grid;
use crate::{Code, DType, Element, Host};

type Header = [i32; 6];
type Record = [i32; 4];

fn is_float(conv: &BoundConv) -> bool {
    conv.output().dtype() == DType::F32
}

pub(crate) fn needs(conv: &BoundConv) -> Needs {
    let (filters, weight_bytes) = (conv.op().filters(), if is_float(conv) { 4 } else { 1 });
    let weights = (filters * conv.op().depth() * weight_bytes).next_multiple_of(4);
    Needs::new(size_of::<Header>() + filters * size_of::<Record>() + weights, 0)
}

pub(crate) fn pack(conv: &BoundConv, weights: &CheckedWeights<'_>, packed: &mut [i32]) -> Option<()> {
    packed.fill(0);
    let channels = 0..conv.op().filters();
    let (header, rest): (&mut Header, _) = packed.split_first_chunk_mut()?;
    let (records, filters) = rest.split_at_mut_checked(channels.len() * size_of::<Record>() / 4)?;
    let records: &mut [Record] = records.as_chunks_mut().0;

    if is_float(conv) {
        let (low, high) = weights.activation().limits();
        *header = bytemuck::cast([low, high, 0.0, 0.0, 0.0, 0.0]);
        for (channel, record) in records.iter_mut().enumerate() {
            *record = bytemuck::cast([weights.float_bias(channel), weights.scale(channel)?, 0.0, 0.0]);
        }
        let values = channels.flat_map(|channel| weights.float_filter(channel));
        bytemuck::cast_slice_mut(filters).iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    } else {
        let [output_zero, min, max] = weights.output_limits();
        let [input_zero, weight_zero] = [weights.input_zero_point(), weights.zero_point()].map(i32::from);
        *header = [input_zero, weight_zero, output_zero, min, max, weights.rounding() as i32];
        for (channel, record) in records.iter_mut().enumerate() {
            let bias: [i32; 2] = bytemuck::cast(weights.wide_bias(channel));
            *record = bytemuck::cast([bias, weights.factor_words(channel)?]);
        }
        let values = channels.flat_map(|channel| weights.filter(channel));
        bytemuck::cast_slice_mut(filters).iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    }
    Some(())
}

pub(crate) fn run(call: ConvCall<'_, Host>) -> Option<()> {
    match [call.bound().inputs()[0].dtype(), call.bound().output().dtype()] {
        [DType::I8, DType::I8] => integers::<i8, i8>(call),
        [DType::I8, _] => integers::<i8, i16>(call),
        [DType::I16, _] => integers::<i16, i16>(call),
        _ => floats(call),
    }
}

fn integers<X: Element + Into<i64>, Y: Code>(call: ConvCall<'_, Host>) -> Option<()> {
    let Operands { op: conv, inputs: [input], output, packed, .. } = call.open::<X, Y>()?;
    let ([input_zero, weight_zero, output_zero, min, max, rounding], records, filters) =
        unpack(conv, packed)?;
    for index @ [.., channel] in indices(output.dims()) {
        let &[low, high, ref factor @ ..] = records.get(channel)?;
        let mut sum = 0_i64;
        for_each_term(conv, input, bytemuck::cast_slice::<_, i8>(filters), index, |value, weight| {
            let (value, weight) =
                (value.into() - i64::from(input_zero), i64::from(weight) - i64::from(weight_zero));
            sum = sum.wrapping_add(value.wrapping_mul(weight));
        })?;
        let sum = sum.saturating_add(bytemuck::cast([low, high]));
        let scaled = Rounding::from_code(rounding).apply::<true>(*factor, sum);
        output.set(index, Y::saturate(scaled.saturating_add(output_zero).max(min).min(max)))?;
    }
    Some(())
}

fn floats(call: ConvCall<'_, Host>) -> Option<()> {
    let Operands { op: conv, inputs: [input], output, packed, .. } = call.open::<f32, f32>()?;
    let (header, records, filters) = unpack(conv, packed)?;
    let [low, high, ..]: [f32; 6] = bytemuck::cast(header);
    for index @ [.., channel] in indices(output.dims()) {
        let [bias, scale, ..]: [f32; 4] = bytemuck::cast(*records.get(channel)?);
        let mut sum = 0.0;
        for_each_term(conv, input, bytemuck::cast_slice::<_, f32>(filters), index, |value, weight| {
            sum += value * weight;
        })?;
        output.set(index, limit(sum * scale + bias, low, high))?;
    }
    Some(())
}

fn unpack<'a>(conv: &ConvGeometry, packed: &'a [i32]) -> Option<(Header, &'a [Record], &'a [i32])> {
    let (&header, rest) = packed.split_first_chunk()?;
    let (records, filters) = rest.split_at_checked(conv.filters() * size_of::<Record>() / 4)?;
    Some((header, records.as_chunks().0, filters))
}

/// Visits each input that an output is computed from, with its weight. Padding has no terms.
fn for_each_term<X: Element, W: Copy>(
    conv: &ConvGeometry,
    input: Grid<'_, X, 4>,
    filters: &[W],
    [image, y, x, channel]: [usize; 4],
    mut visit: impl FnMut(X, W),
) -> Option<()> {
    let [rows, columns] = conv.axes;
    let first_input = channel.checked_div(conv.group_filters)? * conv.group_channels;
    let taps = indices([rows.size, columns.size, conv.group_channels]);
    for ([dy, dx, c], &weight) in taps.zip(filters.get(channel * conv.depth()..)?) {
        if let (Some(row), Some(column)) = (rows.coordinate(y, dy), columns.coordinate(x, dx)) {
            visit(input.get([image, row, column, first_input + c])?, weight);
        }
    }
    Some(())
}
