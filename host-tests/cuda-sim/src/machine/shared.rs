//! A block's shared memory, which remembers who last wrote and read each byte, to find races.

use std::ops::Range;
use std::slice;

use super::Launch;
use crate::ptx::{Result, WARP};

/// When a byte was touched, and by which threads: `first` and `last` bound them.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Touch {
    time: u32,
    first: u16,
    last: u16,
}

/// As one word, where the derived one would branch at each field.
impl PartialEq for Touch {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        let word = |it: &Self| u64::from(it.time) | u64::from(it.first) << 32 | u64::from(it.last) << 48;
        word(self) == word(other)
    }
}

/// The time of a write by a `cp.async` that nothing has waited for.
const IN_FLIGHT: u32 = u32::MAX;

#[derive(Clone, Copy, Default, PartialEq)]
struct History {
    write: Touch,
    read: Touch,
}

/// Most accesses are of this many aligned bytes, which then have one history and need judging only once.
const LINE: usize = 16;

struct Histories {
    /// None for a line whose bytes have each their own.
    of_lines: Vec<Option<History>>,
    of_bytes: Vec<History>,
}

struct Clock {
    /// It ticks at every barrier, of a block or of a warp.
    now: u32,
    block_started: u32,
    block_synced: u32,
    /// For each thread, its last `bar.warp.sync`.
    warp_synced: Vec<u32>,
}

pub(super) struct Shared {
    variables: Vec<Range<usize>>,
    bytes: Vec<u8>,
    histories: Histories,
    clock: Clock,
}

impl Shared {
    pub(super) fn new(launch: &Launch) -> Self {
        let dynamic = launch.kernel.dynamic_shared_start;
        let mut variables = launch.kernel.shared.clone();
        variables.extend((dynamic != 0).then_some(dynamic..dynamic + launch.shared_bytes));
        let len = variables.last().map_or(0, |last| last.end).next_multiple_of(LINE);
        let histories =
            Histories { of_lines: vec![Some(History::default()); len / LINE], of_bytes: Vec::new() };
        let warp_synced = vec![0; launch.threads as usize];
        let clock = Clock { now: 0, block_started: 0, block_synced: 0, warp_synced };
        Self { variables, bytes: vec![0; len], histories, clock }
    }

    pub(super) fn start_block(&mut self) {
        self.barrier();
        self.clock.block_started = self.clock.now;
    }

    pub(super) fn barrier(&mut self) {
        self.clock.now += 1;
        self.clock.block_synced = self.clock.now;
    }

    pub(super) fn warp_barrier(&mut self, threads: impl Iterator<Item = usize>) {
        self.clock.now += 1;
        threads.for_each(|thread| self.clock.warp_synced[thread] = self.clock.now);
    }

    #[inline(always)]
    fn range(&self, at: usize, len: usize) -> Result<Range<usize>> {
        if self.variables.iter().any(|variable| variable.start <= at && at + len <= variable.end) {
            return Ok(at..at + len);
        }
        Err(format!("{len} bytes at {at} are out of bounds of shared memory, which is {:?}", self.variables))
    }

    #[inline(always)]
    pub(super) fn read(&mut self, at: usize, len: usize, thread: usize) -> Result<&[u8]> {
        let (range, clock) = (self.range(at, len)?, &self.clock);
        let own = clock.touch(thread);
        let histories = self.histories.of(range.clone(), clock);
        // The bytes of one element mostly have one history too.
        let alike =
            if histories.iter().all(|history| *history == histories[0]) { histories.len() } else { 1 };
        for (at, histories) in (at..).zip(histories.chunks_mut(alike)) {
            let History { write, read } = histories[0];
            if write.time < clock.block_started || !clock.precedes(write, thread) {
                return Err(clock.conflict(at, write, "wrote"));
            }
            let joined = Touch { first: read.first.min(own.first), last: read.last.max(own.last), ..own };
            histories.fill(History { write, read: if clock.precedes(read, thread) { own } else { joined } });
        }
        Ok(&self.bytes[range])
    }

    #[inline(always)]
    pub(super) fn write(&mut self, at: usize, bytes: &[u8], thread: usize) -> Result {
        self.write_as(self.clock.touch(thread), at, bytes)
    }

