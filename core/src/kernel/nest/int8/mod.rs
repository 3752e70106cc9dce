//! Int8 to int8 with symmetric weights. A set is its own family here: it brings a packed format, a proof that
//! its requantisation is exact, and micro-kernels for the nests of [`gemm`] and [`depthwise`].

pub(crate) mod depthwise;
pub(crate) mod format;
pub(crate) mod gemm;
mod layer;
pub(crate) mod linear;
pub(crate) mod patch;
pub(crate) mod requantize;
#[allow(dead_code, reason = "only some sets run these")]
pub(crate) mod scalar;
pub(crate) mod scaling;
pub(crate) mod sliding;
pub(crate) mod winograd;

pub(crate) use self::format::LANES;
pub(crate) use self::layer::{Layer, LayerFn, Packed, overlap, takes};
