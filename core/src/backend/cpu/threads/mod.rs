//! Shares large ops among threads. A part is an op in its own right, which runs on the kernels of one
//! thread, so no kernel knows of this.

pub(super) mod conv;
mod crew;
mod job;
mod script;
mod task;

pub use self::crew::Tally;
pub use self::script::Recording;
pub(super) use self::task::Applied;
use self::task::{Routine, Task};
use crate::call::part::{Cut, Divisible, Part};
use crate::call::{Bound, Call};
use crate::{Error, ErrorKind, Host};

const MISMATCH: Error = Error::new("threads", ErrorKind::WrongKernel);

/// The least work that pays for handing it over, in multiply-adds: a few microseconds.
const GRAIN: u32 = 1 << 16;

/// Reading for one output and writing it take about as long as this many multiply-adds.
const OUTPUT_WORK: usize = 8;

/// Slots of memory are multiples of this, so that they are aligned as the whole is.
const CACHE_LINE: usize = 64;

/// How a [`Cpu`](crate::Cpu) shares its work.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Threads {
    count: u8,
    grain: u32,
}

impl Threads {
    pub(super) const ONE: Self = Self { count: 1, grain: GRAIN };

    /// 0 means as many as rayon's current pool has.
    pub(super) fn new(count: usize) -> Self {
        let count = match count {
            0 if crew::has_pool() => rayon_core::current_num_threads(),
            // The first op that is shared then reports the lack.
            0 => 2,
            count => count,
        };
        Self { count: count.min(job::MAX_THREADS) as u8, grain: GRAIN }
    }

    pub(super) const fn sharing_everything(self) -> Self {
        Self { grain: 1, ..self }
    }

    #[inline(always)]
    pub(super) fn count(self) -> usize {
        self.count.into()
    }

    /// The most parts that the op is worth.
    fn parts<O: Divisible<N, R>, const N: usize, const R: usize>(self, bound: &Bound<O, N, R>) -> usize {
        let work = bound.output().layout().len().saturating_mul(O::depth(bound).saturating_add(OUTPUT_WORK));
        self.count().min(work / self.grain as usize)
    }

    /// Cuts the op if it is worth that, and runs or records it.
    #[inline(never)]
    pub(super) fn share<O: Divisible<N, R> + 'static, const N: usize, const R: usize>(
        self,
        call: Call<'_, O, N, R, Host>,
        routine: &dyn Routine<O, N, R>,
    ) -> Result<(), Error> {
        let whole = call.bound();
        let part = |cut: Cut, index| {
            Part::of(whole, cut.axis, cut.range(index, whole.output().layout().dims()[cut.axis], 1))
        };
        let cut =
            Some(self.parts(whole)).filter(|&parts| parts > 1).and_then(|parts| Cut::best(whole, parts));
        let Some(cut) = cut.filter(|&cut| (0..cut.parts).all(|index| part(cut, index).is_some())) else {
            return self.keep_whole(call, routine);
        };
        // An op that is not prepared makes do with the scratch that it is lent.
        let (origin, scratch) = (Task::of(&call), slot(whole.needs().scratch_bytes(), cut));
        let task = |index| {
            let part = part(cut, index)?;
            Some(origin.part(&part, part.bound(whole).with_scratch(scratch), [0, index * scratch]))
        };
        // SAFETY: a part's operands are within the call's, and it keeps their overlaps (C1, C2). `Part::of` keeps the
        // parts apart. Each has its own slot of scratch (C3).
        unsafe { task::submit(self, cut.parts, &task, routine) }
    }

    /// Runs the op on this thread, or records it.
    #[inline(never)]
    pub(super) fn keep_whole<O: Copy + Sync + 'static, const N: usize, const R: usize>(
        self,
        call: Call<'_, O, N, R, Host>,
        routine: &dyn Routine<O, N, R>,
    ) -> Result<(), Error> {
        if !script::is_recording() {
            return routine.run(call);
        }
        let whole = Task::of(&call);
        // SAFETY: the one task is the call.
        unsafe { task::submit(self, 1, &|_| Some(whole.clone()), routine) }
    }

    /// # Safety
    /// As [`Execute::replay`](crate::backend::Execute::replay).
    #[inline(always)]
    pub(super) unsafe fn replay(
        self,
        recording: &mut Recording,
        buffers: impl Iterator<Item = *mut u8> + Clone,
        work: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.count == 1 {
            return work();
        }
        // SAFETY: the caller's promise. Tasks reach the buffers through what is exposed here.
        unsafe { recording.replay(self.count(), buffers.map(<*mut u8>::expose_provenance), work) }
    }
}

/// Each part's share of `bytes`.
fn slot(bytes: usize, cut: Cut) -> usize {
    bytes / cut.parts / CACHE_LINE * CACHE_LINE
}
