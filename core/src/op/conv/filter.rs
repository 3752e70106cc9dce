//! The weights of a convolution, in the types that they can be stored in.

use crate::tensor::{Grid, GridMut};
use crate::{DType, I4, Packed, View, f16};

/// Borrowed weights with `R` axes, as [`Weights`](super::Weights) takes them.
///
/// A [`View`] of `i8`, [`f16`](struct@f16) or `f32` converts to one, and so does a [`Packed`] of [`I4`].
#[derive(Clone, Copy, Debug)]
pub struct Filter<'a, const R: usize>(Stored<'a, R>);

#[derive(Clone, Copy, Debug)]
enum Stored<'a, const R: usize> {
    I4(Packed<'a, I4, R>),
    I8(View<'a, i8, R>),
    F16(View<'a, f16, R>),
    F32(View<'a, f32, R>),
}

macro_rules! filters_from {
    ($($variant:ident $source:ident<$element:ty>),*) => {$(
        impl<'a, const R: usize> From<$source<'a, $element, R>> for Filter<'a, R> {
            fn from(weights: $source<'a, $element, R>) -> Self {
                Self(Stored::$variant(weights))
            }
        }
    )*};
}

filters_from!(I4 Packed<I4>, I8 View<i8>, F16 View<f16>, F32 View<f32>);

impl<const R: usize> Filter<'_, R> {
    fn describe(&self) -> (DType, [usize; R]) {
        match &self.0 {
            Stored::I4(weights) => (DType::I4, weights.dims()),
            Stored::I8(weights) => (DType::I8, weights.dims()),
            Stored::F16(weights) => (DType::F16, weights.dims()),
            Stored::F32(weights) => (DType::F32, weights.dims()),
        }
    }

    fn bits(&self, index: [usize; R]) -> Option<i32> {
        Some(match &self.0 {
            Stored::I4(weights) => weights.get(index)?.get().into(),
            Stored::I8(weights) => weights.grid().get(index)?.into(),
            Stored::F16(weights) => weights.grid().get(index)?.to_bits().into(),
            Stored::F32(weights) => weights.grid().get(index)?.to_bits().cast_signed(),
        })
    }

    /// As [`ShapedFilter::widen_line`], along the last axis.
    fn widen_line(
        &self,
        index: [usize; R],
        to: GridMut<'_, f32, 1>,
        zero_point: i8,
        scale: f32,
    ) -> Option<()> {
        match &self.0 {
            Stored::I4(_) => return None,
            Stored::I8(weights) => {
                let steps = |weight| f32::from(i16::from(weight) - i16::from(zero_point));
                to.fill_from(weights.grid().line(index)?.values().map(|weight| steps(weight) * scale));
            }
            Stored::F16(weights) => {
                to.fill_from(weights.grid().line(index)?.values().map(|weight| weight.to_f32() * scale))
            }
            Stored::F32(weights) => {
                to.fill_from(weights.grid().line(index)?.values().map(|weight| weight * scale))
            }
        }
        Some(())
    }
}

/// A filter with the order of its axes, as the constructor of [`Weights`](super::Weights) with the
/// same name takes it.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub enum ShapedFilter<'a> {
    Conv(Filter<'a, 4>),
    Depthwise(Filter<'a, 3>),
    FullyConnected(Filter<'a, 2>),
}

impl ShapedFilter<'_> {
    /// The weights of one tap of a filter, for all its channels, if they are int8.
    pub(super) fn int8_line(&self, [filter, row, column]: [usize; 3]) -> Option<Grid<'_, i8, 1>> {
        match self {
            Self::Conv(Filter(Stored::I8(weights))) => weights.grid().line([filter, row, column, 0]),
            Self::Depthwise(Filter(Stored::I8(weights))) => {
                weights.grid().line([row, column, 0])?.narrow(0, filter, 1)
            }
            Self::FullyConnected(Filter(Stored::I8(weights))) => weights.grid().line([filter, 0]),
            _ => None,
        }
    }

    /// The stored type, and the dims as `[filters, height, width, channels]`.
    pub(super) fn describe(&self) -> (DType, [usize; 4]) {
        match self {
            Self::Conv(filter) => filter.describe(),
            Self::Depthwise(filter) => {
                let (dtype, [height, width, filters]) = filter.describe();
                (dtype, [filters, height, width, 1])
            }
            Self::FullyConnected(matrix) => {
                let (dtype, [units, inputs]) = matrix.describe();
                (dtype, [units, 1, 1, inputs])
            }
        }
    }

    /// Writes the real weights of one tap of a filter, for all its channels. `None` unless they are a line of a view.
    pub(super) fn widen_line(
        &self,
        [filter, row, column]: [usize; 3],
        to: GridMut<'_, f32, 1>,
        zero_point: i8,
        scale: f32,
    ) -> Option<()> {
        let Self::Conv(weights) = self else { return None };
        weights.widen_line([filter, row, column, 0], to, zero_point, scale)
    }

    /// An integer weight's value, or a float's bits.
    pub(super) fn bits(&self, index @ [filter, row, column, channel]: [usize; 4]) -> Option<i32> {
        match self {
            Self::Conv(weights) => weights.bits(index),
            Self::Depthwise(weights) => weights.bits([row, column, filter]),
            Self::FullyConnected(weights) => weights.bits([filter, channel]),
        }
    }
}

#[cfg(feature = "rayon")]
impl ShapedFilter<'_> {
    /// Some of the filters. `None` if they are not all there, or are nibbles that do not start a run of bytes.
    pub(super) fn narrowed(&self, filters: core::ops::Range<usize>) -> Option<Self> {
        Some(match self {
            Self::Conv(filter) => Self::Conv(filter.narrowed(0, filters)?),
            Self::Depthwise(filter) => Self::Depthwise(filter.narrowed(2, filters)?),
            Self::FullyConnected(filter) => Self::FullyConnected(filter.narrowed(0, filters)?),
        })
    }
}

#[cfg(feature = "rayon")]
impl<const R: usize> Filter<'_, R> {
    fn narrowed(&self, axis: isize, indices: core::ops::Range<usize>) -> Option<Self> {
        macro_rules! narrowed {
            ($view:ident) => {
                $view.split_at(axis, indices.end).ok()?.0.split_at(axis, indices.start).ok()?.1.into()
            };
        }
        Some(match self.0 {
            Stored::I4(weights) => {
                let mut dims = weights.dims();
                let each: usize = dims.iter().skip(1).product();
                let (start, end) = (indices.start * each, indices.end * each);
                (axis == 0 && start.is_multiple_of(2)).then_some(())?;
                *dims.first_mut()? = indices.len();
                Packed::<I4, R>::new(weights.as_bytes().get(start / 2..end.div_ceil(2))?, dims).ok()?.into()
            }
            Stored::I8(weights) => narrowed!(weights),
            Stored::F16(weights) => narrowed!(weights),
            Stored::F32(weights) => narrowed!(weights),
        })
    }
}
