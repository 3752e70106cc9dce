//! Activations that fuse into the op before them.

use super::Quantization;
use crate::Real;

/// A limit on an op's real output, which costs only a clamp of its quantised values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Activation {
    /// No limit.
    #[default]
    None,
    /// At least 0.
    Relu,
    /// From 0 to 6.
    Relu6,
    /// From -1 to 1.
    ReluN1To1,
}

impl Activation {
    /// The least and the greatest output.
    #[doc(hidden)]
    pub const fn limits(self) -> (f32, f32) {
        match self {
            Self::None => (f32::NEG_INFINITY, f32::INFINITY),
            Self::Relu => (0.0, f32::INFINITY),
            Self::Relu6 => (0.0, 6.0),
            Self::ReluN1To1 => (-1.0, 1.0),
        }
    }

    /// Limits a float. NaN stays NaN.
    #[inline(always)]
    pub(crate) fn apply(self, value: f32) -> f32 {
        let (low, high) = self.limits();
        limit(value, low, high)
    }
}

/// Keeps a float between two others. NaN stays NaN.
#[inline(always)]
pub(crate) fn limit(value: f32, low: f32, high: f32) -> f32 {
    value.limited(low, high)
}

/// The int8 values that an op may write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Clamp {
    pub min: i8,
    pub max: i8,
}

impl Clamp {
    pub(crate) const ALL: Self = Self { min: i8::MIN, max: i8::MAX };

    pub(crate) const fn new(activation: Activation, output: Quantization) -> Self {
        let (low, high) = activation.limits();
        let (min, max) = (output.quantize_unbounded(low), output.quantize_unbounded(high));
        Self { min: Self::ALL.apply(min), max: Self::ALL.apply(max) }
    }

    #[inline(always)]
    pub(crate) const fn apply(self, quantized: i32) -> i8 {
        let quantized = if quantized < self.min as i32 { self.min as i32 } else { quantized };
        (if quantized > self.max as i32 { self.max as i32 } else { quantized }) as i8
    }
}
