//! Ops as methods of host tensors, on [`Cpu`](crate::Cpu) with the best kernels that the build can find.

/// A [`Pending`] whose work is inlined where it is done, so that the op is bound with the ranks, and any layouts that types
/// fix, as constants.
macro_rules! pending {
    (|$output:ident| $work:expr $(,)?) => {
        $crate::methods::pending(
            #[inline(always)]
            move |$output| $work,
        )
    };
}

mod arithmetic;
mod closures;
mod elementwise;
mod reductions;
mod structure;

use core::fmt;
use core::marker::PhantomData;

pub use self::structure::concatenate;
use crate::call::{Source, Target};
use crate::sealed::Closed;
use crate::{Array, Element, Error, HasRank, Host, Storage, StorageMut, Tensor};

/// A result of element type `T` that has nowhere to go yet, as there is no heap to put it on.
///
/// ```
/// use tensorlet::{Array, Array2, Tensor};
///
/// let (matrix, row) = (Array::new([[1, 2], [3, 4]]), Array::new([10, 20]));
/// let sum: Array2<i32, 2, 2> = matrix.add(&row).eval()?;
/// assert_eq!(sum.into_inner(), [[11, 22], [13, 24]]);
///
/// let mut buffer = [0; 4];
/// matrix.mul(2).write_to(&mut Tensor::from_mut_slice(&mut buffer, [2, 2])?)?;
/// assert_eq!(buffer, [2, 4, 6, 8]);
/// # Ok::<(), tensorlet::Error>(())
/// ```
#[must_use = "nothing is computed until `eval` or `write_to`"]
pub struct Pending<T, C> {
    compute: C,
    element: PhantomData<T>,
}

/// The work of a [`Pending`].
pub trait Compute: FnOnce(Target<'_, Host>) -> Result<(), Error> {}

impl<F: FnOnce(Target<'_, Host>) -> Result<(), Error>> Compute for F {}

#[inline(always)]
fn pending<T, C: FnOnce(Target<'_, Host>) -> Result<(), Error>>(compute: C) -> Pending<T, C> {
    Pending { compute, element: PhantomData }
}

impl<T: Element, C: Compute> Pending<T, C> {
    /// Computes the result into a new [`Array`], whose type gives the shape.
    ///
    /// # Errors
    /// If the op refuses its inputs, or that shape.
    #[inline(always)]
    pub fn eval<A: HasRank<R, Element = T>, const R: usize>(self) -> Result<Array<A, R>, Error> {
        let mut output = Array::zeros();
        self.write_to(&mut output).map(|()| output)
    }

    /// Computes the result into a tensor that is there already.
    ///
    /// # Errors
    /// If the op refuses its inputs, or the output's shape. The output is then as it was.
    #[inline(always)]
    pub fn write_to<const R: usize>(
        self,
        output: &mut Tensor<impl StorageMut<Element = T, Memory = Host>, R>,
    ) -> Result<(), Error> {
        (self.compute)(Target::of(output)?)
    }
}

impl<T, C> fmt::Debug for Pending<T, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").finish_non_exhaustive()
    }
}

/// An operand that broadcasts: a reference to a host tensor of `T`, or a lone `T`.
pub trait Values<T>: Closed {
    #[doc(hidden)]
    fn source(&self) -> Result<Source<'_, Host>, Error>;
}

impl<T: Element> Values<T> for T {
    #[inline(always)]
    fn source(&self) -> Result<Source<'_, Host>, Error> {
        Ok(Source::scalar(self))
    }
}

impl<S: Storage, const R: usize> Closed for &Tensor<S, R> {}

impl<S: Storage<Memory = Host>, const R: usize> Values<S::Element> for &Tensor<S, R> {
    #[inline(always)]
    fn source(&self) -> Result<Source<'_, Host>, Error> {
        Source::of(self)
    }
}
