//! Strided views of a graph's buffers.

use std::fmt;
use std::ops::Range;

use tensorlet::hook::Operand;
use tensorlet::{DType, Quantization};

use super::{Advance, BufferId};

/// Some elements of a buffer, as a node reads or writes them. It prints as `int8[1, 49, 10, 1]`.
///
/// No view reaches an element that the value it was made from does not. Callers check axes and ranges first.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Value {
    pub(crate) buffer: BufferId,
    /// Which slot of the buffer it is in, if that is a ring.
    pub(crate) slot: usize,
    pub(crate) advance: Advance,
    dtype: DType,
    quantization: Option<Quantization>,
    shape: Vec<usize>,
    strides: Vec<isize>,
    /// Where the element with index zero is. Like the strides, it counts elements.
    offset: usize,
}

impl Value {
    pub(super) fn whole(
        buffer: BufferId,
        dtype: DType,
        shape: &[usize],
        quantization: Option<Quantization>,
    ) -> Self {
        let (shape, strides) = (shape.to_vec(), row_major(shape));
        Self { buffer, slot: 0, advance: Advance::None, dtype, quantization, shape, strides, offset: 0 }
    }

    pub(crate) fn dtype(&self) -> DType {
        self.dtype
    }

    pub(crate) fn quantization(&self) -> Option<Quantization> {
        self.quantization
    }

    /// The quantisation; with none, quantised values stand for themselves.
    pub(crate) fn quant_params(&self) -> Quantization {
        self.quantization.unwrap_or(Quantization::new(1.0, 0))
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub(crate) fn strides(&self) -> &[isize] {
        &self.strides
    }

    pub(crate) fn offset(&self) -> usize {
        self.offset
    }

    pub(crate) fn rank(&self) -> usize {
        self.shape.len()
    }

    pub(crate) fn elements(&self) -> usize {
        element_count(&self.shape)
    }

    /// The length and stride of each axis that is longer than 1.
    pub(crate) fn long_axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + Clone {
        self.shape.iter().copied().zip(self.strides.iter().copied()).filter(|&(len, _)| len > 1)
    }

    /// Its type, its shape and, unless it is contiguous, its strides: all that a kernel sees but the address.
    pub(crate) fn arrangement(&self) -> (DType, &[usize], Option<&[isize]>) {
        (self.dtype(), self.shape(), (!self.is_contiguous()).then(|| self.strides()))
    }

    pub(crate) fn is_contiguous(&self) -> bool {
        let dense =
            |next: usize, (len, stride): (usize, isize)| (stride == next as isize).then(|| next * len);
        self.elements() == 0 || self.long_axes().rev().try_fold(1, dense).is_some()
    }

    /// From the first element in memory to the end of the last.
    pub(crate) fn span(&self) -> Range<usize> {
        if self.elements() == 0 {
            return 0..0;
        }
        self.long_axes().fold(self.offset..self.offset + 1, |span, (len, stride)| {
            let reach = (len - 1) * stride.unsigned_abs();
            if stride < 0 { span.start - reach..span.end } else { span.start..span.end + reach }
        })
    }

    pub(crate) fn operand(&self) -> Result<Operand, tensorlet::Error> {
        match self.is_contiguous() {
            true => Operand::contiguous(self.dtype, &self.shape),
            false => Operand::strided(self.dtype, &self.shape, &self.strides),
        }
    }

    pub(crate) fn with_quantization(&self, quantization: Option<Quantization>) -> Self {
        Self { quantization, ..self.clone() }
    }

    /// The same bits as another type of their size.
    pub(crate) fn bits_as(&self, dtype: DType) -> Self {
        assert_eq!(dtype.size(), self.dtype.size());
        Self { dtype, quantization: None, ..self.clone() }
    }

    /// The same view of a buffer whose elements have become `dtype`.
    pub(crate) fn retyped(&self, dtype: DType) -> Self {
        Self { dtype, ..self.clone() }
    }

    /// Elements of this kind, where those of `places` are.
    pub(crate) fn placed_like(&self, places: &Self) -> Self {
        Self { dtype: self.dtype, quantization: self.quantization, ..places.clone() }
    }

    /// As [`Operand::interleaves`], for two values of one buffer.
    pub(crate) fn interleaves(&self, other: &Self) -> bool {
        let starts = [self, other].map(|value| value.span().start * value.dtype.size());
        matches!((self.operand(), other.operand()), (Ok(a), Ok(b)) if a.interleaves(&b, starts))
    }

    /// Axis `i` of the result is this value's axis `order[i]`.
    pub(crate) fn permuted(&self, order: &[usize]) -> Self {
        self.with_axes(order.iter().map(|&axis| (self.shape[axis], self.strides[axis])), self.offset)
    }

    /// `len` indices of `axis`, from `start` on.
    pub(crate) fn narrowed(&self, axis: usize, start: usize, len: usize) -> Self {
        self.stepped(axis, start, len, 1)
    }

    /// `len` indices of `axis`, from `start` on and `step` apart.
    pub(crate) fn stepped(&self, axis: usize, start: usize, len: usize, step: isize) -> Self {
        let mut view = self.clone();
        view.shape[axis] = len;
        if len > 0 {
            let last = start.checked_add_signed((len as isize - 1) * step);
            assert!(last.is_some_and(|last| last.max(start) < self.shape[axis]), "the slice leaves its axis");
            view.offset = self.offset.wrapping_add_signed(start as isize * self.strides[axis]);
        }
        if len > 1 {
            view.strides[axis] *= step;
        }
        view
    }

    /// Repeats the elements along new leading axes and along axes of length 1, if that gives `shape`.
    pub(crate) fn broadcast(&self, shape: &[usize]) -> Option<Self> {
        let mut strides = vec![0; shape.len().checked_sub(self.rank())?];
        for ((&wanted, &len), &stride) in shape[strides.len()..].iter().zip(&self.shape).zip(&self.strides) {
            strides.push(if len == 1 { 0 } else { (len == wanted).then_some(stride)? });
        }
        Some(Self { shape: shape.to_vec(), strides, ..self.clone() })
    }

    /// The same elements in the same order, unless the count differs or the strides do not allow it.
    /// Splitting an axis, and adding or dropping axes of length 1, always works.
    pub(crate) fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        if element_count(shape) != self.elements() {
            return None;
        }
        let mut strides = row_major(shape);
        if self.elements() > 0 {
            // `left` elements, `stride` apart, remain of the run that new axes are being cut from.
            let (mut old, mut left, mut stride) = (self.long_axes().rev(), 1_usize, 1);
            for (axis, &len) in shape.iter().enumerate().rev() {
                while !left.is_multiple_of(len) {
                    let (next_len, next_stride) = old.next()?;
                    if left == 1 {
                        stride = next_stride;
                    } else if next_stride != stride * left as isize {
                        return None;
                    }
                    left *= next_len;
                }
                (strides[axis], stride, left) = (stride, stride * len as isize, left / len);
            }
        }
        Some(Self { shape: shape.to_vec(), strides, ..self.clone() })
    }

