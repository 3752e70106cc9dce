//! Tensors whose axes are types, so that a wrong axis does not compile and no axis has a number.
//!
//! The type of a result says what to do: which order to transpose to, which axes to add, and which to sum over.
//!
//! ```
//! use tensorlet::named::Named;
//!
//! tensorlet::axes!(Batch = 2, In = 3, Out = 1);
//!
//! let x = Named::<f32, (Batch, In)>::new([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
//! let w = Named::<f32, (In, Out)>::new([[1.0], [0.0], [-2.0]]);
//!
//! let y: Named<f32, (Batch, Out)> = x.contract(&w);
//! assert_eq!(y.into_inner(), [[-5.0], [-8.0]]);
//!
//! let peaks: Named<f32, (In,)> = x.reduce(f32::MIN, f32::max);
//! assert_eq!(peaks.into_inner(), [4.0, 5.0, 6.0]);
//! ```
//!
//! The names exist only at compile time: a [`Named`] takes just its elements' memory.

mod axes;

use core::marker::PhantomData;

pub use self::axes::{Axes, Axis, Covers, Distinct, Either};
#[doc(hidden)]
pub use self::axes::{No, Same, Yes};
use crate::backend::RunGeneric;
use crate::call::{Source, Target, submit};
use crate::op::{Contract, fold};
use crate::{
    Array, Borrowed, Cpu, Element, Error, Host, Inline, MAX_RANK, Nested, Number, Storage, StorageMut,
    Tensor, View,
};

/// A tensor over storage `S` whose axes are the tuple `X`.
pub struct NamedTensor<S: Storage, X> {
    /// It has leading axes of length 1, then those of `X`.
    tensor: Tensor<S, MAX_RANK>,
    axes: PhantomData<X>,
}

/// A [`NamedTensor`] that owns its elements.
pub type Named<T, X> = NamedTensor<Inline<<X as Axes>::Nest<T>>, X>;

/// A [`NamedTensor`] that borrows its elements.
pub type NamedView<'a, T, X> = NamedTensor<Borrowed<'a, T>, X>;

impl<A: Nested, X: Axes<Nest<A::Element> = A> + Distinct> NamedTensor<Inline<A>, X> {
    /// Takes nested arrays, with the first axis outermost.
    pub const fn new(values: A) -> Self {
        Self { tensor: Array::padded(values), axes: PhantomData }
    }

    /// All zeros.
    pub const fn zeros() -> Self {
        Self::new(A::ZEROS)
    }

    /// The nested arrays.
    pub const fn into_inner(self) -> A {
        self.tensor.into_inner()
    }
}

impl<'a, T: Element, X: Axes + Distinct> NamedView<'a, T, X> {
    /// Names the axes of a tensor.
    ///
    /// # Errors
    /// If their lengths are not those of `X`.
    pub fn from_view<const R: usize>(view: View<'a, T, R>) -> Result<Self, Error>
    where
        X: Axes<Dims = [usize; R]>,
    {
        let mismatch = crate::ErrorKind::Shape {
            what: "the tensor",
            found: crate::Dims::new(&view.dims()),
            expected: crate::Dims::new(&X::DIMS),
        };
        let tensor =
            view.with_rank().filter(|_| view.dims() == X::DIMS).ok_or(Error::new("named", mismatch))?;
        Ok(Self { tensor, axes: PhantomData })
    }
}

impl<T: Element, S: Storage<Element = T, Memory = Host>, X: Axes> NamedTensor<S, X> {
    /// The plain tensor, for everything that takes no names.
    pub fn unnamed<const R: usize>(&self) -> Tensor<S::Shared<'_>, R>
    where
        X: Axes<Dims = [usize; R]>,
    {
        self.tensor.trailing()
    }

    /// The plain tensor, to write.
    pub fn unnamed_mut<const R: usize>(&mut self) -> crate::ViewMut<'_, T, R>
    where
        S: StorageMut,
        X: Axes<Dims = [usize; R]>,
    {
        self.tensor.view_mut().trailing_mut()
    }

    /// A view with the same axes, in the order of `Y`.
    pub fn transpose<Y: Axes + Distinct + Covers<X>>(&self) -> NamedTensor<S::Shared<'_>, Y>
    where
        X: Covers<Y>,
    {
        self.broadcast()
    }

    /// A view with the axes of `Y`, which repeats the elements along those that are new.
    pub fn broadcast<Y: Axes + Distinct + Covers<X>>(&self) -> NamedTensor<S::Shared<'_>, Y> {
        NamedTensor {
            tensor: self.tensor.rearranged(const { axes::places::<Y, X>() }, Y::PADDED),
            axes: PhantomData,
        }
    }

