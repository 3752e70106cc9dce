//! What is known of a tensor before the model runs.

use std::fmt;

use tensorlet::{DType, Quantization};

use super::Value;

/// A tensor's name, type, shape and quantisation. It prints as `int8[1, 49, 10, 1]`.
#[derive(Clone, Debug)]
pub struct TensorInfo {
    name: String,
    dtype: DType,
    shape: Vec<usize>,
    quantization: Option<Quantization>,
}

impl TensorInfo {
    pub(crate) fn of(value: &Value, name: String) -> Self {
        Self { name, dtype: value.dtype(), shape: value.shape().to_vec(), quantization: value.quantization() }
    }

    /// The name in the model's signature, or else the tensor's own, up to 256 characters of any kind.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// What the quantised values stand for, unless it holds plain numbers.
    pub fn quantization(&self) -> Option<Quantization> {
        self.quantization
    }

    /// The number of elements.
    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    /// The size in memory.
    pub fn bytes(&self) -> usize {
        self.elements() * self.dtype.size()
    }
}

impl fmt::Display for TensorInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}{:?}", self.dtype, self.shape))
    }
}
