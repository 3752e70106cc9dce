//! Steps 32 threads together. When they part, those furthest back run first, so that they meet again.

use std::ops::Range;

use super::{Block, lanes};
use crate::ptx::{Collective, Instruction, Kernel, Lanewise, Op, Register, Result, Row, WARP, vectorised};

/// A warp that takes more in one block is taken to hang.
const MAX_BRANCHES: u32 = 1 << 28;

/// Lanes that are at the same instruction.
#[derive(Clone, Copy)]
struct Path {
    at: usize,
    mask: u32,
    /// For the rest of the block at a barrier, or of the warp at a collective instruction.
    waiting: bool,
}

/// A `cp.async` that nothing has waited for.
pub(super) struct InFlight {
    pub(super) bytes: Range<usize>,
    /// How many `commit_group`s have followed it.
    pub(super) commits: usize,
}

pub(super) struct Warp<'a> {
    pub(super) first_thread: usize,
    pub(super) rows: &'a mut [Row],
    pub(super) in_flight: [Vec<InFlight>; WARP],
    paths: Vec<Path>,
    live: u32,
    branches: u32,
    /// The lanes that have yet to wait for an earlier kernel.
    early: u32,
}

impl<'a> Warp<'a> {
    pub(super) fn new(index: usize, rows: &'a mut [Row], kernel: &Kernel) -> Self {
        kernel.constants.iter().for_each(|&(row, value)| rows[row] = [value; WARP]);
        let in_flight = Default::default();
        Self {
            first_thread: index * WARP,
            rows,
            in_flight,
            paths: Vec::new(),
            live: 0,
            branches: 0,
            early: 0,
        }
    }

    pub(super) fn start(&mut self, special: &[Row], threads: usize) {
        self.rows[..special.len()].copy_from_slice(special);
        (self.live, self.branches) = (u32::MAX >> (WARP - threads), 0);
        self.early = self.live;
        self.join(0, self.live, false);
    }

    /// After [`run`](Self::run), a thread of each group that is left, and the barrier that it is at.
    pub(super) fn waiting(&self) -> impl Iterator<Item = (usize, usize)> {
        self.paths.iter().map(|path| (self.first_thread + path.mask.trailing_zeros() as usize, path.at))
    }

    pub(super) fn pass_barrier(&mut self) {
        self.paths.iter_mut().for_each(|path| *path = Path { at: path.at + 1, waiting: false, ..*path });
    }

    /// Runs until every thread has ended or is at a barrier.
    pub(super) fn run(&mut self, block: &mut Block) -> Result {
        let code = &block.launch.kernel.code[..];
        let place = |at: usize, text| format!("line {} `{}`: {text}", code[at].line, code[at].text);
        while let Some(index) = self.next_path() {
            let mut path = self.paths.swap_remove(index);
            vectorised(
                #[inline(always)]
                |warp| warp.follow(&mut path, code, block),
                self,
            )
            .map_err(|text| place(path.at, text))?;
        }
        match self.paths.iter().find(|path| !matches!(code[path.at].op, Op::Barrier)) {
            Some(path) => {
                let (warp, mask) = (self.first_thread / WARP, path.mask);
                Err(place(path.at, format!("lanes of warp {warp} are absent: only {mask:#010x} arrive")))
            }
            None => Ok(()),
        }
    }

    fn next_path(&self) -> Option<usize> {
        (0..self.paths.len()).filter(|&index| !self.paths[index].waiting).min_by_key(|&i| self.paths[i].at)
    }

    fn join(&mut self, at: usize, mask: u32, waiting: bool) {
        match self.paths.iter_mut().find(|path| path.at == at) {
            _ if mask == 0 => {}
            // With more lanes, a waiting instruction is worth another try.
            Some(path) => *path = Path { at, mask: path.mask | mask, waiting: false },
            None => self.paths.push(Path { at, mask, waiting }),
        }
    }

