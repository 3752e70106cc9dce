//! Operators that take parts of a tensor.

use tensorlet::DType::{self, F32, I4, I8, I16, I32, I64};

use crate::build::{End, Range, Result, Slice, damaged, unsupported};
use crate::graph::Value;
use crate::import::tflite::decode::Lower::{self, Multiple, Single};
use crate::import::tflite::decode::{Lowering, options};

pub(super) const OPERATORS: &[(&str, Lower)] = &[
    ("EMBEDDING_LOOKUP", Single(embedding_lookup)),
    ("GATHER", Single(gather)),
    ("SLICE", Single(slice)),
    ("SPLIT", Multiple(split)),
    ("SPLIT_V", Multiple(split_v)),
    ("STRIDED_SLICE", Single(strided_slice)),
    ("UNPACK", Multiple(unpack)),
];

options! {
    GatherOptions = 23 {
        0 axis: i32 = 0,
        1 batch_dims: i32 = 0,
    }
    StridedSliceOptions = 32 {
        0 begin_mask: i32 = 0,
        1 end_mask: i32 = 0,
        2 ellipsis_mask: i32 = 0,
        3 new_axis_mask: i32 = 0,
        4 shrink_axis_mask: i32 = 0,
        5 offset: bool = false,
    }
    UnpackOptions = 64 {
        1 axis: i32 = 0,
    }
}

const INDICES: &[DType] = &[I16, I32, I64];

fn slice(it: &mut Lowering<'_, '_>) -> Result<Value> {
    let (input, starts, sizes, output) =
        (it.any_input(0)?, it.lengths(1)?, it.integers(2)?, it.any_output()?);
    it.builder().slice(&input, &starts, &sizes, &output)
}

fn strided_slice(it: &mut Lowering<'_, '_>) -> Result<Value> {
    let (input, o) = (it.any_input(0)?, it.options::<StridedSliceOptions<'_>>()?);
    let (begins, ends, steps) = (it.integers(1)?, it.integers(2)?, it.integers(3)?);
    if ends.len() != begins.len() || steps.len() != begins.len() || begins.len() > i32::BITS as usize {
        return Err(damaged!("a STRIDED_SLICE has begin {begins:?}, end {ends:?} and strides {steps:?}"));
    }
    let entry = |index: usize| {
        let is_in = |mask: i32| mask >> index & 1 == 1;
        let end = match (is_in(o.end_mask()?), o.offset()?) {
            (true, _) => End::Open,
            (false, true) => End::After(ends[index]),
            (false, false) => End::At(ends[index]),
        };
        let range =
            Range { start: (!is_in(o.begin_mask()?)).then_some(begins[index]), end, step: steps[index] };
        Ok(match [o.ellipsis_mask()?, o.new_axis_mask()?, o.shrink_axis_mask()?].map(is_in) {
            [true, _, _] => Slice::Ellipsis,
            [_, true, _] => Slice::NewAxis,
            [_, _, true] => Slice::First(range),
            _ => Slice::Range(range),
        })
    };
    let (entries, output) = ((0..begins.len()).map(entry).collect::<Result<Vec<_>>>()?, it.any_output()?);
    it.builder().strided_slice(&input, &entries, &output)
}

fn split(it: &mut Lowering<'_, '_>) -> Result<Vec<Value>> {
    let (input, axis, outputs) = (it.any_input(1)?, it.axis(0)?, it.all_outputs()?);
    it.builder().split(&input, axis, None, &outputs)
}

fn split_v(it: &mut Lowering<'_, '_>) -> Result<Vec<Value>> {
    let (input, sizes, axis, outputs) = (it.any_input(0)?, it.integers(1)?, it.axis(2)?, it.all_outputs()?);
    it.builder().split(&input, axis, Some(&sizes), &outputs)
}

fn unpack(it: &mut Lowering<'_, '_>) -> Result<Vec<Value>> {
    let (input, axis, outputs) =
        (it.any_input(0)?, it.options::<UnpackOptions<'_>>()?.axis()?, it.all_outputs()?);
    it.builder().unstack(&input, axis.into(), &outputs)
}

fn gather(it: &mut Lowering<'_, '_>) -> Result<Value> {
    let (values, indices, output) = (it.any_input(0)?, it.plain_input(1, INDICES)?, it.any_output()?);
    let o = it.options::<GatherOptions<'_>>()?;
    it.builder().gather(&values, &indices, o.axis()?.into(), o.batch_dims()?.into(), &output)
}

fn embedding_lookup(it: &mut Lowering<'_, '_>) -> Result<Value> {
    let (indices, table) = (it.plain_input(0, INDICES)?, it.stored_input(1)?);
    let is_hybrid = table.dtype()? != F32 && it.stored_output()?.dtype()? == F32;
    let values = if is_hybrid { None } else { Some(it.any_input(1)?) };
    let dims = values.as_ref().map_or_else(|| table.shape(), |values| Ok(values.shape().to_vec()))?;
    let (1, Some(&rows)) = (indices.rank(), dims.first()) else {
        return Err(unsupported!("its indices, {indices}, must have one axis, and {table} at least one"));
    };
    let output = it.any_output()?;
    if let Some(values) = values {
        return it.builder().gather(&values, &indices, 0, 0, &output);
    }
    let is_per_row = table.scales.len() == rows && table.quantized_dimension == 0;
    if !((is_per_row || table.scales.len() == 1) && table.is_symmetric()) {
        return Err(unsupported!("{table} must have zero points of 0, and one scale or one for each row"));
    }
    table.dtype_among(&[I8, I4])?;
    let table = table.weights(&it.builder().meters)?;
    it.builder().gather_dequantized(&table, &indices, &output)
}
