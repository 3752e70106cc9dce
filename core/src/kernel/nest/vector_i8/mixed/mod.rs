//! Convolutions that read or write int16, or that round as `f64`, on the int8 micro-kernels.
//!
//! An int16 is `256 * high + low + 128`, where both parts are int8. So an image of int16 is two *planes* of int8, whose
//! 32-bit accumulators are exact for some 65,000 weights, and make up the 64-bit one. A micro-kernel that takes 16-bit
//! values needs only one plane, if the weights cannot take its accumulators past 32 bits.
//!
//! One row by int4 weights runs here too, since it needs no tile for several pixels.

mod family;
#[cfg(int8_vectors)]
mod nibbles;
#[cfg(int8_vectors)]
mod passes;
#[cfg(int8_vectors)]
mod requantize;

pub(crate) use self::family::VectorMixed;
