//! Memory for a model on the host, and parts of any memory.

use tensorlet::hook::Allocation;
use tensorlet::{Host, Memory, ViewMut};

/// Plans for vector kernels start their tensors on multiples of this.
const CACHE_LINE: usize = 64;

/// Aligned memory on the heap, for a [`Runner`](crate::Runner) on a host backend.
pub struct HostMemory {
    /// A cache line longer than it is used, since it may start anywhere in one.
    words: Vec<u64>,
    bytes: usize,
}

impl Allocation<Host> for HostMemory {
    fn lend(&mut self) -> ViewMut<'_, u8, 1> {
        self.view_mut()
    }
}

impl HostMemory {
    /// `bytes` of zeros.
    pub fn new(bytes: usize) -> Self {
        Self { words: vec![0; bytes.saturating_add(CACHE_LINE).div_ceil(size_of::<u64>())], bytes }
    }

    /// The memory, as a backend takes it.
    pub fn view_mut(&mut self) -> ViewMut<'_, u8, 1> {
        self.as_bytes_mut().into()
    }

    /// The memory, as bytes.
    pub fn as_bytes_mut(&mut self) -> &mut [u8] {
        let skipped = self.words.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        &mut bytemuck::cast_slice_mut(&mut self.words)[skipped..][..self.bytes]
    }
}

/// `bytes` of a region, from `offset` on.
pub(crate) fn part<'a, M: Memory>(
    region: &'a mut ViewMut<'_, u8, 1, M>,
    offset: usize,
    bytes: usize,
) -> Result<ViewMut<'a, u8, 1, M>, tensorlet::Error> {
    Ok(region.view_mut().split_at(0, offset)?.1.split_at(0, bytes)?.0)
}
