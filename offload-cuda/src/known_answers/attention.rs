//! The known answer that each tensor-core attention kernel must give.

use tensorlet::op::Attention;
use tensorlet::{Backend, Cast, Reference, Tensor, f16};

use super::noise::noise;
use crate::ops::ATTENTION_SIZES;
use crate::{Cuda, Result, TensorCores};

// Two warps have a share, and there is a whole tile of keys and a part of one.
const QUERIES: usize = 20;
const KEYS: usize = 66;
/// The weights are rounded to `f16`, and so are the results, which lie within 1 of zero.
const TOLERANCE: f32 = 2e-3;

/// Describes the first kernel that differs from `Reference`.
pub(super) fn first_wrong(gpu: &Cuda) -> Result<Option<String>> {
    let mut gpu = Cuda { tensor_cores: TensorCores::Used, ..gpu.clone() };
    for (size, kernel) in ATTENTION_SIZES {
        let size = size as usize;
        let bytes = noise((QUERIES + 2 * KEYS) * size);
        let rows: Vec<f16> = bytes.map(|byte| (f32::from(byte) / 128.0 - 1.0).cast_to()).collect();
        let (query, rest) = Tensor::from_slice(&rows, [QUERIES + 2 * KEYS, size])?.split_at(0, QUERIES)?;
        let ((key, value), op) = (rest.split_at(0, KEYS)?, Attention::new(1.0));

        let mut answers = vec![f16::ZERO; QUERIES * size];
        let mut wanted = Tensor::from_mut_slice(&mut answers, [QUERIES, size])?;
        Reference.attention(&op, &query, &key, &value, None, &mut wanted)?;
        let (query, key, value) = (gpu.to_device(&query)?, gpu.to_device(&key)?, gpu.to_device(&value)?);
        let mut results = gpu.zeros::<f16, 2>([QUERIES, size])?;
        gpu.attention(&op, &query, &key, &value, None, &mut results)?;
        let is_close = |(got, wanted): (&f16, f16)| (got.to_f32() - wanted.to_f32()).abs() <= TOLERANCE;
        if !gpu.to_vec(&results)?.iter().zip(answers).all(is_close) {
            return Ok(Some(format!("the attention ({kernel}) gave a wrong answer")));
        }
    }
    Ok(None)
}
