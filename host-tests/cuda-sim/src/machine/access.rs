//! Loads, stores, atomics and asynchronous copies, in every state space.

use super::warp::{InFlight, Warp};
use super::{Block, lanes};
use crate::ptx::{Address, Op, Result, Space, WARP};

/// The most that one instruction moves for a thread.
const WIDEST: usize = 32;

fn from_bytes(bytes: &[u8], signed: bool) -> u64 {
    match (bytes, signed) {
        (&[a], true) => a as i8 as u64,
        (&[a], false) => a.into(),
        (&[a, b], true) => i16::from_le_bytes([a, b]) as u64,
        (&[a, b], false) => u16::from_le_bytes([a, b]).into(),
        (&[a, b, c, d], true) => i32::from_le_bytes([a, b, c, d]) as u64,
        (&[a, b, c, d], false) => u32::from_le_bytes([a, b, c, d]).into(),
        _ => u64::from_le_bytes(bytes.try_into().expect("a type has 1, 2, 4 or 8 bytes")),
    }
}

#[inline]
fn within(bytes: &[u8], at: u64, len: usize, space: Space) -> Result<&[u8]> {
    let found = bytes.get(at as usize..).and_then(|rest| rest.get(..len));
    found.ok_or_else(|| {
        format!("{len} bytes at {at} are out of bounds of {space:?} memory of {}", bytes.len())
    })
}

impl Block<'_> {
    #[inline]
    pub(super) fn read(&mut self, (space, at): (Space, u64), len: usize, thread: usize) -> Result<&[u8]> {
        let kernel = self.launch.kernel;
        match space {
            Space::Global | Space::Generic => {
                self.counts.global_bytes += len as u64;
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

    #[inline]
    fn write(&mut self, (space, at): (Space, u64), bytes: &[u8], thread: usize) -> Result {
        match space {
            Space::Global | Space::Generic => {
                self.counts.global_bytes += bytes.len() as u64;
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
    #[inline]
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
    #[inline]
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
            Op::Load { ref to, at, size, signed } => {
                let (len, bases) = (size * to.len(), &self.rows[at.base]);
                // Most loads of parameters are the same in every lane.
                let same = at.space == Space::Parameter && bases.iter().all(|&base| base == bases[0]);
                self.each(if same { 1 << mask.trailing_zeros() } else { mask }, |warp, lane, thread| {
                    let bytes = block.read(warp.resolve(at, lane, len)?, len, thread)?;
                    for (index, &row) in to.iter().enumerate() {
                        let value = from_bytes(&bytes[index * size..][..size], signed);
                        if same { warp.set(row, mask, &[value; WARP]) } else { warp.rows[row][lane] = value }
                    }
                    Ok(())
                })
            }
            Op::Store { ref from, at, size } => self.each(mask, |warp, lane, thread| {
                let (mut bytes, len) = ([0; WIDEST], size * from.len());
                for (index, &row) in from.iter().enumerate() {
                    bytes[index * size..][..8].copy_from_slice(&warp.rows[row][lane].to_le_bytes());
                }
                block.write(warp.resolve(at, lane, len)?, &bytes[..len], thread)
            }),
            Op::Atomic { ref function, to, at, from: [b, c], size } => {
                self.each(mask, |warp, lane, thread| {
                    let place @ (Space::Global, _) = warp.resolve(at, lane, size)? else {
                        return Err("atomics are simulated only in global memory".to_owned());
                    };
                    let (old, mut new) =
                        ([from_bytes(block.read(place, size, thread)?, false); WARP], [0; WARP]);
                    function([&old, &warp.rows[b], &warp.rows[c], &old], &mut new);
                    warp.rows[to][lane] = old[lane];
                    block.write(place, &new[lane].to_le_bytes()[..size], thread)
                })
            }
            Op::AsyncCopy { to, from, size, source_size } => self.each(mask, |warp, lane, thread| {
                let (mut bytes, given) = ([0; WIDEST], warp.rows[source_size][lane] as u32 as usize);
                let (source, to) =
                    (warp.resolve(from, lane, size)?, warp.resolve(to, lane, size)?.1 as usize);
                if given > size {
                    return Err(format!("a source of {given} bytes for a copy of {size}"));
                } else if given > 0 {
                    bytes[..given].copy_from_slice(block.read(source, given, thread)?);
                }
                block.shared.write_async(to, &bytes[..size], thread)?;
                warp.in_flight[lane].push(InFlight { bytes: to..to + size, commits: 0 });
                Ok(())
            }),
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
}
