//! Hands jobs to rayon's threads.
//!
//! Waking a thread takes longer than many a layer. So a *leader* posts each job on a board of its own,
//! and its *helpers*, which are tasks of the pool, stay to watch that for the next. The leader takes
//! any part that no helper has, and so never waits for a busy pool.

use core::cell::Cell;
use core::error::Error as _;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::time::Duration;
use std::sync::{Arc, LazyLock, RwLock};
use std::thread::yield_now;
use std::time::Instant;

use super::job::{Job, RunPart, spin};
use crate::{Error, ErrorKind};

/// How long a helper waits for more to do.
const PATIENCE: Duration = Duration::from_micros(300);

/// After this long a helper leaves even a busy leader between two jobs, so that the pool's other tasks get a turn.
const SHIFT: Duration = Duration::from_millis(50);

std::thread_local! {
    static BOARD: Arc<Board> = Arc::default();
    static TALLY: Cell<Tally> = const { Cell::new(Tally { jobs: 0, ops: 0, parts_helped: 0 }) };
}

/// What the calling thread has shared so far, for tests to see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally {
    /// The times that it handed work over.
    pub jobs: u64,
    /// The ops that were cut.
    pub ops: u64,
    /// The parts that other threads ran.
    pub parts_helped: u64,
}

impl Tally {
    /// The tally now.
    pub fn of_this_thread() -> Self {
        TALLY.get()
    }
}

#[derive(Default)]
struct Board {
    /// The job is borrowed only while it is posted, and is used only under the lock.
    job: RwLock<Option<&'static Job<'static>>>,
    /// Counts the jobs, so that helpers can watch without taking the lock.
    round: AtomicUsize,
    /// A bit for each seat whose helper is at work or on its way. Seat 0 is the leader's.
    seats: AtomicUsize,
}

/// Runs a [`Job`] on up to `threads` threads. It runs nothing if it needs others and cannot have them.
pub(super) fn run(threads: usize, stages: &[usize], run: RunPart<'_>) -> Result<(), Error> {
    let job = Job::new(threads, stages, run);
    if job.threads() == 1 {
        count(stages, 0, job.lead(|| ()));
        return job.outcome();
    }
    ensure!(has_pool(), "threads", ErrorKind::NoThreads);
    // A thread that is ending may have no board any more.
    count(stages, 1, BOARD.try_with(|board| board.lead(&job)).unwrap_or_else(|_| job.lead(|| ())));
    job.outcome()
}

fn count(stages: &[usize], jobs: u64, own_parts: usize) {
    let mut tally = TALLY.get();
    tally.jobs += jobs;
    tally.ops += stages.iter().filter(|&&parts| parts > 1).count() as u64;
    tally.parts_helped += (stages.iter().sum::<usize>() - own_parts) as u64;
    TALLY.set(tally);
}

/// Starts rayon's global pool if that is the current one. Left to itself, rayon would panic if the system refused.
pub(super) fn has_pool() -> bool {
    // The error of a pool that was there already has no source.
    static HAS_GLOBAL_POOL: LazyLock<bool> = LazyLock::new(|| {
        !rayon_core::ThreadPoolBuilder::new().build_global().is_err_and(|error| error.source().is_some())
    });
    rayon_core::current_thread_index().is_some() || *HAS_GLOBAL_POOL
}

impl Board {
    /// Returns when every part is done, with the number that this thread ran.
    fn lead(self: &Arc<Self>, job: &Job<'_>) -> usize {
        struct Posted<'a>(&'a Board);
        impl Drop for Posted<'_> {
            fn drop(&mut self) {
                self.0.post(None);
            }
        }

        let _posted = Posted(self);
        // SAFETY: only lifetimes change. Before `job` ends, even by a panic, `_posted` takes the write lock
        // and the job down, and helpers use it only while they hold the read lock.
        self.post(Some(unsafe { core::mem::transmute::<&Job<'_>, &'static Job<'static>>(job) }));
        self.round.fetch_add(1, Release);
        job.lead(|| {
            for seat in (1..job.threads()).filter(|seat| self.seats.load(Relaxed) & 1 << seat == 0) {
                self.seats.fetch_or(1 << seat, Relaxed);
                let board = Arc::clone(self);
                rayon_core::spawn(move || board.help(seat));
            }
        })
    }

    /// Waits for the helpers that are in the last job.
    fn post(&self, job: Option<&'static Job<'static>>) {
        loop {
            // Only a panic under the write lock could poison it.
            match spin(|| self.job.try_write().ok()) {
                Some(mut posted) => return *posted = job,
                None => yield_now(),
            }
        }
    }

    /// It gives up the lock before it gives up the core, or the leader would have to wait for it to be run again.
    fn help(&self, seat: usize) {
        let arrived = Instant::now();
        let (mut worked, mut finished) = (arrived, None);
        // The round and the stage that it last waited at.
        let mut place = (0, 0);
        while worked.elapsed() < PATIENCE {
            let news = || {
                let round = self.round.load(Acquire);
                (Some(round) != finished).then(|| self.job.try_read().ok())?.map(|posted| (round, posted))
            };
            let Some((round, posted)) = spin(news) else {
                yield_now();
                continue;
            };
            let first = if place.0 == round { place.1 } else { 0 };
            let job = posted.filter(|job| seat < job.threads());
            let (is_needed, stalled) = (job.is_some(), job.and_then(|job| job.help(seat, first)));
            drop(posted);
            if is_needed && stalled != Some(first) {
                worked = Instant::now();
            }
            match stalled {
                Some(stage) => {
                    place = (round, stage);
                    yield_now();
                }
                None if worked - arrived < SHIFT => finished = Some(round),
                None => break,
            }
        }
        self.seats.fetch_and(!(1 << seat), Relaxed);
    }
}
