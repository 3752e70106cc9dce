//! Orders and merges the axes of operands, for the structs of `kernels/walk.cuh`.

use std::array::from_fn;

use bytemuck::{Pod, Zeroable};
use tensorlet::MAX_RANK;
use tensorlet::hook::{Bound, Operand};

use crate::Result;
use crate::launch::{Divisor, Pointers, byte_stride, narrow};

/// The widest access, in bytes.
pub(super) const PACKET_BYTES: usize = 16;

/// The name of a family's kernel for an arithmetic type, or for one of the other types listed.
macro_rules! kernel_for {
    ($op:expr, $family:literal, $dtype:expr $(, $variant:ident $name:literal)*) => {
        kernel_for!(only $op, $family, $dtype, I8 "i8", U8 "u8", I16 "i16", I32 "i32", F16 "f16", F32 "f32" $(, $variant $name)*)
    };
    (only $op:expr, $family:literal, $dtype:expr $(, $variant:ident $name:literal)*) => {
        match $dtype {
            $(tensorlet::DType::$variant => Ok(concat!($family, "_", $name)),)*
            dtype => Err($crate::Error::Unsupported { op: $op, dtype }),
        }
    };
}

pub(super) use kernel_for;

/// An op's operands, with the output first.
pub(super) fn operands<O: Copy, const INPUTS: usize, const N: usize>(
    bound: &Bound<O, INPUTS, MAX_RANK>,
) -> [&Operand; N] {
    const { assert!(N == INPUTS + 1) };
    from_fn(|i| i.checked_sub(1).map_or(bound.output(), |i| &bound.inputs()[i]))
}

/// Where each operand starts, with the output first. Any past the inputs are zero.
pub(super) fn addresses<const INPUTS: usize, const N: usize>(pointers: &Pointers<INPUTS>) -> [u64; N] {
    from_fn(|i| i.checked_sub(1).map_or(pointers.output, |i| pointers.inputs.get(i).copied().unwrap_or(0)))
}

/// Whether any steps of these `strides` from `address` end at a multiple of `bytes`.
pub(super) fn are_aligned(address: u64, strides: impl IntoIterator<Item = i64>, bytes: usize) -> bool {
    strides
        .into_iter()
        .map(i64::unsigned_abs)
        .chain([address])
        .all(|start| start.is_multiple_of(bytes as u64))
}

/// One loop over `N` operands, of which the output is the first. Strides are in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Loop<const N: usize> {
    pub(super) len: usize,
    pub(super) strides: [i64; N],
}

impl<const N: usize> Loop<N> {
    pub(super) const ONCE: Self = Self { len: 1, strides: [0; N] };

    /// A loop for each axis of an op's operands, as long as that of `like`.
    pub(super) fn over<O: Copy, const INPUTS: usize>(
        bound: &Bound<O, INPUTS, MAX_RANK>,
        like: &Operand,
    ) -> [Self; MAX_RANK] {
        Self::of(operands(bound), like)
    }

    /// As [`over`](Self::over), for any operands.
    pub(super) fn of(operands: [&Operand; N], like: &Operand) -> [Self; MAX_RANK] {
        from_fn(|axis| Self {
            len: like.layout().dims()[axis],
            strides: operands.map(|operand| byte_stride(operand, axis)),
        })
    }
}

/// Loops, innermost first, with none that could be merged. Those of length 1 come last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Nest<const N: usize>(pub(super) [Loop<N>; MAX_RANK]);

impl<const N: usize> Nest<N> {
    /// Puts the loops with the least `key` innermost. Among equals, those given last are.
    pub(super) fn new(mut loops: [Loop<N>; MAX_RANK], key: impl Fn(&Loop<N>) -> u64) -> Self {
        let mut merged = [Loop::ONCE; MAX_RANK];
        if loops.iter().any(|each| each.len == 0) {
            merged[0].len = 0;
            return Self(merged);
        }
        loops.reverse();
        loops.sort_by_key(key);
        let mut rank = 0;
        for outer in loops.into_iter().filter(|each| each.len > 1) {
            match merged[..rank].last_mut() {
                Some(inner) if inner.strides.map(|it| it.wrapping_mul(inner.len as i64)) == outer.strides => {
                    inner.len = inner.len.saturating_mul(outer.len);
                }
                _ => (merged[rank], rank) = (outer, rank + 1),
            }
        }
        Self(merged)
    }

    /// The order in which neighbouring threads write neighbouring elements.
    pub(super) fn by_output(loops: [Loop<N>; MAX_RANK]) -> Self {
        Self::new(loops, |each| each.strides[0].unsigned_abs())
    }