    /// Nothing may touch the bytes until [`land`](Self::land).
    #[inline(always)]
    pub(super) fn write_async(&mut self, at: usize, bytes: &[u8], thread: usize) -> Result {
        self.write_as(Touch { time: IN_FLIGHT, ..self.clock.touch(thread) }, at, bytes)
    }

    /// Threads may race to write the same value.
    #[inline(always)]
    fn write_as(&mut self, own: Touch, at: usize, bytes: &[u8]) -> Result {
        let (range, clock, thread) = (self.range(at, bytes.len())?, &self.clock, own.first.into());
        let (old, histories) = (&mut self.bytes[range.clone()], self.histories.of(range, clock));
        let width = if histories.len() == 1 { bytes.len() } else { 1 };
        for (index, History { write, read }) in histories.iter_mut().enumerate() {
            if !clock.precedes(*write, thread) {
                let spoilt = |&index: &usize| old[index] != bytes[index] || write.time == IN_FLIGHT;
                if let Some(index) = (index..index + width).find(spoilt) {
                    return Err(clock.conflict(at + index, *write, "wrote"));
                }
            }
            if !clock.precedes(*read, thread) {
                return Err(clock.conflict(at + index, *read, "read"));
            }
            *write = own;
        }
        old.copy_from_slice(bytes);
        Ok(())
    }

    pub(super) fn land(&mut self, range: Range<usize>) {
        let histories = self.histories.of(range, &self.clock);
        histories.iter_mut().for_each(|history| history.write.time = self.clock.now);
    }
}

impl Histories {
    /// Either one for all the bytes, or one for each.
    #[inline(always)]
    fn of(&mut self, bytes: Range<usize>, clock: &Clock) -> &mut [History] {
        let lines = bytes.start / LINE..bytes.end.div_ceil(LINE);
        if bytes.len() == LINE && lines.len() == 1 {
            let line = &mut self.of_lines[lines.start];
            if line.is_none() {
                *line = clock.common_history(&self.of_bytes[bytes.clone()]);
            }
            return line.as_mut().map_or_else(|| &mut self.of_bytes[bytes], slice::from_mut);
        }
        for line in lines {
            if let Some(history) = self.of_lines[line].take() {
                self.of_bytes.resize(self.of_bytes.len().max((line + 1) * LINE), history);
                self.of_bytes[line * LINE..][..LINE].fill(history);
            }
        }
        &mut self.of_bytes[bytes]
    }
}

impl Clock {
    fn touch(&self, thread: usize) -> Touch {
        Touch { time: self.now, first: thread as u16, last: thread as u16 }
    }

    /// Whether the touch is sure to come before what `thread` does now.
    #[inline(always)]
    fn precedes(&self, touch: Touch, thread: usize) -> bool {
        let synced = |other: usize| other / WARP == thread / WARP && touch.time < self.warp_synced[other];
        let (first, last) = (touch.first.into(), touch.last.into());
        touch.time < self.block_synced
            || (first == thread && last == thread && touch.time != IN_FLIGHT)
            || (synced(first) && synced(last) && synced(thread))
    }

    /// A history that would be judged as each of these is, now and later.
    fn common_history(&self, histories: &[History]) -> Option<History> {
        // Past a barrier, all that matters is whether this block has written the byte.
        let settled = |touch: Touch, time| {
            if touch.time < self.block_synced { Touch { time, first: 0, last: 0 } } else { touch }
        };
        let mut histories = histories.iter().map(|&History { write, read }| History {
            write: settled(write, if write.time < self.block_started { 0 } else { self.block_started }),
            read: settled(read, 0),
        });
        histories.next().filter(|&first| histories.all(|other| other == first))
    }

    #[cold]
    fn conflict(&self, at: usize, touch: Touch, deed: &str) -> String {
        match touch.time {
            IN_FLIGHT => format!("shared byte {at} awaits a cp.async of thread {}", touch.first),
            time if time < self.block_started => format!("shared byte {at} is uninitialised"),
            _ if touch.first == touch.last => {
                format!("a race: thread {} {deed} shared byte {at}, with no barrier since", touch.first)
            }
            _ => format!("a race: several threads {deed} shared byte {at}, with no barrier since"),
        }
    }
}
