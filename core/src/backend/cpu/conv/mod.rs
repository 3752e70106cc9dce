//! Prepared convolutions. [`ConvKernel`] chooses among the kinds of kernel, which are described in the terms below.

pub(super) mod depthwise;
pub(super) mod float;
pub(super) mod format;
pub(super) mod fused;
pub(super) mod gemm;
mod int8;
mod kernel;
mod layer;
mod overlap;
pub(super) mod patch;
pub(super) mod quad;
mod requantize;
pub(super) mod widening;

use core::fmt;

pub use self::float::FloatKernel;
pub use self::int8::Int8Kernel;
pub use self::kernel::ConvKernel;
pub(super) use self::layer::{Layer, Packed};
pub(super) use self::overlap::overlap_in_order;
pub use self::quad::QuadKernel;
pub use self::widening::WideningKernel;
use crate::op::ConvGeometry;

/// The output channels that every micro-kernel computes at once. Their weights make up a panel.
pub(super) const LANES: usize = 4;

/// Runs a whole convolution.
pub(super) type Entry = fn(&mut Layer<'_>) -> Option<()>;

/// The loop nest that a kernel runs under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nest {
    /// Gathers the windows of a few pixels into scratch, and multiplies them by every filter.
    Gemm,
    /// The same for a single pixel, as in a fully connected layer.
    Gemv,
    /// Reads four channels at a time straight from the input.
    Depthwise,
}

/// How a kernel turns sums into codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    /// It hands its sums to shared code, which takes any weights.
    Sums,
    /// It does so itself, where packing has proved that exact.
    Fused,
    /// As `Fused`, where zero is the lowest code, so that negative sums need no rounding.
    FusedRelu,
}

/// How many multipliers the packed weights hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scales {
    /// One for each filter.
    PerChannel,
    /// One for all.
    Shared,
}

/// What the lanes of a panel read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Panels {
    /// The same inputs, since a panel's filters are of one group.
    Dense,
    /// A channel each.
    Depthwise,
}

impl Panels {
    /// Those that suit the layer's groups.
    pub(super) const fn of(conv: &ConvGeometry) -> Self {
        if conv.group_channels == 1 && conv.groups > 1 { Self::Depthwise } else { Self::Dense }
    }
}

impl fmt::Display for Panels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Dense => "dense",
            Self::Depthwise => "depthwise",
        })
    }
}
