//! Address spaces.

use crate::sealed::Sealed;

/// Where a tensor's elements live. A backend takes only tensors in its own memory, and only
/// [`Host`] memory can be read directly.
pub trait Memory: Sealed + 'static {
    /// A place in this memory. Only a backend can reach what is behind it, from any thread.
    #[doc(hidden)]
    type Address: Copy + 'static;

    /// The address `bytes` further on.
    #[doc(hidden)]
    fn advance(address: Self::Address, bytes: usize) -> Self::Address;

    /// Whether the address is a multiple of `alignment`, a power of two.
    #[doc(hidden)]
    fn is_aligned(address: Self::Address, alignment: usize) -> bool;
}

/// The memory that Rust references point to.
#[derive(Clone, Copy, Debug)]
pub enum Host {}

impl Sealed for Host {}

impl Memory for Host {
    type Address = *mut u8;

    #[inline]
    fn advance(address: *mut u8, bytes: usize) -> *mut u8 {
        address.wrapping_add(bytes)
    }

    #[inline]
    fn is_aligned(address: *mut u8, alignment: usize) -> bool {
        address.addr() & alignment.wrapping_sub(1) == 0
    }
}
