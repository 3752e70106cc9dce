//! The GPU's address space, and why safe code cannot race with a kernel.
//!
//! - **D1.** An allocation belongs to one queue, and all work on it is on that queue's stream, in order.
//! - **D2.** It is released only by its `drop`, and only once a wait for that stream has succeeded. So
//!   forgetting a tensor only leaks it, and so does a stream that has failed.
//! - **D3.** The host reaches a mapped allocation only through an exclusive borrow of its tensor,
//!   after waiting for the last work that used it.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tensorlet::Memory;
use tensorlet::hook::Sealed;

use crate::driver::{Event, PinnedBytes};
use crate::queue::Queue;
use crate::{Cuda, Error, Result};

/// The memory that [`Cuda`] works in.
#[derive(Clone, Copy, Debug)]
pub enum Device {}

/// A place in an allocation. That is alive while the tensor that gave the address is borrowed.
#[derive(Clone, Copy)]
pub struct Address {
    pointer: u64,
    allocation: *const Allocation,
}

impl Address {
    pub(crate) fn pointer(self) -> u64 {
        self.pointer
    }
}

impl Sealed for Device {}

impl Memory for Device {
    type Address = Address;

    fn advance(address: Address, bytes: usize) -> Address {
        Address { pointer: address.pointer.wrapping_add(bytes as u64), ..address }
    }

    fn is_aligned(address: Address, alignment: usize) -> bool {
        address.pointer.is_multiple_of(alignment as u64)
    }
}

/// The memory of one tensor.
pub(crate) struct Allocation {
    pointer: u64,
    pub(crate) backing: Backing,
    pub(crate) queue: Arc<Queue>,
}

pub(crate) enum Backing {
    /// The host cannot reach it. Dropping the owner releases it, if that is ours to do.
    Device { _owner: Box<dyn Send + Sync> },
    Mapped {
        bytes: PinnedBytes,
        last_use: Event,
        /// Uses that `last_use` does not cover, as they are under way or it could not be recorded.
        unrecorded: AtomicUsize,
    },
}

impl Allocation {
    pub(crate) fn new(queue: &Arc<Queue>, pointer: u64, backing: Backing) -> Box<Self> {
        Box::new(Self { pointer, backing, queue: Arc::clone(queue) })
    }

    pub(crate) fn address(&self) -> Address {
        Address { pointer: self.pointer, allocation: self }
    }

    /// Waits for the work on a mapped allocation, and gives the host's pointer to it.
    pub(crate) fn on_host(&self) -> Result<*mut u8> {
        let Backing::Mapped { bytes, last_use, unrecorded } = &self.backing else {
            return Err(Error::Foreign { why: "it is not mapped" });
        };
        match unrecorded.load(Ordering::Acquire) {
            0 => last_use.wait()?,
            _ => self.queue.stream.wait()?,
        }
        self.queue.check_faults()?;
        self.queue.overflows.check()?;
        Ok(bytes.on_host())
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if !self.queue.stream.drain() {
            mem::forget(mem::replace(&mut self.backing, Backing::Device { _owner: Box::new(()) }));
        }
    }
}

impl Cuda {
    /// Upholds D1 and D3 for `work`, which queues something on the memory at `addresses`.
    ///
    /// # Safety
    /// The tensors that gave the addresses are borrowed.
    pub(crate) unsafe fn using(
        &self,
        addresses: impl Iterator<Item = Address> + Clone,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        let allocations = addresses.map(|address| unsafe { &*address.allocation });
        if allocations.clone().any(|allocation| !Arc::ptr_eq(&allocation.queue, &self.queue)) {
            return Err(Error::OtherContext);
        }
        // Recorded work does not run until its graph is launched, which comes through here too.
        if self.script.is_some() {
            return work();
        }
        let mut mapped = allocations.filter_map(|allocation| match &allocation.backing {
            Backing::Mapped { last_use, unrecorded, .. } => Some((last_use, unrecorded)),
            Backing::Device { .. } => None,
        });
        mapped.clone().for_each(|(_, unrecorded)| _ = unrecorded.fetch_add(1, Ordering::AcqRel));
        let outcome = work();
        let recorded = mapped.try_for_each(|(last_use, unrecorded)| {
            self.queue.stream.record(last_use).map(|()| _ = unrecorded.fetch_sub(1, Ordering::AcqRel))
        });
        outcome.and(recorded)
    }
}
