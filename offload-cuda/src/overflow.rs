//! Activations that are too large for `f16`, which kernels note for the host to report.
//!
//! The note is in mapped memory, so the host reads it without waiting for later work.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use bytemuck::{Pod, Zeroable};
use tensorlet::DType;

use crate::driver::PinnedBytes;
use crate::queue::lock;
use crate::{Cuda, Error, Result};

/// An operator's name and index in its model file.
pub(crate) type Operator = (&'static str, usize);

/// The twin of the struct in `kernels/half.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct OverflowWatch {
    /// Null if an overflow is no fault.
    note: u64,
    tag: u32,
    unused: u32,
}

/// A queue's note, from the first op that is watched on.
#[derive(Default)]
pub(crate) struct Overflows(Mutex<Option<Note>>);

struct Note {
    /// Zero, or the tag of the first operator that overflowed.
    word: PinnedBytes,
    on_device: u64,
    tags: HashMap<Operator, u32>,
}

impl Cuda {
    /// As [`overflow_watch`](Self::overflow_watch), for a kernel whose results may have another type.
    pub(crate) fn overflow_watch_for(&self, output: DType) -> Result<OverflowWatch> {
        if output == DType::F16 { self.overflow_watch() } else { Ok(OverflowWatch::zeroed()) }
    }

    /// What a kernel that rounds results to `f16` is to do about those that overflow.
    pub(crate) fn overflow_watch(&self) -> Result<OverflowWatch> {
        let Some(operator) = self.operator else { return Ok(OverflowWatch::zeroed()) };
        let mut slot = lock(&self.queue.overflows.0);
        let note = match &mut *slot {
            Some(note) => note,
            None => {
                let word = PinnedBytes::new(&self.queue.stream.context, size_of::<u32>())?;
                slot.insert(Note { on_device: word.on_device()?, word, tags: HashMap::new() })
            }
        };
        let next = note.tags.len() as u32 + 1;
        Ok(OverflowWatch { note: note.on_device, tag: *note.tags.entry(operator).or_insert(next), unused: 0 })
    }
}

impl Note {
    fn word(&self) -> &AtomicU32 {
        // SAFETY: the word is aligned and lives as long as the note. Kernels reach it only by volatile accesses.
        unsafe { AtomicU32::from_ptr(self.word.on_host().cast()) }
    }
}

impl Overflows {
    /// Gives what has been noted as an error. The note stays, since it may be of a run whose results are yet to be read.
    pub(crate) fn check(&self) -> Result<()> {
        let Some(note) = &*lock(&self.0) else { return Ok(()) };
        let tag = note.word().load(Ordering::Acquire);
        let blamed = (tag != 0).then(|| note.tags.iter().find(|&(_, &known)| known == tag)).flatten();
        blamed.map_or(Ok(()), |(&(operator, index), _)| Err(Error::HalfOverflow { operator, index }))
    }

    /// As [`check`](Self::check), once all the work has ended. It clears the note.
    pub(crate) fn take(&self) -> Result<()> {
        self.check()
            .inspect_err(|_| lock(&self.0).iter().for_each(|note| note.word().store(0, Ordering::Release)))
    }
}
