//! The fused operators that keep state from one run to the next.

mod lstm;
mod svdf;

use tensorlet::DType::{self, F32, U8};

pub(super) use self::lstm::lstm;
pub(super) use self::svdf::svdf;
use super::{Lowering, filter};
use crate::build::Weights;
use crate::build::{Result, unsupported};
use crate::graph::Value;

/// The variable at `position`, seen as `shape`, whose first axis is the batch.
fn state(it: &mut Lowering<'_, '_>, position: usize, dtypes: &[DType], shape: &[usize]) -> Result<Value> {
    let (stored, state) = (it.stored_input(position)?, it.state(position)?);
    if stored.dtype_among(dtypes)? != F32 && state.quantization().is_none() {
        return Err(unsupported!("{stored} has no quantisation"));
    }
    state.reshaped(shape).ok_or_else(|| {
        unsupported!(
            "{stored} is {state}, but the state must be {shape:?}; export with a batch of {}",
            shape[0]
        )
    })
}

/// The constant at `position`, for an operator that computes in floats.
fn float_weights(it: &mut Lowering<'_, '_>, position: usize) -> Result<Weights> {
    let mut stored = it.stored_input(position)?;
    if let Some(weights) = it.importer.dequantized(&stored)? {
        return Ok(weights);
    }
    let (shape, bytes) = filter::constant(it, &stored)?;
    // Early hybrid models call their int8 weights uint8.
    if stored.dtype()? == U8 {
        stored.type_name = "INT8";
    }
    stored.weights_from(shape, bytes, &it.importer.builder.meters)
}

/// The scale of the integer weights at `position`. TFLite heeds no other, and no zero point.
fn lone_scale(it: &Lowering<'_, '_>, position: usize) -> Result<f32> {
    let stored = it.stored_input(position)?;
    match stored.scales[..] {
        [scale] if stored.zero_points.iter().all(|&code| code == 0) => Ok(scale),
        _ => Err(unsupported!("{stored} must have one scale, and no zero point")),
    }
}
