//! Shares jobs among teams of threads, for `kernels/team.cuh`.

use bytemuck::{Pod, Zeroable};

use crate::launch::{Launch, Module};

pub(super) const WARP: u32 = 32;
pub(super) const MAX_THREADS: u32 = 1024;
const MIN_THREADS: u32 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Teams {
    adjacent_bits: u32,
    member_bits: u32,
}

impl Teams {
    /// Neighbouring lanes have `adjacent` different jobs, and `members` threads share each. Both are powers of two.
    pub(super) fn new(adjacent: u32, members: u32) -> Self {
        Self { adjacent_bits: adjacent.ilog2(), member_bits: members.ilog2() }
    }

    pub(super) fn adjacent(self) -> u32 {
        1 << self.adjacent_bits
    }

    pub(super) fn members(self) -> u32 {
        1 << self.member_bits
    }

    /// Blocks with a team for each of `jobs`.
    pub(super) fn covering(self, module: &'static Module, kernel: &'static str, jobs: u32) -> Launch {
        let threads = (self.adjacent() * self.members()).max(MIN_THREADS);
        Launch {
            blocks: jobs.div_ceil(threads / self.members()),
            ..Launch::covering(module, kernel, 0, threads)
        }
    }
}

/// The least power of two that covers `count`, or as much of it as a warp can.
pub(super) fn up_to_a_warp(count: u32) -> u32 {
    count.min(WARP).next_power_of_two()
}
