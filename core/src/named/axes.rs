//! Axes as types, and sets of them.
//!
//! Stable Rust cannot ask whether two types differ, so `axes!` answers that for each pair that it declares.

use core::marker::PhantomData;

use crate::sealed::Closed;
use crate::{Layout, MAX_RANK, Nested};

/// Declares axes with their lengths. Axes that are used together must be declared together.
///
/// ```
/// tensorlet::axes!(
///     /// Samples in one window.
///     pub Time = 128,
///     pub Channel = 3,
/// );
/// assert_eq!(<Time as tensorlet::named::Axis>::LEN, 128);
/// ```
#[macro_export]
macro_rules! axes {
    ($($(#[$attribute:meta])* $visibility:vis $name:ident = $len:expr),+ $(,)?) => {
        $(
            $(#[$attribute])*
            #[derive(Clone, Copy, Debug)]
            $visibility enum $name {}

            impl $crate::named::Axis for $name {
                const NAME: &'static str = stringify!($name);
                type Length = [u8; $len];
            }
        )+
        $crate::axes!(@pairs $($name)+);
    };
    (@pairs) => {};
    (@pairs $first:ident $($rest:ident)*) => {
        impl $crate::named::Same<$first> for $first {
            type Answer = $crate::named::Yes;
        }
        $(
            impl $crate::named::Same<$first> for $rest {
                type Answer = $crate::named::No;
            }
            impl $crate::named::Same<$rest> for $first {
                type Answer = $crate::named::No;
            }
        )*
        $crate::axes!(@pairs $($rest)*);
    };
}

/// An axis. Declare it with [`axes!`](crate::axes).
pub trait Axis: 'static {
    /// Its name in the source.
    const NAME: &'static str;
    /// Its length.
    const LEN: usize = Self::Length::LEN;
    /// `[u8; LEN]`.
    #[doc(hidden)]
    type Length: Length;
}

/// A length as a type. It is closed, because views trust that each axis is one level of nesting.
pub trait Length: Closed {
    const LEN: usize;
    type Nest<A: Nested>: Nested<Element = A::Element>;
}

impl<const N: usize> Length for [u8; N] {
    const LEN: usize = N;
    type Nest<A: Nested> = [A; N];
}

/// A tuple of up to six axes, outermost first.
pub trait Axes: Closed + 'static {
    /// An array with an entry for each axis.
    type Dims;
    /// The axes' lengths.
    const DIMS: Self::Dims;

    /// Nested arrays of these lengths.
    #[doc(hidden)]
    type Nest<A: Nested>: Nested<Element = A::Element>;
    /// The axes' names, outermost first.
    #[doc(hidden)]
    const NAMES: &'static [&'static str];
    /// The lengths, after leading ones. Too many elements do not compile.
    #[doc(hidden)]
    const PADDED: [usize; MAX_RANK] = {
        let mut dims = <Self::Nest<u8> as Nested>::LENGTHS;
        dims.reverse();
        assert!(Layout::new(dims).is_ok(), "these axes have too many elements");
        dims
    };
}

/// Whether two axes are one.
#[diagnostic::on_unimplemented(message = "the axes `{Self}` and `{A}` are not declared in one `axes!`")]
pub trait Same<A> {
    /// [`Yes`] or [`No`].
    type Answer: Answer;
}

/// True, as a type.
pub enum Yes {}
/// False, as a type.
pub enum No {}

pub trait Answer {
    type Or<B: Answer>: Answer;
}

impl Answer for Yes {
    type Or<B: Answer> = Self;
}

impl Answer for No {
    type Or<B: Answer> = B;
}

#[diagnostic::on_unimplemented(message = "the axis `{A}` is not among `{X}`", label = "wrong axes")]
pub trait Found<A, X> {}
impl<A, X> Found<A, X> for Yes {}

#[diagnostic::on_unimplemented(message = "the axis `{A}` appears twice", label = "wrong axes")]
pub trait Absent<A> {}
impl<A> Absent<A> for No {}

