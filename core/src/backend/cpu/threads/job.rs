//! Work that several threads go through together.
//!
//! A *job* is a list of *stages*, each of some parts that may run at once. Every thread goes down the list by itself,
//! and starts on a stage when it sees that the one before is done. So no thread hands out the work, and all that
//! passes between cores for a stage is one word from each.

use core::hint::spin_loop;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, PoisonError};

use crate::Error;

/// Each has a bit of a word.
pub(super) const MAX_THREADS: usize = usize::BITS as usize;

/// Runs a part, given its stage and its index there.
pub(super) type RunPart<'a> = &'a (dyn Fn(usize, usize) -> Result<(), Error> + Sync);

pub(super) struct Job<'a> {
    run: RunPart<'a>,
    /// The parts of each: at least one, and at most [`MAX_THREADS`].
    stages: &'a [usize],
    threads: usize,
    /// One for each index that a part has.
    lanes: heapless::Vec<Lane, MAX_THREADS>,
    /// The first by stage and part, which is the one that a single thread meets first.
    failure: Mutex<Option<([usize; 2], Error)>>,
}

/// One more than the last stage whose part with this index was taken, and was done.
#[derive(Default)]
struct Lane {
    taken: Padded,
    done: Padded,
}

/// Alone in a pair of cache lines, which some processors fetch together.
#[derive(Default)]
#[repr(align(128))]
struct Padded(AtomicUsize);

impl<'a> Job<'a> {
    #[inline(always)]
    pub(super) fn new(threads: usize, stages: &'a [usize], run: RunPart<'a>) -> Self {
        let widest = stages.iter().fold(1, |widest, &parts| parts.max(widest));
        let lanes = (0..widest.min(MAX_THREADS)).map(|_| Lane::default()).collect();
        Self { run, stages, threads: threads.min(widest), lanes, failure: Mutex::new(None) }
    }

    /// As many as it has a use for.
    pub(super) fn threads(&self) -> usize {
        self.threads
    }

    /// Sees every stage done, even after a failure, and gives the number of parts that this thread ran. It calls
    /// `summon` before each.
    pub(super) fn lead(&self, summon: impl Fn()) -> usize {
        let run_stage = |(stage, &parts): (usize, &usize)| {
            summon();
            let own = self.take_parts(stage, parts, 0);
            while !self.await_stages(stage + 1) {
                std::thread::yield_now();
            }
            own
        };
        self.stages.iter().enumerate().map(run_stage).sum()
    }

    /// Helps with the stages from `first` on. It stops at one that does not become ready in some microseconds, and
    /// gives that.
    pub(super) fn help(&self, seat: usize, first: usize) -> Option<usize> {
        for (stage, &parts) in self.stages.iter().enumerate().skip(first).filter(|&(_, &parts)| seat < parts)
        {
            if !self.await_stages(stage) {
                return Some(stage);
            }
            self.take_parts(stage, parts, seat);
        }
        None
    }

    pub(super) fn outcome(&self) -> Result<(), Error> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).map_or(Ok(()), |(_, error)| Err(error))
    }

    /// Whether the first `count` stages are done, or soon. If so, this thread sees all that they wrote.
    fn await_stages(&self, count: usize) -> bool {
        // The last of them was begun only after the others.
        let parts = count.checked_sub(1).and_then(|last| self.stages.get(last)).map_or(0, |&parts| parts);
        let is_done = |lane: &Lane| lane.done.0.load(Acquire) >= count;
        spin(|| self.lanes.iter().take(parts).all(is_done).then_some(())).is_some()
    }

    /// Runs the parts of a ready stage that nobody has taken, and counts them. Each seat starts with its own, so that
    /// the same rows of one layer after another meet the same cache.
    fn take_parts(&self, stage: usize, parts: usize, seat: usize) -> usize {
        let mut count = 0;
        for part in (seat..parts).chain(0..seat) {
            let Some(Lane { taken: Padded(taken), done: Padded(done) }) = self.lanes.get(part) else {
                continue;
            };
            // Reading another's lane leaves it in that core's cache, and `done` will be read in any case.
            let is_free = part == seat || done.load(Relaxed) <= stage && taken.load(Relaxed) <= stage;
            if is_free && taken.fetch_max(stage + 1, Relaxed) <= stage {
                if let Err(error) = (self.run)(stage, part) {
                    self.note([stage, part], error);
                }
                done.store(stage + 1, Release);
                count += 1;
            }
        }
        count
    }

    fn note(&self, place: [usize; 2], error: Error) {
        let mut failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
        if failure.is_none_or(|(earliest, _)| place < earliest) {
            *failure = Some((place, error));
        }
    }
}

/// Tries for some microseconds. If that is in vain, the caller should let another thread have the core, which may be
/// the one that it waits for.
pub(super) fn spin<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    const ATTEMPTS: usize = 256;
    for _ in 0..ATTEMPTS {
        if let outcome @ Some(_) = attempt() {
            return outcome;
        }
        spin_loop();
    }
    None
}
