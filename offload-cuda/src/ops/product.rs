//! A convolution or a contraction as the tiled kernels see it. `kernels/gemm.cuh` says what a product is.

use tensorlet::DType;

use crate::launch::Axis;

/// The widest access.
pub(super) const CHUNK_BYTES: u32 = 16;

/// The places of the operands among a [`Loop`]'s strides.
pub(super) const A: usize = 0;
pub(super) const B: usize = 1;
pub(super) const OUTPUT: usize = 2;
pub(super) const RESIDUAL: usize = 3;

/// One loop of a product, with its stride in bytes through each operand.
#[derive(Clone, Copy)]
pub(super) struct Loop {
    pub(super) len: usize,
    pub(super) strides: [i64; 4],
}

impl Loop {
    pub(super) const ONCE: Self = Self { len: 1, strides: [0; 4] };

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

/// A loop of one turn may have any stride, which must not count against alignment.
pub(super) fn strides(loops: [Loop; 3], operand: usize) -> [i64; 3] {
    loops.map(|it| if it.len > 1 { it.strides[operand] } else { 0 })
}

/// The turns of nested loops.
pub(super) fn count(loops: &[Loop]) -> usize {
    loops.iter().fold(1, |count, it| count.saturating_mul(it.len))
}

pub(super) struct Product {
    pub(super) op: &'static str,
    /// Int8, f16 or f32.
    pub(super) dtype: DType,
    /// Whether `a` is `f32` though the type is `f16`, and so is rounded as it is read.
    pub(super) rounds_a: bool,
    /// Where `a` and `b` are when every index is zero. That may be in the padding.
    pub(super) pointers: [u64; 2],
    pub(super) batches: [Loop; 3],
    pub(super) rows: [Loop; 3],
    pub(super) columns: Loop,
    pub(super) depths: [Loop; 3],
    /// Where the last two loops of the rows and the first two of the depths stay within `a`.
    pub(super) window: Option<[Axis; 2]>,
    /// Each byte of `a` outside the window.
    pub(super) padding: i8,
    /// They are taken off each int8 element of `a` and of `b`, but for their product, which the bias must hold.
    pub(super) zero_points: [i32; 2],
    /// Whether each row of `b` is one run, with zeros up to a whole chunk.
    pub(super) b_is_packed: bool,
}

/// The widest access, up to a chunk, that divides all these addresses and distances.
pub(super) fn unit_of(bytes: impl IntoIterator<Item = i64>) -> u32 {
    1 << bytes.into_iter().fold(i64::from(CHUNK_BYTES), |all, bytes| all | bytes).trailing_zeros()
}
