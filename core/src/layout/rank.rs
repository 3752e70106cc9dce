//! Relations between ranks, which stable Rust cannot write as arithmetic.

use crate::sealed::Closed;

/// The rank `R`, as a type.
#[derive(Debug)]
#[non_exhaustive]
pub struct Rank<const R: usize>;

impl<const R: usize> Closed for Rank<R> {}

/// This rank is `Q + 1`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not one more than rank {Q}")]
pub trait OneMoreThan<const Q: usize>: Closed {}

/// This rank is `Q - 1`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not one less than rank {Q}")]
pub trait OneLessThan<const Q: usize>: Closed {}

/// This rank is `Q` or more.
#[diagnostic::on_unimplemented(message = "`{Self}` is below rank {Q}")]
pub trait AtLeast<const Q: usize>: Closed {}

macro_rules! ranks {
    ($rank:literal $($next:literal $($higher:literal)*)?) => {
        impl AtLeast<$rank> for Rank<$rank> {}
        $(
            impl OneMoreThan<$rank> for Rank<$next> {}
            impl OneLessThan<$next> for Rank<$rank> {}
            impl AtLeast<$rank> for Rank<$next> {}
            $(impl AtLeast<$rank> for Rank<$higher> {})*
            ranks!($next $($higher)*);
        )?
    };
}

ranks!(0 1 2 3 4 5 6 7 8);
