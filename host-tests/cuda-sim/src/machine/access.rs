//! Loads, stores, atomics and asynchronous copies, in every state space.

use super::warp::{InFlight, Warp};
use super::{Block, lanes};
use crate::ptx::{Address, Op, Register, Result, Space, WARP};

/// The most that one instruction moves for a thread.
const WIDEST: usize = 16;

/// Calls a method that is compiled for each width of access, so that its copies and checks are of a known length.
macro_rules! of_width {
    ($len:expr, $warp:ident.$method:ident$arguments:tt) => {
        match $len {
            1 => $warp.$method::<1>$arguments,
            2 => $warp.$method::<2>$arguments,
            4 => $warp.$method::<4>$arguments,
            8 => $warp.$method::<8>$arguments,
            WIDEST => $warp.$method::<WIDEST>$arguments,
            len => Err(format!("no instruction moves {len} bytes")),
        }
    };
}

#[inline(always)]
fn from_bytes(bytes: &[u8]) -> u128 {
    let mut padded = [0; WIDEST];
    padded[..bytes.len()].copy_from_slice(bytes);
    u128::from_le_bytes(padded)
}

#[inline(always)]
fn within(bytes: &[u8], at: u64, len: usize, space: Space) -> Result<&[u8]> {
    let found = bytes.get(at as usize..).and_then(|rest| rest.get(..len));
    found.ok_or_else(|| {
        format!("{len} bytes at {at} are out of bounds of {space:?} memory of {}", bytes.len())
    })
}

impl Block<'_> {
    #[inline(always)]
    fn note_global(&mut self, at: u64, len: usize, writes: bool) {
        self.counts.global_bytes += len as u64;
        if let Some(footprints) = &mut self.footprints {
            footprints.note(at, len, writes, self.is_early);
        }
    }

    #[inline(always)]
    pub(super) fn read(&mut self, (space, at): (Space, u64), len: usize, thread: usize) -> Result<&[u8]> {
        let kernel = self.launch.kernel;
        match space {
            Space::Global | Space::Generic => {
                self.note_global(at, len, false);
                self.global.read(at, len, self.device)
            }
            Space::Shared => self.shared.read(at as usize, len, thread),
            Space::Local => {
                within(&self.local[thread * kernel.local_bytes..][..kernel.local_bytes], at, len, space)
            }
            Space::Parameter => within(&self.launch.parameters, at, len, space),
            Space::Table => within(&kernel.tables, at, len, space),
        }
    }

    #[inline(always)]
    fn write(&mut self, (space, at): (Space, u64), bytes: &[u8], thread: usize) -> Result {
        match space {
            Space::Global | Space::Generic => {
                self.note_global(at, bytes.len(), true);
                self.global.write(at, bytes.len(), self.device)?.copy_from_slice(bytes)
            }
            Space::Shared => self.shared.write(at as usize, bytes, thread)?,
            Space::Local => {
                self.read((space, at), bytes.len(), thread)?;
                let start = thread * self.launch.kernel.local_bytes + at as usize;
                self.local[start..][..bytes.len()].copy_from_slice(bytes);
            }
            Space::Parameter | Space::Table => return Err(format!("{space:?} memory is read-only")),
        }
        Ok(())
    }
}

