//! Memory through which the blocks of one launch hand each other their totals.
//!
//! A launch leaves nothing in it for the next, so threads that share the queue need no lock. Launches take its slots
//! in turn, so that a graph seldom has to order two of its branches for the sake of one.

use std::sync::Mutex;

use crate::driver::DeviceBytes;
use crate::queue::lock;
use crate::{Cuda, Result};

/// The blocks that a launch may have.
pub(crate) const MAX_BLOCKS: u32 = 1024;

const SLOTS: usize = 4;
const TICKET_BYTES: usize = MAX_BLOCKS as usize * size_of::<u32>();

/// It is allocated when an op first needs it.
#[derive(Default)]
pub(crate) struct Workspace(Mutex<Option<Slots>>);

struct Slots {
    bytes: DeviceBytes,
    next: usize,
}

impl Cuda {
    /// The room for totals: 128 by 128 sums from each multiprocessor, and at least 1 KB from each block.
    pub(crate) fn workspace_bytes(&self) -> usize {
        self.multiprocessors().max(16) as usize * size_of::<[[u32; 128]; 128]>()
    }

    /// The addresses of the tickets of `kernels/ticket.cuh`, and of the room for totals. A graph orders the launches
    /// that get the same ones, so call it within [`with_pointers`](Self::with_pointers).
    pub(crate) fn workspace(&self) -> Result<[u64; 2]> {
        let (mut slots, stream) = (lock(&self.queue.workspace.0), &self.queue.stream);
        let slots = match &mut *slots {
            Some(slots) => slots,
            None => {
                let bytes =
                    DeviceBytes::new(&stream.context, SLOTS * (TICKET_BYTES + self.workspace_bytes()))?;
                // SAFETY: the queue keeps the allocation, and waits before it drops.
                unsafe { stream.zero(bytes.pointer, SLOTS * TICKET_BYTES)? };
                slots.insert(Slots { bytes, next: 0 })
            }
        };
        let slot = slots.next;
        slots.next = (slot + 1) % SLOTS;
        let offsets = [slot * TICKET_BYTES, SLOTS * TICKET_BYTES + slot * self.workspace_bytes()];
        let [tickets, totals] = offsets.map(|offset| slots.bytes.pointer + offset as u64);
        // The tickets stand for the whole slot.
        self.lend_workspace(tickets, TICKET_BYTES)?;
        Ok([tickets, totals])
    }
}
