//! Shares lines of elements among teams of threads, for the kernels of `kernels/fold.cuh`.

use bytemuck::{Pod, Zeroable};
use tensorlet::MAX_RANK;
use tensorlet::hook::{Bound, Call};

use super::teams::{MAX_THREADS, Teams, up_to_a_warp};
use super::walk::{Loop, Nest, PACKET_BYTES, Packets, Walk, addresses};
use crate::launch::{Divisor, Launch, Module};
use crate::workspace::MAX_BLOCKS;
use crate::{Cuda, Device, Result};

/// The most in a block of `kernels/fold_split.cuh`.
const SPLIT_THREADS: u32 = 256;
/// Neighbouring lanes take adjacent lines until they span a line of the cache.
const CACHE_LINE_BYTES: usize = 128;
/// Enough threads to fill a large GPU. It is not asked of the device, so that every device sums alike.
const BUSY_THREADS: u64 = 1 << 18;
/// With fewer packets each, a larger team would spend more on merging than it saves.
const MIN_PACKETS: u32 = 2;
/// Likewise for more blocks, which merge through global memory.
const MIN_SPLIT_PACKETS: u32 = 4;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Parameters<const N: usize, Op> {
    starts: Walk<N>,
    along: Packets<N>,
    addresses: [u64; N],
    teams: Teams,
    op: Op,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct SplitLines<Whole> {
    lines: Whole,
    /// The tickets, and the room for totals.
    workspace: [u64; 2],
    parts: Divisor,
    unused: u32,
}

/// A kernel of `kernels/fold.cuh`, and what it works on. Operand 1 is its main input.
pub(super) struct Lines<const N: usize> {
    pub(super) op: &'static str,
    pub(super) module: &'static Module,
    pub(super) kernel: &'static str,
    /// The bytes in an element of the main input.
    pub(super) size: usize,
    /// The loops from line to line.
    pub(super) starts: [Loop<N>; MAX_RANK],
    /// The loops within a line.
    pub(super) along: [Loop<N>; MAX_RANK],
}

impl<const N: usize> Lines<N> {
    /// Those along one axis of operands that all have the output's dims.
    pub(super) fn along<O: Copy, const INPUTS: usize>(
        op: &'static str,
        module: &'static Module,
        kernel: &'static str,
        bound: &Bound<O, INPUTS, MAX_RANK>,
        axis: usize,
    ) -> Self {
        let (mut starts, mut along) = (Loop::over(bound, bound.output()), [Loop::ONCE; MAX_RANK]);
        std::mem::swap(&mut starts[axis], &mut along[0]);
        Self { op, module, kernel, size: bound.inputs()[0].dtype().size(), starts, along }
    }

    /// Shares them among teams in blocks of up to `threads`.
    fn share<Op>(
        &self,
        spacing: impl Fn(&Loop<N>) -> u64,
        addresses: [u64; N],
        op: Op,
        threads: u32,
    ) -> Result<(Launch, Parameters<N, Op>)> {
        let (starts, along) = (Nest::new(self.starts, &spacing), Nest::new(self.along, &spacing));
        let across = starts.0[0].len > 1 && spacing(&starts.0[0]) < spacing(&along.0[0]);
        let neighbours = along.0[0].strides[1] == self.size as i64
            && along.aligns_rows(1, addresses[1], PACKET_BYTES)
            && starts.0.iter().all(|each| each.strides[1] % PACKET_BYTES as i64 == 0);
        let (starts, along) =
            (starts.walk(self.op)?, along.packets(self.op, PACKET_BYTES / self.size, neighbours)?);
        let adjacent = if across { starts.count.min((CACHE_LINE_BYTES / self.size) as u32) } else { 1 };
        let teams = teams(starts.count, along.walk.count, adjacent, threads);
        Ok((
            teams.covering(self.module, self.kernel, starts.count),
            Parameters { starts, along, addresses, teams, op },
        ))
    }
}

/// `adjacent` lines are nearer to each other in memory than a line's packets are.
fn teams(lines: u32, packets: u32, adjacent: u32, threads: u32) -> Teams {
    let (adjacent, mut members) =
        (up_to_a_warp(adjacent), if adjacent > 1 { 1 } else { up_to_a_warp(packets) });
    while adjacent * members < threads
        && u64::from(lines) * u64::from(members) < BUSY_THREADS
        && 2 * members * MIN_PACKETS <= packets
    {
        members *= 2;
    }
    Teams::new(adjacent, members)
}

/// How many blocks take the place of each of `blocks`, and share its lines.
fn parts(blocks: u32, packets: u32, teams: Teams) -> u32 {
    if teams.adjacent() * teams.members() < SPLIT_THREADS {
        return 1;
    }
    (MAX_BLOCKS / blocks.max(1)).min(packets / (teams.members() * MIN_SPLIT_PACKETS)).max(1)
}

impl Cuda {
    /// Runs lines of a call, in the order that suits its main input.
    ///
    /// # Safety
    /// As for [`fold_lines`](Self::fold_lines), whose operands are the call's.
    pub(super) unsafe fn on_lines<O: Copy, const INPUTS: usize, const N: usize>(
        &self,
        lines: Lines<N>,
        call: &Call<'_, O, INPUTS, MAX_RANK, Device>,
        op: impl Pod,
    ) -> Result<()> {
        let spacing = |each: &Loop<N>| each.strides[1].unsigned_abs();
        // SAFETY: the caller's promise, and the operands are being lent.
        self.with_pointers(call, |pointers| unsafe {
            self.fold_lines(lines, spacing, addresses(&pointers), op)
        })
    }

    /// `spacing` says how far the inputs move in memory at each step of a loop.
    ///
    /// # Safety
    /// The kernel takes a `Lines<N, Op>`, and with `op` has elements of the operands' sizes. The loops
    /// reach only the elements of operands that are being lent.
    pub(super) unsafe fn fold_lines<const N: usize, Op: Pod>(
        &self,
        lines: Lines<N>,
        spacing: impl Fn(&Loop<N>) -> u64,
        addresses: [u64; N],
        op: Op,
    ) -> Result<()> {
        let (launch, parameters) = lines.share(spacing, addresses, op, MAX_THREADS)?;
        // SAFETY: the lines and packets cover the loops exactly, and the rest is the caller's promise.
        unsafe { self.launch(launch, &parameters) }
    }

    /// As [`fold_lines`](Self::fold_lines), with several blocks to a line if there are few and long ones.
    ///
    /// # Safety
    /// Likewise, but the kernel takes a `SplitLines<N, Op>`, and its totals have at most eight words.
    pub(super) unsafe fn fold_split_lines<const N: usize, Op: Pod>(
        &self,
        lines: Lines<N>,
        spacing: impl Fn(&Loop<N>) -> u64,
        addresses: [u64; N],
        op: Op,
    ) -> Result<()> {
        let (launch, lines) = lines.share(spacing, addresses, op, SPLIT_THREADS)?;
        let parts = parts(launch.blocks, lines.along.walk.count, lines.teams);
        let workspace = if parts > 1 { self.workspace()? } else { [0; 2] };
        let split = SplitLines { lines, workspace, parts: Divisor::new(parts), unused: 0 };
        // SAFETY: as in `fold_lines`. If lines are split, the workspace has room for this many blocks.
        unsafe { self.launch(Launch { blocks: launch.blocks * parts, ..launch }, &split) }
    }
}

#[cfg(test)]
mod tests {
    use super::{Teams, parts, teams};

    #[test]
    fn teams_grow_as_lines_get_fewer_and_longer() {
        assert_eq!(teams(1 << 20, 1, 1, 1024), Teams::new(1, 1));
        assert_eq!(teams(1 << 20, 1000, 1, 1024), Teams::new(1, 32));
        assert_eq!(teams(1, 1 << 20, 1, 1024), Teams::new(1, 1024));
        assert_eq!(teams(1 << 20, 1000, 128, 1024), Teams::new(32, 1));
        assert_eq!(teams(100, 1000, 100, 1024), Teams::new(32, 32));
        assert_eq!(teams(3, 1000, 3, 256), Teams::new(4, 64));
    }

    #[test]
    fn only_few_and_long_lines_are_split() {
        let (along, across) = (Teams::new(1, 256), Teams::new(4, 64));
        assert_eq!(
            [parts(1, 1 << 20, along), parts(3, 1 << 20, along), parts(600, 1 << 20, along)],
            [1024, 341, 1]
        );
        assert_eq!([parts(1, 2000, along), parts(1, 112 * 112, across)], [1, 49]);
    }
}