/// Whether a set of axes has `A`.
pub trait Has<A> {
    type Answer: Answer;
}

/// The axes of both sets, for the bounds of generic code.
#[derive(Debug)]
pub struct Either<X, Y>(PhantomData<(X, Y)>);

impl<X, Y> Closed for Either<X, Y> {}

impl<A, X: Has<A>, Y: Has<A>> Has<A> for Either<X, Y> {
    type Answer = <X::Answer as Answer>::Or<Y::Answer>;
}

/// These axes include all of `X`.
pub trait Covers<X>: Closed {}

/// No axis appears twice.
pub trait Distinct: Closed {}

impl Closed for () {}

impl Axes for () {
    type Dims = [usize; 0];
    const DIMS: [usize; 0] = [];
    type Nest<A: Nested> = A;
    const NAMES: &'static [&'static str] = &[];
}

impl<A> Has<A> for () {
    type Answer = No;
}

impl<X: Closed> Covers<()> for X {}
impl Distinct for () {}

macro_rules! tuples {
    () => {};
    ($rank:literal $first:ident $($ranks:literal $rest:ident)*) => {
        impl<$first, $($rest),*> Closed for ($first, $($rest,)*) {}

        impl<$first: Axis, $($rest: Axis),*> Axes for ($first, $($rest,)*) {
            type Dims = [usize; $rank];
            const DIMS: [usize; $rank] = [$first::Length::LEN, $($rest::Length::LEN),*];
            type Nest<A: Nested> = <$first::Length as Length>::Nest<<($($rest,)*) as Axes>::Nest<A>>;
            const NAMES: &'static [&'static str] = &[$first::NAME, $($rest::NAME),*];
        }

        impl<A, $first: Same<A>, $($rest: Same<A>),*> Has<A> for ($first, $($rest,)*) {
            type Answer = <$first::Answer as Answer>::Or<<($($rest,)*) as Has<A>>::Answer>;
        }

        impl<X: Has<$first, Answer: Found<$first, X>> + Covers<($($rest,)*)>, $first, $($rest),*> Covers<($first, $($rest,)*)> for X {}

        impl<$first, $($rest),*> Distinct for ($first, $($rest,)*) where ($($rest,)*): Has<$first, Answer: Absent<$first>> + Distinct {}

        tuples!($($ranks $rest)*);
    };
}

tuples!(6 P 5 Q 4 R 3 S 2 T 1 U);

/// Where the axis called `name` is among `X`, after the leading ones.
const fn place<X: Axes>(name: &str) -> Option<usize> {
    each!(axis < X::NAMES.len() => {
        let (ours, theirs) = (X::NAMES[axis].as_bytes(), name.as_bytes());
        let mut same = ours.len() == theirs.len();
        each!(at < ours.len() => { same = same && ours[at] == theirs[at] });
        if same {
            return Some(MAX_RANK - X::NAMES.len() + axis);
        }
    });
    None
}

/// Where each axis of `X` is among `Y`.
pub(super) const fn places<X: Axes, Y: Axes>() -> [Option<usize>; MAX_RANK] {
    let mut places = [None; MAX_RANK];
    each!(axis < X::NAMES.len() => { places[MAX_RANK - X::NAMES.len() + axis] = place::<Y>(X::NAMES[axis]) });
    places
}

/// The labels of `X` for a fold into `Output`. Folded axes are numbered by their place among `First`.
pub(super) const fn labels<X: Axes, First: Axes, Output: Axes>() -> [u8; MAX_RANK] {
    let (kept, folded) = (places::<X, Output>(), places::<X, First>());
    let mut labels = [0; MAX_RANK];
    each!(axis < MAX_RANK => {
        labels[axis] = match (kept[axis], folded[axis]) {
            (Some(place), _) => place as u8,
            (None, Some(place)) => (MAX_RANK + place) as u8,
            (None, None) => 0,
        };
    });
    labels
}
