//! What a tensor's elements are held by.

use core::fmt;
use core::marker::PhantomData;

use crate::sealed::Sealed;
use crate::{Element, Host, Layout, Memory};

/// Holds the elements of a [`Tensor`](crate::Tensor).
pub trait Storage: Sealed + Sized {
    /// The type of the elements.
    type Element: Element;
    /// Where they live.
    type Memory: Memory;

    /// What a view of it holds: a borrow for `'s`, or a copy if it is a shared borrow already, so
    /// that views of views can outlive those in between.
    type Shared<'s>: Storage<Element = Self::Element, Memory = Self::Memory> + Copy
    where
        Self: 's;
    /// What a tensor stores of its layout: nothing, if the type fixes it.
    #[doc(hidden)]
    type Layout<const R: usize>: HoldsLayout<R>;

    /// The same elements under `layout`.
    ///
    /// # Safety
    /// The layout must reach only elements that the storage's own tensor does.
    #[doc(hidden)]
    unsafe fn share<const R: usize>(&self, layout: Layout<R>) -> crate::Tensor<Self::Shared<'_>, R>;

    /// The address of offset zero, to read.
    #[doc(hidden)]
    fn address(&self) -> <Self::Memory as Memory>::Address;
}

/// A layout, or something that stands for one.
pub trait HoldsLayout<const R: usize>: Copy {
    /// The layout.
    fn get(&self) -> &Layout<R>;
}

impl<const R: usize> HoldsLayout<R> for Layout<R> {
    #[inline(always)]
    fn get(&self) -> &Self {
        self
    }
}

/// Storage whose elements can be written.
pub trait StorageMut: Storage {
    /// The address of offset zero, to write.
    #[doc(hidden)]
    fn address_mut(&mut self) -> <Self::Memory as Memory>::Address;
}

/// A shared borrow of elements: the storage of a [`View`](crate::View).
pub struct Borrowed<'a, T, M: Memory = Host> {
    address: M::Address,
    borrow: PhantomData<&'a [T]>,
}

/// An exclusive borrow of elements: the storage of a [`ViewMut`](crate::ViewMut).
///
/// It is an address and not a slice, because the column halves of a matrix interleave, and two
/// `&mut [T]` over them would alias.
pub struct BorrowedMut<'a, T, M: Memory = Host> {
    address: M::Address,
    borrow: PhantomData<&'a mut [T]>,
}

macro_rules! borrowed_storage {
    ($name:ident, |$own:lifetime, $short:lifetime| $shared:lifetime) => {
        impl<T, M: Memory> $name<'_, T, M> {
            /// Pairing it with a layout, in `Tensor::from_parts`, is the step that needs care.
            #[doc(hidden)]
            pub const fn new(address: M::Address) -> Self {
                Self { address, borrow: PhantomData }
            }
        }

        impl<T, M: Memory> fmt::Debug for $name<'_, T, M> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }

        impl<T, M: Memory> Sealed for $name<'_, T, M> {}

        impl<$own, T: Element, M: Memory> Storage for $name<$own, T, M> {
            type Element = T;
            type Memory = M;
            type Shared<$short>
                = Borrowed<$shared, T, M>
            where
                Self: $short;
            type Layout<const R: usize> = Layout<R>;

            unsafe fn share<const R: usize>(&self, layout: Layout<R>) -> crate::Tensor<Self::Shared<'_>, R> {
                crate::Tensor { storage: Borrowed::new(self.address), layout }
            }

            fn address(&self) -> M::Address {
                self.address
            }
        }

        // SAFETY: it stands for a reference to elements, which are `Send` and `Sync` in every memory.
        unsafe impl<T: Element, M: Memory> Send for $name<'_, T, M> {}
        // SAFETY: as above.
        unsafe impl<T: Element, M: Memory> Sync for $name<'_, T, M> {}
    };
}

borrowed_storage!(Borrowed, |'a, 's| 'a);
borrowed_storage!(BorrowedMut, |'a, 's| 's);

impl<T: Element, M: Memory> StorageMut for BorrowedMut<'_, T, M> {
    fn address_mut(&mut self) -> M::Address {
        self.address
    }
}

impl<T, M: Memory> Clone for Borrowed<'_, T, M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, M: Memory> Copy for Borrowed<'_, T, M> {}
