//! Operators that pick slices by index.

use tensorlet::DType::{F32, I4, I8, I16, I32, I64};
use tensorlet::op::{Binary, Lookup};

use super::Lowering;
use super::movement::regrouped;
use super::options::axis;
use crate::build::{Result, unsupported};
use crate::graph::{MapOp, Op, Value, element_count, spelled};
use crate::import::tflite::decode::schema::GatherOptions;
use crate::import::tflite::decode::stored::Stored;

pub(super) fn gather(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (values, indices, options) =
        (it.any_input(0)?, index_input(it, 1)?, it.options::<GatherOptions<'_>>()?);
    let (along, batch_dims) = (axis(options.axis()?.into(), values.rank())?, options.batch_dims()?);
    let batched = if batch_dims < 0 { axis(batch_dims.into(), indices.rank())? } else { batch_dims as usize };
    if batched > along.min(indices.rank()) || values.shape()[..batched] != indices.shape()[..batched] {
        return Err(unsupported!(
            "{values} and its indices, {indices}, do not share {batched} axes before axis {along}"
        ));
    }
    let (dims, picked) = (values.shape(), &indices.shape()[batched..]);
    let output = it.moved_output(0, &values, &[&dims[..along], picked, &dims[along + 1..]].concat())?;
    let [batch, outer, count, inner] =
        [&dims[..batched], &dims[batched..along], picked, &dims[along + 1..]].map(element_count);
    pick(
        it,
        &regrouped(&values, &[batch, outer, dims[along], inner]),
        &regrouped(&indices, &[batch, 1, count, 1]),
        &regrouped(&output, &[batch, outer, count, inner]),
    )
}

pub(super) fn embedding_lookup(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (indices, table) = (index_input(it, 0)?, it.stored_input(1)?);
    let is_hybrid = table.dtype()? != F32 && it.stored_output()?.dtype()? == F32;
    let values = if is_hybrid { None } else { Some(it.any_input(1)?) };
    let dims = values.as_ref().map_or_else(|| table.shape(), |values| Ok(values.shape().to_vec()))?;
    let (&[count], [rows, row @ ..]) = (indices.shape(), &dims[..]) else {
        return Err(unsupported!("its indices, {indices}, must have one axis, and {table} at least one"));
    };
    let (shape, width) = ([&[count], row].concat(), element_count(row));
    match values {
        Some(values) => {
            let output = it.moved_output(0, &values, &shape)?;
            pick_rows(
                it,
                &regrouped(&values, &[*rows, width]),
                &indices,
                &regrouped(&output, &[count, width]),
            )
        }
        None => {
            let output = it.output(&[F32], &shape)?;
            dequantize_rows(it, &table, *rows, &indices, &regrouped(&output, &[count, width]))
        }
    }
}

/// The table stays quantised, with one scale or with one for each row.
fn dequantize_rows(
    it: &mut Lowering<'_, '_>,
    table: &Stored,
    rows: usize,
    indices: &Value,
    output: &Value,
) -> Result<()> {
    let is_per_row = table.scales.len() == rows && table.quantized_dimension == 0;
    if !(is_per_row || table.scales.len() == 1) || table.zero_points.iter().any(|&zero_point| zero_point != 0)
    {
        return Err(unsupported!("{table} must have zero points of 0, and one scale or one for each row"));
    }
    let codes = it.temporary(I8, output.shape(), None);
    if table.dtype_among(&[I8, I4])? == I4 {
        pick_nibbles(it, &table.bytes()?, rows, indices, &codes)?;
    } else {
        it.importer.builder.meters.weights.add(rows * output.shape()[1])?;
        let values = it.constant_bytes(I8, &[rows, output.shape()[1]], table.bytes()?);
        pick_rows(it, &values, indices, &codes)?;
    }
    it.make::<f32>(table.scales.len())?;
    let mut scales = it.constant(&[table.scales.len(), 1], &table.scales);
    if table.scales.len() > 1 {
        let picked = it.temporary(F32, &[indices.elements(), 1], None);
        pick_rows(it, &scales, indices, &picked)?;
        scales = picked;
    }
    let steps = it.temporary(F32, output.shape(), None);
    it.push(Op::Map(MapOp::Cast), &[&codes], &steps)?;
    it.push(Op::Map(MapOp::Binary(Binary::Mul)), &[&steps, &scales], output)
}

/// Picks rows of int4 codes, which stay two to a byte until they are picked.
fn pick_nibbles(
    it: &mut Lowering<'_, '_>,
    packed: &[u8],
    rows: usize,
    indices: &Value,
    codes: &Value,
) -> Result<()> {
    let (count, width) = (indices.elements(), codes.shape()[1]);
    let (row_bytes, nibble) =
        (width.div_ceil(2), |at: usize| packed.get(at / 2).map_or(0, |byte| byte >> (at % 2 * 4) & 15));
    it.make::<u8>(rows * row_bytes)?;
    // Rows of an odd width are packed anew, so that each starts a byte.
    let starts = (0..rows).flat_map(|row| (0..row_bytes).map(move |byte| row * width + 2 * byte));
    let table = it.constant(
        &[rows, row_bytes],
        &starts.map(|at| (nibble(at) | nibble(at + 1) << 4) as i8).collect::<Vec<_>>(),
    );
    let pairs = it.temporary(I8, &[count, row_bytes], None);
    pick_rows(it, &table, indices, &pairs)?;
    for (half, len) in [row_bytes, width / 2].into_iter().enumerate() {
        let unpacking: [i8; 256] = std::array::from_fn(|byte| (byte << (4 - 4 * half)) as i8 >> 4);
        let unpacking = it.constant(&[256], &unpacking);
        it.push(
            Op::Lookup(spelled!(Lookup::bytes())),
            &[&pairs.narrowed(1, 0, len), &unpacking],
            &codes.stepped(1, half, len, 2),
        )?;
    }
    Ok(())
}

fn index_input(it: &mut Lowering<'_, '_>, position: usize) -> Result<Value> {
    it.stored_input(position)?.dtype_among(&[I16, I32, I64])?;
    it.any_input(position)
}

fn pick_rows(it: &mut Lowering<'_, '_>, matrix: &Value, indices: &Value, output: &Value) -> Result<()> {
    let widened = |matrix: &Value| regrouped(matrix, &[&[1, 1], matrix.shape()].concat());
    pick(it, &widened(matrix), &regrouped(indices, &[1, 1, indices.elements(), 1]), &widened(output))
}

/// Gathers along axis 2 of `[batch, outer, len, inner]`, by contiguous indices `[batch, 1, count, 1]`.
fn pick(it: &mut Lowering<'_, '_>, values: &Value, indices: &Value, output: &Value) -> Result<()> {
    let (batch, len) = (values.shape()[0], values.shape()[2]);
    if let Some(bytes) = it.bytes_of(indices) {
        let in_range = |index: i64| {
            let place = usize::try_from(index).ok().filter(|&place| place < len);
            place.ok_or_else(|| unsupported!("index {index} is out of range for an axis of length {len}"))
        };
        it.make::<usize>(indices.elements())?;
        let places =
            bytes.chunks(indices.dtype().size()).map(signed).map(in_range).collect::<Result<Vec<_>>>()?;
        if let Some(view) = evenly_spaced(values, 2, &places).filter(|_| batch == 1) {
            return it.copy(&view, output);
        }
    } else {
        // A gather that meets a bad index writes nothing, and leaves this.
        let zero = it.zero_among(output);
        it.copy(&zero, output)?;
    }
    it.push(Op::Gather(2), &[values, indices], output)
}

/// The slices of `values` at these places along `axis`, if one stride reaches them all.
pub(super) fn evenly_spaced(values: &Value, axis: usize, places: &[usize]) -> Option<Value> {
    let steps = || places.windows(2).map(|pair| pair[1] as isize - pair[0] as isize);
    let (start, step) = (places.first().copied().unwrap_or(0), steps().next().unwrap_or(1));
    steps().all(|next| next == step).then(|| values.stepped(axis, start, places.len(), step))
}

fn signed(little_endian: &[u8]) -> i64 {
    let unused = 64 - 8 * little_endian.len();
    little_endian.iter().rev().fold(0, |value, &byte| value << 8 | i64::from(byte)) << unused >> unused
}
