//! Runs a kernel a block at a time, and a block a warp at a time, from one barrier to the next.

mod access;
mod collective;
mod footprint;
mod global;
mod shared;
mod warp;

use std::array;

pub(crate) use footprint::{Footprint, Footprints};
pub(crate) use global::Allocation;
use global::Global;
use shared::Shared;
use warp::Warp;

use crate::control::Counts;
use crate::ptx::{Kernel, Result, Row, SPECIAL, WARP};

#[derive(Clone)]
pub(crate) struct Launch {
    pub(crate) kernel: &'static Kernel,
    pub(crate) blocks: u32,
    pub(crate) threads: u32,
    pub(crate) shared_bytes: usize,
    pub(crate) parameters: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct Machine {
    pub(crate) global: Global,
    /// Kept between launches, since most are too short to pay for clearing it.
    registers: Vec<Row>,
}

/// What the warps of a block share.
struct Block<'a> {
    launch: &'a Launch,
    device: usize,
    wrong_mma: bool,
    global: &'a mut Global,
    /// Where to note its accesses of that, if anything wants them.
    footprints: Option<&'a mut Footprints>,
    /// Whether the present access comes before its thread's wait for an earlier kernel.
    is_early: bool,
    shared: Shared,
    /// Each thread's, end to end.
    local: Vec<u8>,
    /// Of the launch's blocks so far.
    counts: Counts,
}

/// The lanes in a mask.
fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % WARP);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

impl Machine {
    pub(crate) fn run(
        &mut self,
        launch: &Launch,
        device: usize,
        wrong_mma: bool,
        footprints: Option<&mut Footprints>,
    ) -> Result<Counts> {
        let (kernel, threads) = (launch.kernel, launch.threads as usize);
        let rows = kernel.registers * threads.div_ceil(WARP);
        if self.registers.len() < rows {
            self.registers.resize(rows, [0xdead_beef_dead_beef; WARP]);
        }
        let files = self.registers[..rows].chunks_mut(kernel.registers);
        let mut warps: Vec<_> =
            files.enumerate().map(|(index, rows)| Warp::new(index, rows, kernel)).collect();
        let (shared, local) = (Shared::new(launch), vec![0xcd; kernel.local_bytes * threads]);
        let (global, counts) = (&mut self.global, Counts::default());
        let mut block =
            Block { launch, device, wrong_mma, global, footprints, is_early: true, shared, local, counts };
        // Backwards, so that a kernel that counts on their order fails.
        for index in (0..launch.blocks).rev() {
            block.run(index, &mut warps).map_err(|text| format!("block {index}, {text}"))?;
        }
        Ok(block.counts)
    }
}

impl Block<'_> {
    fn run(&mut self, index: u32, warps: &mut [Warp]) -> Result {
        let &Launch { kernel, blocks, threads, .. } = self.launch;
        self.shared.start_block();
        for warp in warps.iter_mut() {
            let first = warp.first_thread;
            let special: [Row; SPECIAL.len() - 1] = [
                array::from_fn(|lane| (first + lane) as u64),
                array::from_fn(|lane| lane as u64),
                [threads.into(); WARP],
                [index.into(); WARP],
                [blocks.into(); WARP],
            ];
            warp.start(&special, (threads as usize - first).min(WARP));
        }
        loop {
            warps.iter_mut().try_for_each(|warp| warp.run(self))?;
            let mut waiting = warps.iter().flat_map(Warp::waiting);
            let Some((thread, barrier)) = waiting.next() else { return Ok(()) };
            if let Some((other, elsewhere)) = waiting.find(|&(_, at)| at != barrier) {
                let (line, other_line) = (kernel.code[barrier].line, kernel.code[elsewhere].line);
                return Err(format!(
                    "line {line}: thread {other} misses the barrier that thread {thread} is at, \
                     and waits at line {other_line}"
                ));
            }
            drop(waiting);
            self.shared.barrier();
            self.counts.warp_instructions += warps.iter().flat_map(Warp::waiting).count() as u64;
            warps.iter_mut().for_each(Warp::pass_barrier);
        }
    }
}
