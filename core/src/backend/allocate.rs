//! Memory that a backend's user owns, for programs that have a heap.

use super::Backend;
use crate::{Cpu, Error, Host, Memory, Reference, ViewMut};

/// Bytes in the memory `M`, owned or borrowed, that stay at one address.
pub trait Allocation<M: Memory> {
    /// All of them.
    fn lend(&mut self) -> ViewMut<'_, u8, 1, M>;
}

impl<M: Memory> Allocation<M> for ViewMut<'_, u8, 1, M> {
    fn lend(&mut self) -> ViewMut<'_, u8, 1, M> {
        self.view_mut()
    }
}

/// A backend whose memory can be allocated, as a session of `tensorlet-compiler` needs.
pub trait Allocate: Backend {
    /// What owns that memory. This crate has no heap, so on the host it is the caller's `H`.
    #[doc(hidden)]
    type Owner<H: Allocation<Host>>: Allocation<Self::Memory>;

    /// `bytes` of the backend's memory, which a backend on the host has `on_host` make.
    #[doc(hidden)]
    fn allocate<H: Allocation<Host>>(
        &self,
        bytes: usize,
        on_host: fn(usize) -> H,
    ) -> Result<Self::Owner<H>, Self::Error>;
}

macro_rules! on_host {
    ($($backend:ty),*) => {$(
        impl Allocate for $backend {
            type Owner<H: Allocation<Host>> = H;

            fn allocate<H: Allocation<Host>>(&self, bytes: usize, on_host: fn(usize) -> H) -> Result<H, Error> {
                Ok(on_host(bytes))
            }
        }
    )*};
}

on_host!(Cpu, Reference);
