//! Operators whose results are known when the model is compiled.

use tensorlet::DType::{F32, I32, I64};

use super::Lowering;
use crate::build::{Result, unsupported};

/// The values are stored, so a longer range would outgrow any flash.
const MAX_RANGE: usize = 1 << 20;

pub(super) fn shape(it: &mut Lowering<'_, '_>) -> Result<()> {
    let shape: Vec<_> = it.any_input(0)?.shape().iter().map(|&len| len as i64).collect();
    give_integers(it, &[shape.len()], &shape)
}

pub(super) fn rank(it: &mut Lowering<'_, '_>) -> Result<()> {
    let rank = it.any_input(0)?.rank();
    give_integers(it, &[], &[rank as i64])
}

pub(super) fn broadcast_args(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (a, b) = (it.integers(0)?, it.integers(1)?);
    let from_end = |shape: &[i64], back: usize| shape.iter().copied().nth_back(back).unwrap_or(1);
    let common = |back| match (from_end(&a, back), from_end(&b, back)) {
        (1, len) | (len, 1) => Ok(len),
        (len, other) if len == other => Ok(len),
        _ => Err(unsupported!("the shapes {a:?} and {b:?} do not broadcast")),
    };
    let shape = (0..a.len().max(b.len())).rev().map(common).collect::<Result<Vec<_>>>()?;
    give_integers(it, &[shape.len()], &shape)
}

pub(super) fn range(it: &mut Lowering<'_, '_>) -> Result<()> {
    if it.stored_input(0)?.dtype_among(&[I32, I64, F32])? == F32 {
        let (start, limit, delta) = (real(it, 0)?, real(it, 1)?, real(it, 2)?);
        let count = range_length(it, ((limit - start) / delta).into())?;
        // Summed step by step, since LiteRT's rounding errors add up.
        let values: Vec<_> =
            std::iter::successors(Some(start), |value| Some(value + delta)).take(count).collect();
        let values = it.constant(&[count], &values);
        return it.give(0, &values, &[count]);
    }
    let ([start], [limit], [delta]) = (&it.integers(0)?[..], &it.integers(1)?[..], &it.integers(2)?[..])
    else {
        return Err(unsupported!("its start, limit and step must each have one element"));
    };
    let count = range_length(it, (i128::from(*limit) - i128::from(*start)) as f64 / *delta as f64)?;
    let values: Vec<_> =
        (0..count as i64).map(|index| start.wrapping_add(delta.wrapping_mul(index))).collect();
    give_integers(it, &[count], &values)
}

fn range_length(it: &Lowering<'_, '_>, steps: f64) -> Result<usize> {
    if (0.0..=MAX_RANGE as f64).contains(&steps) {
        let count = steps.ceil() as usize;
        return it.make::<i64>(count).map(|()| count);
    }
    Err(unsupported!("it takes {steps} steps to reach its limit, and must take from 0 to {MAX_RANGE}"))
}

fn real(it: &mut Lowering<'_, '_>, position: usize) -> Result<f32> {
    let (stored, value) = (it.stored_input(position)?, it.scalar_input(position)?);
    stored.dtype_among(&[F32])?;
    let bytes = it.bytes_of(&value).and_then(|bytes| bytes.first_chunk().copied());
    bytes
        .map(f32::from_le_bytes)
        .ok_or_else(|| unsupported!("{stored} depends on the model's inputs, and must be a constant"))
}

fn give_integers(it: &mut Lowering<'_, '_>, shape: &[usize], values: &[i64]) -> Result<()> {
    let values = match it.stored_output()?.dtype_among(&[I32, I64])? {
        I32 => it.constant(shape, &values.iter().map(|&value| value as i32).collect::<Vec<_>>()),
        _ => it.constant(shape, values),
    };
    it.give(0, &values, shape)
}
