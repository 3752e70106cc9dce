//! Int8 and int16 on processors with long vectors. Choosing and packing build everywhere; only running needs the
//! processor.
//!
//! A convolution copies the input under a block of output pixels into a padded tile in its workspace, so
//! micro-kernels meet no border and gather no patch.

#[cfg(int8_vectors)]
pub(crate) mod add;
#[cfg(int8_vectors)]
mod add_estimate;
#[cfg(int8_vectors)]
pub(crate) mod arithmetic;
mod blocks;
#[cfg(int8_vectors)]
pub(crate) mod convert;
mod family;
mod format;
#[cfg(int8_vectors)]
mod input_tile;
#[cfg(int8_vectors)]
mod lanes;
#[cfg(int8_vectors)]
mod lone;
#[cfg(int8_vectors)]
pub(crate) mod lstm;
#[cfg(int8_vectors)]
pub(crate) mod matmul;
mod mixed;
#[cfg(int8_vectors)]
pub(crate) mod nest;
#[cfg(int8_vectors)]
mod pairs;
#[cfg(int8_vectors)]
pub(crate) mod pairwise;
#[cfg(int8_vectors)]
mod products;
#[cfg(int8_vectors)]
pub(crate) mod reduce;
#[cfg(int8_vectors)]
pub(crate) mod scaled;
#[cfg(int8_vectors)]
mod sliding;
#[cfg(int8_vectors)]
pub(crate) mod softmax;
#[cfg(int8_vectors)]
mod tiles;
#[cfg(int8_vectors)]
mod unpacked;
#[cfg(int8_vectors)]
pub(crate) mod vectors;

pub(crate) use self::family::VectorI8;
pub(crate) use self::format::{LANES, Packing};
pub(crate) use self::mixed::VectorMixed;
