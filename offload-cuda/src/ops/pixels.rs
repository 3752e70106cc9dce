//! Cuts pixels into the pieces that pooling and resizing work on, for `kernels/pixels.cuh`.

use tensorlet::hook::{Bound, Operand};

use super::walk::{PACKET_BYTES, are_aligned};
use crate::launch::{Pointers, byte_stride};

const MOST_CHANNELS: usize = 8;

/// The name of a family's kernel for a type that images can have, and for pieces of this many channels.
macro_rules! pixel_kernel {
    ($op:expr, $family:literal, $packed:literal, $dtype:expr, $channels:expr) => {
        if $channels == 1 { pixel_kernel!($op, $family, $dtype) } else { pixel_kernel!($op, $packed, $dtype) }
    };
    ($op:expr, $family:literal, $dtype:expr) => {
        super::walk::kernel_for!(only $op, $family, $dtype, I8 "i8", U8 "u8", I16 "i16", F16 "f16", F32 "f32")
    };
}

pub(super) use pixel_kernel;

/// Several if every pixel of both images is whole pieces of that many, dense and aligned, and else one.
pub(super) fn channels_of_piece<O: Copy>(bound: &Bound<O, 1, 4>, pointers: &Pointers<1>) -> u32 {
    let size = bound.output().dtype().size();
    let channels = (PACKET_BYTES / size).min(MOST_CHANNELS);
    let is_packed = |image: &Operand<4>, address: u64| {
        byte_stride(image, 3) == size as i64
            && image.layout().dims()[3].is_multiple_of(channels)
            && are_aligned(address, [0, 1, 2].map(|axis| byte_stride(image, axis)), channels * size)
    };
    let are_packed =
        is_packed(&bound.inputs()[0], pointers.inputs[0]) && is_packed(bound.output(), pointers.output);
    if are_packed { channels as u32 } else { 1 }
}