    pub(super) fn count(&self) -> usize {
        self.0.iter().fold(1, |count, each| count.saturating_mul(each.len))
    }

    /// Whether an operand that starts at `address` has each row start at a multiple of `bytes`.
    pub(super) fn aligns_rows(&self, operand: usize, address: u64, bytes: usize) -> bool {
        are_aligned(address, self.0[1..].iter().map(|each| each.strides[operand]), bytes)
    }

    /// Joins neighbours of `size` bytes in the first two operands into elements of up to `limit`,
    /// as far as their alignment allows, and gives the new size. Other operands must stand still meanwhile.
    pub(super) fn widen(&mut self, addresses: [u64; N], size: usize, limit: usize) -> usize {
        let Loop { len, strides } = self.0[0];
        let dense = |size: usize| from_fn(|i| if i < 2 { size as i64 } else { 0 });
        let suits = |&wide: &usize| {
            len % (wide / size) == 0 && (0..2).all(|i| self.aligns_rows(i, addresses[i], wide))
        };
        let widths = [16, 8, 4, 2].into_iter().filter(|&wide| size < wide && wide <= limit);
        let Some(wide) = widths.filter(|_| strides == dense(size)).find(suits) else { return size };
        self.0[0] = Loop { len: len / (wide / size), strides: dense(wide) };
        *self = Self::by_output(self.0);
        wide
    }

    pub(super) fn walk(&self, op: &'static str) -> Result<Walk<N>> {
        Ok(Walk {
            count: narrow(op, "the number of elements", self.count())?,
            rank: self.0.iter().rposition(|each| each.len > 1).map_or(0, |last| last as u32 + 1),
            lens: self.0.map(|each| Divisor::new(each.len as u32)),
            strides: self.0.map(|each| each.strides),
        })
    }

    /// Cuts rows into packets of up to `width` elements.
    ///
    /// Packets of `neighbours` can be one access each. Otherwise a row is dealt out like cards,
    /// so that a warp's single accesses are still to neighbours.
    pub(super) fn packets(&self, op: &'static str, width: usize, neighbours: bool) -> Result<Packets<N>> {
        narrow(op, "the number of elements", self.count())?;
        let Loop { len, strides } = self.0[0];
        let packets = len.div_ceil(width);
        let (apart, step, long_packets, most, fewest) = if neighbours || packets <= 1 {
            (width, 1, len / width, width, len % width)
        } else {
            (1, packets, len % packets, len / packets + 1, len / packets)
        };
        let times = |factor: usize| strides.map(|stride| stride.wrapping_mul(factor as i64));
        let mut nest = *self;
        nest.0[0] = Loop { len: packets, strides: times(apart) };
        let counts = [long_packets, most, fewest, 0].map(|count| count as u32);
        Ok(Packets { walk: nest.walk(op)?, steps: times(step), counts })
    }
}

// These are packed only because `Pod` is derived for no other generic struct. None has a gap.

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct Walk<const N: usize> {
    pub(super) count: u32,
    rank: u32,
    lens: [Divisor; MAX_RANK],
    strides: [[i64; N]; MAX_RANK],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct Packets<const N: usize> {
    pub(super) walk: Walk<N>,
    steps: [i64; N],
    counts: [u32; 4],
}

#[cfg(test)]
mod tests {
    use super::{Loop, Nest};

    fn nest(loops: &[(usize, [i64; 2])]) -> [Loop<2>; 6] {
        std::array::from_fn(|i| loops.get(i).map_or(Loop::ONCE, |&(len, strides)| Loop { len, strides }))
    }

    #[test]
    fn axes_merge_where_every_operand_allows() {
        let permuted = nest(&[(3, [4, 4]), (5, [24, 0]), (2, [12, 12])]);
        assert_eq!(Nest::by_output(permuted).0, nest(&[(6, [4, 4]), (5, [24, 0])]));
        let empty = nest(&[(usize::MAX, [0, 0]), (0, [0, 0])]);
        assert_eq!(Nest::by_output(empty).0, nest(&[(0, [0, 0])]));
    }

    #[test]
    fn elements_widen_as_far_as_rows_are_aligned() {
        let rows = Nest(nest(&[(8, [1, 1]), (3, [8, 24])]));
        for (addresses, size, loops) in [
            ([0, 0], 8, nest(&[(3, [8, 24])])),
            ([0, 4], 4, nest(&[(2, [4, 4]), (3, [8, 24])])),
            ([1, 0], 1, rows.0),
        ] {
            let mut widened = rows;
            assert_eq!((widened.widen(addresses, 1, 16), widened.0), (size, loops));
        }
    }
}
