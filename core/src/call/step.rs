//! Ops placed in a model's memory. This is also how an output comes to overlap its input.

use core::marker::PhantomData;

use super::{Bound, Needs, Operand, Overlap};
use crate::{Error, ErrorKind};

const NAME: &str = "step";

/// Each region starts at a multiple of this, which suits every element type.
pub const REGION_ALIGNMENT: usize = 8;

/// The sizes of the three regions that a model lives in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Regions {
    /// Bytes that steps write: tensors and scratch.
    pub arena: usize,
    /// Bytes that steps only read: packed weights and constant tensors.
    pub constants: usize,
    /// Bytes that last from one run to the next.
    pub state: usize,
}

/// Where a tensor starts, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In the arena.
    Arena(usize),
    /// In the constants.
    Constants(usize),
    /// In the state.
    State(usize),
}

impl Place {
    /// The place `bytes` further on in the same region. The sum wraps.
    #[inline(always)]
    pub const fn advanced(self, bytes: usize) -> Self {
        match self {
            Self::Arena(start) => Self::Arena(start.wrapping_add(bytes)),
            Self::Constants(start) => Self::Constants(start.wrapping_add(bytes)),
            Self::State(start) => Self::State(start.wrapping_add(bytes)),
        }
    }

    pub(super) const fn start(self) -> usize {
        let (Self::Arena(start) | Self::Constants(start) | Self::State(start)) = self;
        start
    }
}

/// Where each part of an op starts, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement<const N: usize> {
    /// The inputs.
    pub inputs: [Place; N],
    /// The output.
    pub output: Place,
    /// The scratch, in the arena.
    pub scratch: usize,
    /// The packed weights, in the constants.
    pub packed: usize,
}

/// An op whose every part lies within its regions, aligned, and overlaps only what it may.
#[derive(Clone, Copy, Debug)]
pub struct Step<O, const N: usize, const R: usize, B = Bound<O, N, R>> {
    /// A `Bound`, or a reference to one.
    pub(crate) bound: B,
    pub(crate) at: Placement<N>,
    pub(crate) regions: Regions,
    op: PhantomData<O>,
}

/// A step of generated code. Layers that differ only in their place then share one `Bound` in flash.
pub type StaticStep<O, const N: usize, const R: usize> = Step<O, N, R, &'static Bound<O, N, R>>;

impl<O: Copy, const N: usize, const R: usize> StaticStep<O, N, R> {
    /// Checks the placement.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn at(
        bound: &'static Bound<O, N, R>,
        at: Placement<N>,
        regions: Regions,
    ) -> Result<Self, Error> {
        attempt!(Step::check(bound, &at, regions));
        Ok(Self { bound, at, regions, op: PhantomData })
    }

    /// Where the op's parts are.
    pub const fn placement(&self) -> Placement<N> {
        self.at
    }
}

impl<O: Copy, const N: usize, const R: usize> Step<O, N, R> {
    /// Checks the placement.
    pub const fn new(bound: Bound<O, N, R>, at: Placement<N>, regions: Regions) -> Result<Self, Error> {
        attempt!(Self::check(&bound, &at, regions));
        Ok(Self { bound, at, regions, op: PhantomData })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    const fn check(bound: &Bound<O, N, R>, at: &Placement<N>, regions: Regions) -> Result<(), Error> {
        const fn clash(what: &'static str, with: &'static str) -> ErrorKind {
            ErrorKind::Overlap { what, with }
        }
        let (needs, aligned) = (bound.needs(), Needs::ALIGNMENT);
        let output = attempt!(Span::of("the output", at.output, bound.output(), regions));
        let scratch = attempt!(Span::new(
            "the scratch",
            Place::Arena(at.scratch),
            needs.scratch_bytes(),
            aligned,
            regions
        ));
        attempt!(Span::new(
            "the packed filter",
            Place::Constants(at.packed),
            needs.packed_bytes(),
            aligned,
            regions
        ));
        ensure!(!output.is_constant(), NAME, clash("the output", "the constants"));
        ensure!(!scratch.meets(output), NAME, clash("the scratch", "the output"));

        let mut inputs = [output; N];
        each!(i < N => { inputs[i] = attempt!(Span::of("an input", at.inputs[i], &bound.inputs()[i], regions)) });
        each!(i < N => {
            let (input, overlap) = (inputs[i], bound.overlaps()[i]);
            ensure!(!scratch.meets(input), NAME, clash("the scratch", "an input"));
            let starts = [input.place.start(), output.place.start()];
            let allowed = !output.meets(input) || match overlap {
                Overlap::Interleaved => bound.inputs()[i].interleaves(bound.output(), starts),
                _ => overlap.allows(starts[0], starts[1]),
            };
            ensure!(allowed, NAME, clash("the output", "an input"));
            if matches!(overlap, Overlap::Updated) {
                ensure!(!input.is_constant(), NAME, clash("an updated input", "the constants"));
                each!(other < N => {
                    ensure!(other == i || !input.meets(inputs[other]), NAME, clash("an updated input", "another"));
                });
            }
        });
        Ok(())
    }

    /// The op and its operands.
    pub const fn bound(&self) -> &Bound<O, N, R> {
        &self.bound
    }
}

/// Aligned bytes within a region.
#[derive(Clone, Copy)]
pub(super) struct Span {
    place: Place,
    bytes: usize,
}

impl Span {
    #[inline(always)]
    pub(super) const fn new(
        what: &'static str,
        place: Place,
        bytes: usize,
        alignment: usize,
        regions: Regions,
    ) -> Result<Self, Error> {
        let len = match place {
            Place::Arena(_) => regions.arena,
            Place::Constants(_) => regions.constants,
            Place::State(_) => regions.state,
        };
        let needed = place.start().saturating_add(bytes);
        ensure!(needed <= len, NAME, ErrorKind::TooShort { what: "a region", len, needed });
        ensure!(place.start().is_multiple_of(alignment), NAME, ErrorKind::Misaligned { what, alignment });
        Ok(Self { place, bytes })
    }

    #[inline(always)]
    const fn of<const R: usize>(
        what: &'static str,
        place: Place,
        operand: &Operand<R>,
        regions: Regions,
    ) -> Result<Self, Error> {
        Self::new(what, place, operand.bytes(), operand.dtype().size(), regions)
    }

    pub(super) const fn is_constant(self) -> bool {
        matches!(self.place, Place::Constants(_))
    }

    /// Constants are only read, so they meet nothing.
    pub(super) const fn meets(self, other: Self) -> bool {
        let ((Place::Arena(a), Place::Arena(b)) | (Place::State(a), Place::State(b))) =
            (self.place, other.place)
        else {
            return false;
        };
        self.bytes > 0 && other.bytes > 0 && a < b + other.bytes && b < a + self.bytes
    }
}
