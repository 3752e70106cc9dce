//! A microcontroller's kernels for the integer layers that its int8 kernels do not take: int16
//! activations, int4 weights, and weights with a zero point.
//!
//! A set supplies the accumulators of four filters at a time, and [`requantize`] turns them into outputs.

pub(crate) mod assembly;
mod dense;
mod depthwise;
mod family;
mod format;
mod micro_kernels;
mod requantize;
mod scalar;

pub(crate) use self::family::Mixed;
pub(crate) use self::format::Packing;
use self::micro_kernels::{BLOCK, MicroKernels};
pub(crate) use self::micro_kernels::{RUN, Value};
pub(crate) use self::scalar::Scalar;
