//! Steps that run many times, with operands that move from one iteration to the next.

use super::Bound;
use super::step::{Place, Placement, Regions, StaticStep, Step};
use crate::{Error, ErrorKind};

const NAME: &str = "repeat";

/// How an operand moves from the place that it has in iteration 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// It stays there.
    Fixed,
    /// It moves this many bytes in each iteration, as a row of a sequence does.
    Stride(isize),
    /// It moves to the next slot of a ring in each iteration, and from the last slot to slot 0.
    Ring {
        /// How many slots the ring has.
        slots: usize,
        /// From the start of one slot to the start of the next.
        slot_bytes: usize,
        /// The slot in iteration 0.
        first: usize,
    },
}

impl Motion {
    /// Where an operand that starts at `place` is in `iteration`.
    #[inline(always)]
    pub const fn moved(self, place: Place, iteration: usize) -> Place {
        place.advanced(match self {
            Self::Fixed | Self::Ring { slots: 0, .. } => 0,
            Self::Stride(bytes) => bytes.cast_unsigned().wrapping_mul(iteration),
            Self::Ring { slots, slot_bytes, first } => {
                (first.wrapping_add(iteration) % slots).wrapping_sub(first).wrapping_mul(slot_bytes)
            }
        })
    }

    /// Whether the operand stays within `isize::MAX` bytes of its start. An offset that wraps is then past any region.
    const fn is_bounded(self, iterations: usize) -> bool {
        const MOST: usize = isize::MAX as usize;
        iterations <= MOST
            && match self {
                Self::Fixed => true,
                Self::Stride(bytes) => bytes.unsigned_abs().saturating_mul(iterations) <= MOST,
                Self::Ring { slots, slot_bytes, first } => {
                    first < slots && slots <= MOST && slot_bytes.saturating_mul(slots) <= MOST
                }
            }
    }

    /// Whether the operand moves the same distance in every `period` iterations.
    const fn is_affine_over(self, period: usize) -> bool {
        match self {
            Self::Ring { slots, .. } => period.is_multiple_of(slots),
            Self::Fixed | Self::Stride(_) => true,
        }
    }
}

/// How often a step runs, and how its operands move. Its scratch and its packed weights stay.
#[derive(Clone, Copy, Debug)]
pub struct Repetition<const N: usize> {
    /// At least one.
    pub iterations: usize,
    /// How each input moves.
    pub inputs: [Motion; N],
    /// How the output moves.
    pub output: Motion,
}

impl<const N: usize> Repetition<N> {
    #[inline(always)]
    const fn placement(&self, first: &Placement<N>, iteration: usize) -> Placement<N> {
        let mut at = *first;
        each!(i < N => { at.inputs[i] = self.inputs[i].moved(first.inputs[i], iteration) });
        at.output = self.output.moved(first.output, iteration);
        at
    }

    const fn is_bounded(&self) -> bool {
        let mut is_bounded = self.iterations > 0 && self.output.is_bounded(self.iterations);
        each!(i < N => { is_bounded &= self.inputs[i].is_bounded(self.iterations) });
        is_bounded
    }

    /// After how many iterations every ring is back at its first slot, or all of them if that is sooner.
    const fn period(&self) -> usize {
        let mut period = 1;
        loop {
            let mut is_affine = self.output.is_affine_over(period);
            each!(i < N => { is_affine &= self.inputs[i].is_affine_over(period) });
            if is_affine || period == self.iterations {
                return period;
            }
            period += 1;
        }
    }
}

/// A step of generated code whose placement is valid in every iteration.
#[derive(Clone, Copy, Debug)]
pub struct RepeatedStep<O: 'static, const N: usize, const R: usize> {
    first: StaticStep<O, N, R>,
    repetition: Repetition<N>,
}

impl<O: Copy, const N: usize, const R: usize> RepeatedStep<O, N, R> {
    /// Accepts exactly what [`Step::new`] would accept in every iteration. `at` is the placement in iteration 0.
    ///
    /// It checks only a few iterations. Among those that are a whole period apart, every offset is affine. While no
    /// operand passes another, each bound and each rule of overlap is then a linear inequality, which holds throughout
    /// if it holds at both ends. An affine offset is aligned throughout if it is aligned twice in a row.
    pub const fn new(
        bound: &'static Bound<O, N, R>,
        at: Placement<N>,
        repetition: Repetition<N>,
        regions: Regions,
    ) -> Result<Self, Error> {
        let rule = "at least 1, with every motion within the address space";
        ensure!(
            repetition.is_bounded(),
            NAME,
            ErrorKind::parameter("the count", repetition.iterations, rule)
        );
        let period = repetition.period();
        each!(phase < period => {
            attempt!(Step::at(bound, repetition.placement(&at, phase), regions));
            let mut from = phase + period;
            while from < repetition.iterations {
                let start = repetition.placement(&at, from);
                let mut periods = (repetition.iterations - 1 - from) / period;
                while !have_one_order(&start, &repetition.placement(&at, from + periods * period)) {
                    periods /= 2;
                }
                attempt!(Step::at(bound, start, regions));
                attempt!(Step::at(bound, repetition.placement(&at, from + periods * period), regions));
                from += (periods + 1) * period;
            }
        });
        Ok(Self { first: attempt!(Step::at(bound, at, regions)), repetition })
    }

    /// The step of `iteration`, or of the last if there are fewer.
    #[inline(always)]
    pub fn at(&self, iteration: usize) -> StaticStep<O, N, R> {
        let mut step = self.first;
        step.at = self.repetition.placement(&step.at, iteration.min(self.repetition.iterations - 1));
        step
    }
}

/// Whether the operands and the scratch start in the same order in both placements.
const fn have_one_order<const N: usize>(a: &Placement<N>, b: &Placement<N>) -> bool {
    const fn start<const N: usize>(at: &Placement<N>, part: usize) -> usize {
        match part.checked_sub(N) {
            None => at.inputs[part].start(),
            Some(0) => at.output.start(),
            Some(_) => at.scratch,
        }
    }
    let mut is_same = true;
    each!(i < N + 2 => {
        each!(j < N + 2 => { is_same &= (start(a, i) < start(a, j)) == (start(b, i) < start(b, j)) });
    });
    is_same
}