impl Warp<'_> {
    /// Where a lane's address points, if it is aligned to `len`.
    #[inline(always)]
    pub(super) fn resolve(&self, address: Address, lane: usize, len: usize) -> Result<(Space, u64)> {
        let at = self.rows[address.base][lane].wrapping_add(address.offset);
        if at & (len as u64 - 1) != 0 {
            return Err(format!("{at:#x} is misaligned for {len} bytes"));
        }
        let inside =
            |space: Space| (at >> Space::WINDOW_BITS == space as u64).then(|| (space, at - space.window()));
        Ok(match address.space {
            Space::Generic => (inside(Space::Shared).or_else(|| inside(Space::Local)))
                .or_else(|| inside(Space::Table))
                .unwrap_or((Space::Global, at)),
            Space::Global => inside(Space::Table).unwrap_or((Space::Global, at)),
            // It may come from a 32-bit register.
            Space::Shared => (Space::Shared, at & u64::from(u32::MAX)),
            space => (space, at),
        })
    }

    /// Runs `step` for each lane and its thread, and blames the thread for a fault.
    #[inline(always)]
    pub(super) fn each(
        &mut self,
        mask: u32,
        mut step: impl FnMut(&mut Self, usize, usize) -> Result,
    ) -> Result {
        for lane in lanes(mask) {
            let thread = self.first_thread + lane;
            step(self, lane, thread).map_err(|text| format!("thread {thread}: {text}"))?;
        }
        Ok(())
    }

    pub(super) fn access(&mut self, op: &Op, mask: u32, block: &mut Block) -> Result {
        match *op {
            // Kernels that run at once may share a flag in this way.
            Op::Load { at, .. } | Op::Store { at, .. } if at.is_volatile && block.footprints.is_some() => {
                let footprints = block.footprints.take();
                self.access(op, mask, block).map(|()| block.footprints = footprints)
            }
            Op::Load { ref to, at, size, signed } => {
                of_width!(size * to.len(), self.load(to, at, signed, mask, block))
            }
            Op::Store { ref from, at, size } => {
                of_width!(size * from.len(), self.store(from, at, mask, block))
            }
            Op::Atomic { ref function, to, at, from: [b, c], size } => {
                self.each(mask, |warp, lane, thread| {
                    let place @ (Space::Global, _) = warp.resolve(at, lane, size)? else {
                        return Err("atomics are simulated only in global memory".to_owned());
                    };
                    let (old, mut new) =
                        ([from_bytes(block.read(place, size, thread)?) as u64; WARP], [0; WARP]);
                    function([&old, &warp.rows[b], &warp.rows[c], &old], &mut new);
                    warp.rows[to][lane] = old[lane];
                    block.write(place, &new[lane].to_le_bytes()[..size], thread)
                })
            }
            Op::AsyncCopy { to, from, size, source_size } => {
                of_width!(size, self.copy_async(to, from, source_size, mask, block))
            }
            Op::CommitGroup => self.each(mask, |warp, lane, _| {
                warp.in_flight[lane].iter_mut().for_each(|copy| copy.commits += 1);
                Ok(())
            }),
            Op::WaitGroup { pending } => self.each(mask, |warp, lane, _| {
                let done = warp.in_flight[lane].extract_if(.., |copy| copy.commits > pending);
                done.for_each(|copy| block.shared.land(copy.bytes));
                Ok(())
            }),
            _ => unreachable!("the warp runs what does not touch memory"),
        }
    }

    #[inline(never)]
    fn load<const LEN: usize>(
        &mut self,
        to: &[Register],
        at: Address,
        signed: bool,
        mask: u32,
        block: &mut Block,
    ) -> Result {
        let (bits, bases) = (8 * LEN / to.len(), &self.rows[at.base]);
        let element = |vector: u128, index: usize| {
            let top = ((vector >> (index * bits)) as u64) << (64 - bits);
            if signed { (top as i64 >> (64 - bits)) as u64 } else { top >> (64 - bits) }
        };
        // Most loads of parameters are the same in every lane.
        let same = at.space == Space::Parameter
            && bases.iter().fold(0, |differ, base| differ | base ^ bases[0]) == 0;
        self.each(if same { 1 << mask.trailing_zeros() } else { mask }, |warp, lane, thread| {
            let vector = from_bytes(&block.read(warp.resolve(at, lane, LEN)?, LEN, thread)?[..LEN]);
            for (index, &row) in to.iter().enumerate() {
                let value = element(vector, index);
                if same { warp.set(row, mask, &[value; WARP]) } else { warp.rows[row][lane] = value }
            }
            Ok(())
        })
    }

    #[inline(never)]
    fn store<const LEN: usize>(
        &mut self,
        from: &[Register],
        at: Address,
        mask: u32,
        block: &mut Block,
    ) -> Result {
        let bits = 8 * LEN / from.len();
        self.each(mask, |warp, lane, thread| {
            let elements = from.iter().rev().map(|&row| warp.rows[row][lane] & u64::MAX >> (64 - bits));
            let vector = elements.fold(0, |vector, element| vector << bits | u128::from(element));
            block.write(warp.resolve(at, lane, LEN)?, &vector.to_le_bytes()[..LEN], thread)
        })
    }

    #[inline(never)]
    fn copy_async<const LEN: usize>(
        &mut self,
        to: Address,
        from: Address,
        source_size: Register,
        mask: u32,
        block: &mut Block,
    ) -> Result {
        self.each(mask, |warp, lane, thread| {
            let (mut bytes, given) = ([0; LEN], warp.rows[source_size][lane] as u32 as usize);
            let (source, to) = (warp.resolve(from, lane, LEN)?, warp.resolve(to, lane, LEN)?.1 as usize);
            match given {
                0 => {}
                _ if given == LEN => bytes.copy_from_slice(block.read(source, LEN, thread)?),
                _ if given < LEN => bytes[..given].copy_from_slice(block.read(source, given, thread)?),
                _ => return Err(format!("a source of {given} bytes for a copy of {LEN}")),
            }
            block.shared.write_async(to, &bytes, thread)?;
            warp.in_flight[lane].push(InFlight { bytes: to..to + LEN, commits: 0 });
            Ok(())
        })
    }
}