    /// The same view, so many elements further on, which the caller has checked against the buffer.
    pub(crate) fn shifted(&self, elements: isize) -> Self {
        Self { offset: self.offset.wrapping_add_signed(elements), ..self.clone() }
    }

    /// Any lengths and strides, which the caller has checked against the buffer.
    pub(crate) fn with_axes(&self, axes: impl IntoIterator<Item = (usize, isize)>, offset: usize) -> Self {
        let (shape, strides) = axes.into_iter().unzip();
        Self { shape, strides, offset, ..*self }
    }
}

/// It saturates.
pub(crate) fn element_count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, &len| count.saturating_mul(len))
}

fn row_major(shape: &[usize]) -> Vec<isize> {
    (1..=shape.len()).map(|inner| element_count(&shape[inner..]) as isize).collect()
}

/// The axes of two values of one shape, with those of length 1 dropped, and each joined to the next where
/// both allow it. Each is a length and the two strides.
pub(crate) fn merged_axes(a: &Value, b: &Value) -> Vec<(usize, [isize; 2])> {
    let mut merged: Vec<(usize, [isize; 2])> = Vec::new();
    for ((len, a), (_, b)) in a.long_axes().zip(b.long_axes()) {
        match merged.last_mut() {
            Some(outer) if outer.1 == [a, b].map(|stride| stride * len as isize) => {
                *outer = (outer.0 * len, [a, b])
            }
            _ => merged.push((len, [a, b])),
        }
    }
    merged
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.dtype, self.shape)
    }
}