    /// Runs a path until it branches, waits, ends or catches up with another.
    #[inline(always)]
    fn follow(&mut self, path: &mut Path, code: &[Instruction], block: &mut Block) -> Result {
        let ahead = self.paths.iter().map(|other| other.at).filter(|&at| at > path.at).min();
        while Some(path.at) != ahead {
            let Instruction { op, guard, .. } = &code[path.at];
            let mask = guard.map_or(path.mask, |(row, wanted)| path.mask & self.lanes_where(row, wanted));
            block.counts.warp_instructions += 1;
            let waits = match *op {
                _ if mask == 0 => false,
                Op::Compute { ref function, to, from } => {
                    self.compute(function, to, from, mask);
                    false
                }
                Op::Unpack { ref to, from, bits } => {
                    let whole = self.rows[from];
                    for (index, &to) in to.iter().enumerate() {
                        self.set(to, mask, &whole.map(|whole| whole >> (index * bits)));
                    }
                    false
                }
                Op::Branch { target } => {
                    self.branches += 1;
                    if self.branches > MAX_BRANCHES {
                        return Err("the kernel does not end".to_owned());
                    }
                    self.join(target, mask, false);
                    self.join(path.at + 1, path.mask & !mask, false);
                    return Ok(());
                }
                Op::Exit => {
                    self.exit(mask, block);
                    self.join(path.at + 1, path.mask & !mask, false);
                    return Ok(());
                }
                Op::Trap => {
                    return Err(format!("thread {} trapped", self.first_thread + mask.ilog2() as usize));
                }
                Op::Barrier => true,
                Op::Fence => false,
                Op::AwaitEarlierKernel => {
                    self.early &= !mask;
                    block.footprints.iter_mut().for_each(|footprints| footprints.has_waited = true);
                    false
                }
                Op::Collective { ref op, members } => {
                    let named = match mask {
                        u32::MAX => mask,
                        _ => lanes(mask).fold(0, |named, lane| named | self.rows[members][lane] as u32),
                    };
                    // Only a plain sync has no use for a thread that has ended.
                    let needed = if matches!(op, Collective::Sync) { named & self.live } else { named };
                    let waits = needed & !mask != 0;
                    if !waits {
                        self.collective(op, mask, members, block)?;
                    }
                    waits
                }
                _ => {
                    block.is_early = self.early & mask != 0;
                    self.access(op, mask, block).map(|()| false)?
                }
            };
            if waits {
                // It may be tried again, and counts only when it is passed.
                block.counts.warp_instructions -= 1;
                self.join(path.at, mask, true);
                self.join(path.at + 1, path.mask & !mask, false);
                return Ok(());
            }
            path.at += 1;
        }
        self.join(path.at, path.mask, false);
        Ok(())
    }

    #[inline(always)]
    fn compute(&mut self, function: &Lanewise, to: Register, from: [Register; 4], mask: u32) {
        if mask == u32::MAX && from.iter().all(|&row| row != to) {
            let (before, rest) = self.rows.split_at_mut(to);
            let (result, after) = rest.split_first_mut().expect("the row exists");
            let row = |index: usize| if index < to { &before[index] } else { &after[index - to - 1] };
            return function([row(from[0]), row(from[1]), row(from[2]), row(from[3])], result);
        }
        let (mut result, rows) = ([0; WARP], &self.rows);
        function([&rows[from[0]], &rows[from[1]], &rows[from[2]], &rows[from[3]]], &mut result);
        self.set(to, mask, &result);
    }

    fn exit(&mut self, mask: u32, block: &mut Block) {
        self.live &= !mask;
        for lane in lanes(mask) {
            self.in_flight[lane].drain(..).for_each(|copy| block.shared.land(copy.bytes));
        }
        // A sync may have been waiting for these lanes.
        self.paths.iter_mut().for_each(|path| path.waiting = false);
    }

    #[inline(always)]
    fn lanes_where(&self, predicate: Register, wanted: bool) -> u32 {
        let set =
            self.rows[predicate].iter().enumerate().fold(0, |set, (lane, &p)| set | (p as u32 & 1) << lane);
        if wanted { set } else { !set }
    }

    #[inline(always)]
    pub(super) fn set(&mut self, row: Register, mask: u32, values: &Row) {
        let row = &mut self.rows[row];
        if mask == u32::MAX {
            return *row = *values;
        }
        for lane in 0..WARP {
            let taken = 0_u64.wrapping_sub(u64::from(mask) >> lane & 1);
            row[lane] = values[lane] & taken | row[lane] & !taken;
        }
    }
}
