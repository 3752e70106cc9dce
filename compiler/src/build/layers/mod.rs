//! Layers that combine many inputs into each output. Images are NHWC.

mod conv;
mod fully_connected;
mod matmul;
mod normalize;
mod pool;
mod reduce;
mod transpose_conv;

pub(crate) use self::pool::Pooling;
pub(crate) use self::transpose_conv::Upsampling;
