//! Bad indices and zero divisors, which kernels note for the host to report.

use std::mem::offset_of;
use std::sync::Mutex;

use bytemuck::{Pod, Zeroable};
use tensorlet::ErrorKind;

use crate::driver::{DeviceBytes, Stream};
use crate::queue::lock;
use crate::{Cuda, Result};

/// A queue's [`Notes`], from the first op that can have a fault on. Each method takes that queue's stream.
#[derive(Default)]
pub(crate) struct Faults(Mutex<Option<DeviceBytes>>);

/// The ops that an [`IndexFault`] can name.
#[derive(Clone, Copy)]
pub(crate) enum Indexing {
    Gather = 1,
    Scatter = 2,
}

/// Where kernels note what they met in their operands' values.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Notes {
    index: IndexFault,
    /// Not 0 after a zero divisor.
    divisor: u32,
    unused: u32,
}

/// Where a kernel notes the first index that is out of range.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct IndexFault {
    index: i64,
    len: u32,
    /// An [`Indexing`], or 0 for no fault.
    op: u32,
}

impl Cuda {
    /// Lends the [`IndexFault`], as [`lend_workspace`](Self::lend_workspace) does, and gives its address.
    pub(crate) fn lend_index_fault(&self) -> Result<u64> {
        self.lend_note(offset_of!(Notes, index), size_of::<IndexFault>())
    }

    /// The same for the word that is set at a zero divisor.
    pub(crate) fn lend_divisor_fault(&self) -> Result<u64> {
        self.lend_note(offset_of!(Notes, divisor), size_of::<u32>())
    }

    fn lend_note(&self, offset: usize, bytes: usize) -> Result<u64> {
        let address = self.queue.faults.notes(&self.queue.stream)? + offset as u64;
        self.lend_workspace(address, bytes).map(|()| address)
    }
}

impl Faults {
    fn notes(&self, stream: &Stream) -> Result<u64> {
        let mut slot = lock(&self.0);
        if let Some(notes) = &*slot {
            return Ok(notes.pointer);
        }
        let notes = DeviceBytes::new(&stream.context, size_of::<Notes>())?;
        // SAFETY: the queue keeps the allocation, and waits before it drops.
        unsafe { stream.zero(notes.pointer, size_of::<Notes>())? };
        Ok(slot.insert(notes).pointer)
    }

    /// Gives what has been noted as an error, and forgets it.
    pub(crate) fn report(&self, stream: &Stream) -> Result<()> {
        let Some(slot) = &*lock(&self.0) else { return Ok(()) };
        let mut notes = Notes::zeroed();
        // SAFETY: as in `notes`.
        unsafe {
            stream.download(slot.pointer, bytemuck::bytes_of_mut(&mut notes))?;
            if notes.index.op == 0 && notes.divisor == 0 {
                return Ok(());
            }
            stream.zero(slot.pointer, size_of::<Notes>())?;
        }
        let IndexFault { index, len, op } = notes.index;
        if op == 0 {
            return Err(tensorlet::Error::new("divide", ErrorKind::ZeroDivisor).into());
        }
        let op = if op == Indexing::Gather as u32 { "gather" } else { "scatter" };
        Err(tensorlet::Error::new(op, ErrorKind::OutOfRange { what: "index", index, len: len as usize })
            .into())
    }
}
