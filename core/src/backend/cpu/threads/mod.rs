//! Shares large ops among threads. A part is an op in its own right, which runs on the kernels of one
//! thread, so no kernel knows of this.

pub(super) mod conv;
mod crew;

use std::sync::OnceLock;

pub use self::crew::Tally;
use crate::call::part::{Cut, Divisible, Part};
use crate::call::{Addresses, Bound, Call};
use crate::{Error, ErrorKind, Host, Memory};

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
        let count = if count == 0 { rayon_core::current_num_threads() } else { count };
        Self { count: count.min(crew::MAX_THREADS) as u8, grain: GRAIN }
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

    /// Has threads `run` the parts of the op. `None` if it is not worth that, and nothing was done.
    #[inline(always)]
    pub(super) fn share<O: Divisible<N, R>, const N: usize, const R: usize>(
        self,
        call: &Call<'_, O, N, R, Host>,
        run: RunAlone<'_, O, N, R>,
    ) -> Option<Result<(), Error>> {
        if self.count > 1 { share(self, call, run) } else { None }
    }

    /// Runs every part, even after one has failed, as one thread computes every output.
    fn run_parts(self, parts: usize, run: &(dyn Fn(usize) -> Result<(), Error> + Sync)) -> Result<(), Error> {
        let failure = OnceLock::new();
        crew::run(self.count(), parts, &|index| {
            if let Err(error) = run(index) {
                failure.get_or_init(|| error);
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }
}

/// Runs an op on one thread.
type RunAlone<'a, O, const N: usize, const R: usize> =
    &'a (dyn Fn(Call<'_, O, N, R, Host>) -> Result<(), Error> + Sync);

#[inline(never)]
fn share<O: Divisible<N, R>, const N: usize, const R: usize>(
    threads: Threads,
    call: &Call<'_, O, N, R, Host>,
    run: RunAlone<'_, O, N, R>,
) -> Option<Result<(), Error>> {
    let whole = call.bound();
    let parts = threads.parts(whole);
    (parts > 1).then_some(())?;
    let cut = Cut::best(whole, parts)?;
    let len = whole.output().layout().dims()[cut.axis];
    let part = |index| Part::of(whole, cut.axis, cut.range(index, len, 1));
    (0..cut.parts).try_for_each(|index| part(index).map(drop))?;

    // An op that is not prepared makes do with the scratch that it is lent.
    let scratch = slot(whole.needs().scratch_bytes(), cut);
    let origin = Origin(call.addresses());
    Some(threads.run_parts(cut.parts, &|index| {
        let part = part(index).ok_or(Error::new("threads", ErrorKind::WrongKernel))?;
        let bound = part.bound(whole).with_scratch(scratch);
        // SAFETY: a part's operands are within the call's, and it keeps their overlaps (C1, C2). Each
        // index runs once, and `Part::of` keeps the parts apart. Each has its own slot of scratch (C3).
        run(unsafe { Call::new(&bound, origin.of(&part, 0, index * scratch)) })
    }))
}

/// Each part's share of `bytes`.
fn slot(bytes: usize, cut: Cut) -> usize {
    bytes / cut.parts / CACHE_LINE * CACHE_LINE
}

/// The addresses of a whole op, for its parts to count from.
struct Origin<'a, const N: usize>(&'a Addresses<Host, N>);

// SAFETY: it only hands out addresses, and making a `Call` of them is what is unsafe.
unsafe impl<const N: usize> Sync for Origin<'_, N> {}

impl<const N: usize> Origin<'_, N> {
    fn of<O, const R: usize>(
        &self,
        part: &Part<O, N, R>,
        packed: usize,
        scratch: usize,
    ) -> Addresses<Host, N> {
        Addresses {
            inputs: core::array::from_fn(|i| Host::advance(self.0.inputs[i], part.inputs[i].skipped)),
            output: Host::advance(self.0.output, part.output.skipped),
            packed: Host::advance(self.0.packed, packed),
            scratch: Host::advance(self.0.scratch, scratch),
        }
    }
}
