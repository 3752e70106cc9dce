//! What a convolution kernel computes, as plain data.

use crate::DType::{self, F32, I8};
use crate::op::ConvGeometry;
use crate::quant::Rounding;

/// Kernels that share loop nests and the outline of their packed weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Int8 to int8 with symmetric weights, in scalar or short-vector code.
    Int8,
    /// Int16 activations, int4 weights and weights with a zero point, on a microcontroller.
    Mixed,
    /// Any precision, straight from the input. Accumulators never wrap, so it takes every layer.
    Direct,
    /// Int8 to int8 with any int8 or int4 weights, on long vectors.
    VectorI8,
    /// `f32` on long vectors.
    VectorF32,
    /// A dense 3x3 layer of `f32` on long vectors, by Winograd's transform.
    WinogradF32,
    /// A depthwise layer of int8 with symmetric weights, whose window of up to nine taps slides along a line.
    SlidingI8,
    /// A depthwise layer of int8 with symmetric weights, whose channels are copied so that a window is one dot product.
    StripsI8,
    /// A dense 3x3 layer of int8 with symmetric weights, by Winograd's F(2x2, 3x3).
    WinogradI8,
    /// Int16 inputs or outputs, and LiteRT's rounding in `f64`, on the micro-kernels of [`Self::VectorI8`].
    VectorMixed,
    /// A fully connected layer on one row of `f32`, on long vectors. Its weights stay narrow.
    GemvF32,
}

/// The loop nest that a kernel runs under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nest {
    /// A tile of pixels by a panel of filters, which all read the same inputs.
    Gemm,
    /// The same for a layer with one pixel, such as a fully connected one. In [`Family::VectorF32`], a tile of pixels by one
    /// filter after another.
    Gemv,
    /// Each filter of a panel reads a channel of its own.
    Depthwise,
}

impl Nest {
    /// `Depthwise` if each of several groups has one channel, and otherwise `Gemm`.
    pub(crate) const fn of(conv: &ConvGeometry) -> Self {
        if conv.group_channels == 1 && conv.groups > 1 { Self::Depthwise } else { Self::Gemm }
    }
}

/// What an int8 micro-kernel does with its accumulators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputStage {
    /// Hands them to shared code, which requantises for any weights.
    Accumulators,
    /// Requantises them, in a form that packing has proved exact for the layer.
    Requantize,
    /// As `Requantize`, for a layer that clamps at zero, so that negative accumulators need no rounding.
    RequantizeRelu,
}

/// How many multipliers the packed weights hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scales {
    /// One for each filter.
    PerChannel,
    /// One for the layer.
    Shared,
}

/// The types and the form of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spec {
    /// Whose nests it runs under.
    pub family: Family,
    /// Which of those.
    pub nest: Nest,
    /// The type of the input.
    pub input: DType,
    /// The type of the weights. A kernel that widens them as it packs takes narrower ones too.
    pub weights: DType,
    /// The type of the output.
    pub output: DType,
    /// How it rounds as it requantises. [`Family::Direct`] and [`Family::VectorMixed`] read that from their packed
    /// weights instead.
    pub rounding: Rounding,
    /// Where it requantises.
    pub stage: OutputStage,
    /// Whether it is for int8 filters with so many weights that they need 64-bit accumulators.
    pub is_deep: bool,
    /// The layer's weights decide this, so one row serves both kinds unless its code differs.
    pub scales: Scales,
}

impl Spec {
    const fn new(family: Family, nest: Nest, [input, weights, output]: [DType; 3]) -> Self {
        let (rounding, stage, scales) = (Rounding::Twice, OutputStage::Accumulators, Scales::PerChannel);
        Self { family, nest, input, weights, output, rounding, stage, is_deep: false, scales }
    }

    pub(crate) const fn int8(nest: Nest, stage: OutputStage) -> Self {
        Self { stage, ..Self::new(Family::Int8, nest, [I8; 3]) }
    }

    /// `dtypes` are those of the input, the weights and the output.
    pub(crate) const fn mixed(nest: Nest, dtypes: [DType; 3], rounding: Rounding) -> Self {
        Self { rounding, ..Self::new(Family::Mixed, nest, dtypes) }
    }

    /// `dtypes` are those of the input, the weights and the output.
    pub(crate) const fn direct(nest: Nest, dtypes: [DType; 3]) -> Self {
        Self::new(Family::Direct, nest, dtypes)
    }

    pub(crate) const fn vector_i8(nest: Nest, stage: OutputStage) -> Self {
        Self { stage, ..Self::new(Family::VectorI8, nest, [I8; 3]) }
    }

    pub(crate) const fn sliding_i8(stage: OutputStage) -> Self {
        Self { stage, ..Self::new(Family::SlidingI8, Nest::Depthwise, [I8; 3]) }
    }

    pub(crate) const fn strips_i8(stage: OutputStage) -> Self {
        Self { stage, ..Self::new(Family::StripsI8, Nest::Depthwise, [I8; 3]) }
    }

    /// `dtypes` are those of the input and the output.
    pub(crate) const fn vector_mixed(nest: Nest, [input, output]: [DType; 2]) -> Self {
        Self::new(Family::VectorMixed, nest, [input, I8, output])
    }

    pub(crate) const fn gemv_f32(weights: DType) -> Self {
        Self::new(Family::GemvF32, Nest::Gemv, [F32, weights, F32])
    }

    pub(crate) const fn winograd_i8(stage: OutputStage) -> Self {
        Self { stage, ..Self::new(Family::WinogradI8, Nest::Gemm, [I8; 3]) }
    }

    pub(crate) const fn vector_f32(nest: Nest) -> Self {
        Self::new(Family::VectorF32, nest, [F32; 3])
    }

    pub(crate) const fn winograd_f32() -> Self {
        Self::new(Family::WinogradF32, Nest::Gemm, [F32; 3])
    }

    pub(crate) const fn deep(self) -> Self {
        Self { is_deep: true, ..self }
    }

    pub(crate) const fn with_weights(self, weights: DType) -> Self {
        Self { weights, ..self }
    }

    #[inline(always)]
    pub(crate) const fn with_scales(self, scales: Scales) -> Self {
        Self { scales, ..self }
    }
}
