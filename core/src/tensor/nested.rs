//! Nested arrays, which are how stable Rust can own a tensor's elements.

use crate::sealed::Closed;
use crate::{Element, MAX_RANK};

/// An element, or arrays of them nested up to [`MAX_RANK`] deep, such as `[[f32; 3]; 2]`.
pub trait Nested: Closed + Copy + 'static {
    /// The innermost type.
    type Element: Element;

    /// The depth of the nesting.
    #[doc(hidden)]
    const RANK: usize;
    /// The lengths, from the innermost out, and then ones.
    #[doc(hidden)]
    const LENGTHS: [usize; MAX_RANK];
    /// Every element at zero.
    #[doc(hidden)]
    const ZEROS: Self;
}

impl<T: Element> Nested for T {
    type Element = T;

    const RANK: usize = 0;
    const LENGTHS: [usize; MAX_RANK] = [1; MAX_RANK];
    const ZEROS: Self = T::ZERO;
}

impl<A: Nested, const N: usize> Closed for [A; N] {}

impl<A: Nested, const N: usize> Nested for [A; N] {
    type Element = A::Element;

    const RANK: usize = A::RANK + 1;
    const LENGTHS: [usize; MAX_RANK] = {
        let mut lengths = A::LENGTHS;
        lengths[A::RANK] = N;
        lengths
    };
    const ZEROS: Self = [A::ZEROS; N];
}

/// Arrays nested exactly `R` deep.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an array of elements nested {R} deep")]
pub trait HasRank<const R: usize>: Nested {}

impl<T: Element> HasRank<0> for T {}

macro_rules! ranks {
    ($($rank:literal: $type:ty, $($length:ident)*;)*) => {$(
        impl<T: Element, $(const $length: usize),*> HasRank<$rank> for $type {}
    )*};
}

ranks! {
    1: [T; A], A;
    2: [[T; A]; B], A B;
    3: [[[T; A]; B]; C], A B C;
    4: [[[[T; A]; B]; C]; D], A B C D;
    5: [[[[[T; A]; B]; C]; D]; E], A B C D E;
    6: [[[[[[T; A]; B]; C]; D]; E]; F], A B C D E F;
}
