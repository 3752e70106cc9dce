//! A convolution or a contraction as the tiled kernels see it. `kernels/gemm.cuh` says what a product is.

use bytemuck::{Pod, Zeroable};
use tensorlet::DType;

use crate::launch::{Axis, OutputRange};

/// The widest access.
pub(super) const CHUNK_BYTES: u32 = 16;

/// One loop of a product, with its strides in bytes through `a`, `b` and the output.
#[derive(Clone, Copy)]
pub(super) struct Loop {
    pub(super) len: usize,
    pub(super) strides: [i64; 3],
}

impl Loop {
    pub(super) const ONCE: Self = Self { len: 1, strides: [0; 3] };

    /// Drops loops of one turn, and joins each that continues the next.
    pub(super) fn merged(loops: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut merged: Vec<Self> = Vec::new();
        for inner in loops.into_iter().filter(|it| it.len != 1) {
            match merged.last_mut() {
                Some(outer)
                    if outer.strides == inner.strides.map(|stride| stride.wrapping_mul(inner.len as i64)) =>
                {
                    *outer = Self { len: outer.len.saturating_mul(inner.len), ..inner };
                }
                _ => merged.push(inner),
            }
        }
        merged
    }

    /// The same loops as exactly three, unless they are more.
    pub(super) fn three(loops: &[Self]) -> Option<[Self; 3]> {
        let mut three = [Self::ONCE; 3];
        three[3_usize.checked_sub(loops.len())?..].copy_from_slice(loops);
        Some(three)
    }
}

/// What is done to each sum of a convolution. It goes by output channel.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Records {
    /// The first channel's bias. With null, sums are only cast.
    pub(super) pointer: u64,
    pub(super) stride: i64,
    /// From an int8 layer's bias to its mantissa, and on to its exponent.
    pub(super) pitch: i64,
}

/// The range of a convolution's outputs, as quantised values or as floats.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Limits {
    pub(super) range: OutputRange,
    pub(super) floats: [f32; 2],
}

pub(super) struct Product {
    pub(super) op: &'static str,
    /// Int8, f16 or f32.
    pub(super) dtype: DType,
    pub(super) output_dtype: DType,
    /// Where `a`, `b` and the output are when every index is zero. That may be in the padding.
    pub(super) pointers: [u64; 3],
    pub(super) batches: [Loop; 3],
    pub(super) rows: [Loop; 3],
    pub(super) columns: Loop,
    pub(super) depths: [Loop; 3],
    /// Where the last two loops of the rows and the first two of the depths stay within `a`.
    pub(super) window: Option<[Axis; 2]>,
    /// Each byte of `a` outside the window.
    pub(super) padding: u8,
    /// Whether each row of `b` is one run, with zeros up to a whole chunk.
    pub(super) b_is_packed: bool,
    pub(super) records: Records,
    pub(super) limits: Limits,
}

/// The widest access, up to a chunk, that divides all these addresses and distances.
pub(super) fn unit_of(bytes: impl IntoIterator<Item = i64>) -> u32 {
    1 << bytes.into_iter().fold(i64::from(CHUNK_BYTES), |all, bytes| all | bytes).trailing_zeros()
}
