//! Device memory and pinned host memory. No address is reused, and none is the host's.

use std::collections::BTreeMap;
use std::ops::Range;
use std::thread::{self, ThreadId};

use crate::ptx::{Result, Space};

/// Each allocation is alone in a slot of this many address bits.
const SLOT_BITS: u32 = 34;
/// CUDA promises this much, and no allocation here has more.
const ALIGNMENT: usize = 256;

pub(crate) struct Allocation {
    pub(crate) start: u64,
    pub(crate) device: usize,
    pub(crate) thread: ThreadId,
    storage: Vec<u8>,
    used: Range<usize>,
    /// Which bytes were written. For pinned memory that is unknown, since the host writes it unseen.
    written: Option<Vec<bool>>,
}

impl Allocation {
    pub(crate) fn len(&self) -> usize {
        self.used.len()
    }

    /// Only pinned memory has one.
    pub(crate) fn host_address(&self) -> Option<usize> {
        self.written.is_none().then(|| self.storage.as_ptr() as usize + self.used.start)
    }
}

#[derive(Default)]
pub(crate) struct Global {
    slots: BTreeMap<u64, Allocation>,
    slots_made: u64,
}

impl Global {
    pub(crate) fn allocate(&mut self, len: usize, device: usize, pinned: bool) -> Option<&mut Allocation> {
        (len < 1 << (SLOT_BITS - 1)).then_some(())?;
        self.slots_made += 1;
        let start = Space::Global.window() + (self.slots_made << SLOT_BITS) + ALIGNMENT as u64;
        let storage = vec![if pinned { 0xcd } else { 0 }; len + ALIGNMENT];
        let padding = storage.as_ptr().align_offset(ALIGNMENT);
        let (used, written) = (padding..padding + len, (!pinned).then(|| vec![false; len]));
        let allocation = Allocation { start, device, thread: thread::current().id(), storage, used, written };
        Some(self.slots.entry(start >> SLOT_BITS).or_insert(allocation))
    }

    pub(crate) fn free(&mut self, start: u64) {
        self.slots.remove(&(start >> SLOT_BITS));
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Allocation> {
        self.slots.values()
    }

    pub(crate) fn find(&self, address: u64) -> Option<&Allocation> {
        self.slots.get(&(address >> SLOT_BITS)).filter(|a| address.wrapping_sub(a.start) < a.len() as u64)
    }

    /// Of a byte of pinned memory.
    pub(crate) fn device_address(&self, host: usize) -> Option<u64> {
        self.iter().find_map(|allocation| {
            let offset = host.wrapping_sub(allocation.host_address()?);
            (offset < allocation.len()).then(|| allocation.start + offset as u64)
        })
    }

    /// The allocation that holds all these bytes, and where in it they are.
    #[inline(always)]
    pub(crate) fn locate(
        &mut self,
        at: u64,
        len: usize,
        device: usize,
    ) -> Result<(&mut Allocation, Range<usize>)> {
        let Some(allocation) = self.slots.get_mut(&(at >> SLOT_BITS)) else {
            let freed =
                (1..=self.slots_made).contains(&(at.wrapping_sub(Space::Global.window()) >> SLOT_BITS));
            return Err(format!("{at:#x} is in {}", if freed { "freed memory" } else { "no allocation" }));
        };
        let (offset, size) = (at.wrapping_sub(allocation.start) as usize, allocation.len());
        if offset > size || len > size - offset {
            let offset = offset as isize;
            return Err(format!(
                "{len} bytes at offset {offset} are out of bounds of an allocation of {size}"
            ));
        }
        if allocation.device != device && allocation.written.is_some() {
            return Err(format!("{at:#x} is another device's memory"));
        }
        Ok((allocation, offset..offset + len))
    }

    #[inline(always)]
    pub(crate) fn read(&mut self, at: u64, len: usize, device: usize) -> Result<&[u8]> {
        let (allocation, range) = self.locate(at, len, device)?;
        if let Some(written) = allocation.written.as_ref().map(|written| &written[range.clone()])
            && !written.iter().fold(true, |all, &byte| all & byte)
        {
            let unset = written.iter().take_while(|&&byte| byte).count();
            let (offset, size) = (range.start + unset, allocation.len());
            return Err(format!("byte {offset} of an allocation of {size} is uninitialised"));
        }
        Ok(&allocation.storage[allocation.used.start..][range])
    }

    #[inline(always)]
    pub(crate) fn write(&mut self, at: u64, len: usize, device: usize) -> Result<&mut [u8]> {
        let (allocation, range) = self.locate(at, len, device)?;
        if let Some(written) = &mut allocation.written {
            written[range.clone()].fill(true);
        }
        Ok(&mut allocation.storage[allocation.used.start..][range])
    }
}