    /// A copy with the axes of `Y`, transposed and broadcast as they ask.
    pub fn to_named<Y: Axes + Distinct + Covers<X>>(&self) -> Named<T, Y> {
        self.broadcast::<Y>().map(|element| element)
    }

    /// `function` of each element.
    pub fn map<U: Element>(&self, function: impl FnMut(T) -> U) -> Named<U, X> {
        computed(|output| self.tensor.map(function).write_to(output))
    }

    /// `function` of each pair of elements, with both tensors broadcast to `Y`.
    pub fn zip<O: Storage<Memory = Host>, W: Axes, U: Element, Y: Axes + Distinct + Covers<X> + Covers<W>>(
        &self,
        other: &NamedTensor<O, W>,
        function: impl FnMut(T, O::Element) -> U,
    ) -> Named<U, Y> {
        computed(|output| {
            self.broadcast::<Y>().tensor.zip(&other.broadcast::<Y>().tensor, function).write_to(output)
        })
    }

    /// Folds away the axes that `Y` lacks, each result from `start` and in this tensor's order.
    pub fn reduce<U: Element, Y: Axes + Distinct>(
        &self,
        start: U,
        function: impl Fn(U, T) -> U,
    ) -> Named<U, Y>
    where
        X: Covers<Y>,
    {
        self.folded(start, function)
    }

    /// As [`reduce`](Self::reduce), and repeats the results along the axes that are new in `Y`.
    pub fn reduce_broadcast<U: Element, Y: Axes + Distinct>(
        &self,
        start: U,
        function: impl Fn(U, T) -> U,
    ) -> Named<U, Y>
    where
        // Axes are matched by name, which is unique only within one `axes!`.
        Either<X, Y>: Covers<Y>,
    {
        self.folded(start, function)
    }

    fn folded<U: Element, Y: Axes>(&self, start: U, function: impl Fn(U, T) -> U) -> Named<U, Y> {
        computed(|output| {
            let labels = const { [axes::labels::<X, X, Y>()] };
            self.tensor
                .fold_as(|x, y| fold::bind_repeating("fold", x, labels, y), start, function)
                .write_to(output)
        })
    }

    /// Sums products over the axes that both tensors have and `Y` lacks. Every other axis must be in `Y`.
    pub fn contract<O: Storage<Element = T, Memory = Host>, W: Axes, Y: Axes + Distinct>(
        &self,
        other: &NamedTensor<O, W>,
    ) -> Named<T::Wide, Y>
    where
        T: Number,
        Either<X, W>: Covers<Y>,
        Either<Y, W>: Covers<X>,
        Either<Y, X>: Covers<W>,
    {
        computed(|output| {
            let labels = const { [axes::labels::<X, X, Y>(), axes::labels::<W, X, Y>()] };
            submit(
                [Source::of(&self.tensor)?, Source::of(&other.tensor)?],
                Target::of(output)?,
                |x, y| fold::bind("contract", x, labels, y),
                |call| Cpu::for_methods().run_generic::<(T, T::Wide)>(Contract, call),
            )
        })
    }
}

/// The types have proved that the shapes fit, so `op` has nothing to refuse.
fn computed<T: Element, Y: Axes>(
    op: impl FnOnce(&mut Array<Y::Nest<T>, MAX_RANK>) -> Result<(), Error>,
) -> Named<T, Y> {
    let mut tensor = Array::padded(Nested::ZEROS);
    // Only a hand-written `Axis` that lies can be refused, and that leaves zeros.
    let _ = op(&mut tensor);
    NamedTensor { tensor, axes: PhantomData }
}

impl<S: Storage + Clone, X> Clone for NamedTensor<S, X> {
    fn clone(&self) -> Self {
        Self { tensor: self.tensor.clone(), axes: PhantomData }
    }
}

impl<S: Storage + Copy, X> Copy for NamedTensor<S, X> {}

impl<S: Storage<Memory = Host>, X: Axes<Dims = [usize; R]>, const R: usize> core::fmt::Display
    for NamedTensor<S, X>
{
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        core::fmt::Display::fmt(&self.unnamed(), f)
    }
}

impl<S: Storage, X: Axes> core::fmt::Debug for NamedTensor<S, X> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "{:?} of {:?}", X::NAMES, self.tensor)
    }
}

impl<S, O, X> PartialEq<NamedTensor<O, X>> for NamedTensor<S, X>
where
    S: Storage<Memory = Host>,
    O: Storage<Element = S::Element, Memory = Host>,
{
    fn eq(&self, other: &NamedTensor<O, X>) -> bool {
        self.tensor == other.tensor
    }
}
