//! Methods that fold axes away.

use super::{Compute, Pending};
use crate::backend::ops;
use crate::call::Source;
use crate::op::{Extreme, Reduce};
use crate::{Array0, AtLeast, Cpu, Element, Host, Integer, MAX_RANK, Number, Rank, Storage, Tensor};

macro_rules! reductions {
    ($($op:ident $name:ident -> $output:ty,)*) => {$(
        #[doc = concat!("[`Reduce::", stringify!($op), "`] over `axes`. The result may keep them with length 1, or drop them.")]
        pub fn $name(&self, axes: &[isize]) -> Pending<$output, impl Compute> {
            pending!(|output| ops::reduce::<_, T, $output>(&mut Cpu::for_methods(), Reduce::$op, axes, [Source::of(self)?], output))
        }
    )*};
}

impl<T: Number, S: Storage<Element = T, Memory = Host>, const R: usize> Tensor<S, R> {
    reductions! {
        Sum sum_axes -> T::Wide,
        Mean mean_axes -> T,
        Min min_axes -> T,
        Max max_axes -> T,
    }

    /// The matrix product, as NumPy's `matmul`: leading axes broadcast, and either side may be a vector.
    ///
    /// ```
    /// use tensorlet::{Array, Array1};
    ///
    /// let weights = Array::new([[100_i8, 100], [-100, 1]]);
    /// let sums: Array1<i32, 2> = weights.matmul(&Array::new([100, 100])).eval()?;
    /// assert_eq!(sums.into_inner(), [20_000, -9_900]);
    /// # Ok::<(), tensorlet::Error>(())
    /// ```
    pub fn matmul<const Q: usize>(
        &self,
        other: &Tensor<impl Storage<Element = T, Memory = Host>, Q>,
    ) -> Pending<T::Wide, impl Compute> {
        pending!(|output| {
            ops::matmul::<_, T, T::Wide>(
                &mut Cpu::for_methods(),
                [Source::of(self)?, Source::of(other)?],
                output,
            )
        })
    }

    /// Sums products over each pair of this tensor's axis and `other`'s, as NumPy's `tensordot`. The
    /// result has this tensor's other axes, then `other`'s.
    pub fn contract<const Q: usize>(
        &self,
        other: &Tensor<impl Storage<Element = T, Memory = Host>, Q>,
        pairs: &[[isize; 2]],
    ) -> Pending<T::Wide, impl Compute> {
        pending!(|output| {
            ops::contract::<_, T, T::Wide>(
                &mut Cpu::for_methods(),
                pairs,
                [Source::of(self)?, Source::of(other)?],
                output,
            )
        })
    }
}

impl<T: Element, S: Storage<Element = T, Memory = Host>, const R: usize> Tensor<S, R> {
    /// Where the greatest element over `axes` is, counting through them in row-major order. See [`Extreme`].
    pub fn argmax_axes<I: Integer>(&self, axes: &[isize]) -> Pending<I, impl Compute> {
        pending!(|output| {
            ops::find::<_, T, I>(&mut Cpu::for_methods(), Extreme::Max, axes, [Source::of(self)?], output)
        })
    }

    /// As [`argmax_axes`](Self::argmax_axes), for the least.
    pub fn argmin_axes<I: Integer>(&self, axes: &[isize]) -> Pending<I, impl Compute> {
        pending!(|output| {
            ops::find::<_, T, I>(&mut Cpu::for_methods(), Extreme::Min, axes, [Source::of(self)?], output)
        })
    }
}

impl<T: Number, S: Storage<Element = T, Memory = Host>, const R: usize> Tensor<S, R>
where
    Rank<MAX_RANK>: AtLeast<R>,
{
    const ALL_AXES: [isize; R] = {
        let mut axes = [0; R];
        each!(axis < R => { axes[axis] = axis as isize });
        axes
    };

    /// The sum of every element.
    #[cfg_attr(inlines_binding, inline(always))]
    pub fn sum(&self) -> T::Wide {
        scalar(self.sum_axes(&Self::ALL_AXES)).unwrap_or_default()
    }

    /// The mean of every element, unless there is none.
    #[cfg_attr(inlines_binding, inline(always))]
    pub fn mean(&self) -> Option<T> {
        scalar(self.mean_axes(&Self::ALL_AXES)).filter(|_| !self.is_empty())
    }

    /// The least element, unless there is none. Any NaN gives NaN.
    #[cfg_attr(inlines_binding, inline(always))]
    pub fn min(&self) -> Option<T> {
        scalar(self.min_axes(&Self::ALL_AXES))
    }

    /// The greatest element, unless there is none. Any NaN gives NaN.
    #[cfg_attr(inlines_binding, inline(always))]
    pub fn max(&self) -> Option<T> {
        scalar(self.max_axes(&Self::ALL_AXES))
    }

    /// The row-major position of the greatest element, unless there is none. See [`Extreme`].
    #[cfg_attr(inlines_binding, inline(always))]
    pub fn argmax(&self) -> Option<usize> {
        scalar(self.argmax_axes::<i64>(&Self::ALL_AXES)).map(|position| position as usize)
    }

    /// As [`argmax`](Self::argmax), for the least.
    #[cfg_attr(inlines_binding, inline(always))]
    pub fn argmin(&self) -> Option<usize> {
        scalar(self.argmin_axes::<i64>(&Self::ALL_AXES)).map(|position| position as usize)
    }
}

#[inline(always)]
fn scalar<T: Element>(result: Pending<T, impl Compute>) -> Option<T> {
    result.eval().ok().map(Array0::<T>::into_inner)
}
