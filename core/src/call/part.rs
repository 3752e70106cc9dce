//! Cuts an op along one axis of its output, into parts that are ops in their own right.

use core::cmp::Reverse;
use core::ops::Range;

use super::{Bound, Operand, Overlap};

/// The [depth](Divisible::depth) that stands for an op's several passes over a line, as in a softmax.
pub(crate) const LINE_WORK: usize = 24;

/// So many parts, of nearly one length along an axis of the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cut {
    pub(crate) axis: usize,
    pub(crate) parts: usize,
}

impl Cut {
    /// The cut into at most `parts` that leaves the least to the largest. An outer axis wins if it is
    /// nearly as good, since its parts lie in one piece.
    pub(crate) fn best<O: Divisible<N, R>, const N: usize, const R: usize>(
        bound: &Bound<O, N, R>,
        parts: usize,
    ) -> Option<Self> {
        const NEARLY: f32 = 0.85;
        let (dims, strides) = (bound.output().layout().dims(), bound.output().layout().strides());
        let mut axes: [usize; R] = core::array::from_fn(|axis| axis);
        axes.sort_unstable_by_key(|&axis| Reverse(strides[axis].unsigned_abs()));
        let cuts = axes.into_iter().filter_map(|axis| {
            let parts = parts.min(dims[axis] / O::shortest(bound, axis)?);
            (parts > 1).then_some(Self { axis, parts })
        });
        let share = |cut: &Self| dims[cut.axis].div_ceil(cut.parts) as f32 / dims[cut.axis] as f32;
        cuts.reduce(|outer, inner| if share(&inner) < NEARLY * share(&outer) { inner } else { outer })
    }

    /// The indices of part `index` among `len`. All but the last end on a multiple of `unit`.
    pub(crate) fn range(self, index: usize, len: usize, unit: usize) -> Range<usize> {
        let units = len / unit;
        let start = |index| (units / self.parts * index + (units % self.parts).min(index)) * unit;
        start(index)..if index + 1 == self.parts { len } else { start(index + 1) }
    }
}

/// An op whose outputs do not depend on how many others are computed with them.
pub(crate) trait Divisible<const N: usize, const R: usize>: Copy + Sync {
    /// The multiply-adds of one output.
    fn depth(_: &Bound<Self, N, R>) -> usize {
        0
    }

    /// The fewest indices of this axis of the output that a part may have. `None` if it needs all.
    fn shortest(_: &Bound<Self, N, R>, _axis: usize) -> Option<usize> {
        None
    }

    /// Narrows the op and its inputs to what these indices of the output need.
    fn narrow(_: &mut Part<Self, N, R>, _axis: usize, _: Range<usize>) -> Option<()> {
        None
    }
}

/// Some of an op's outputs, with the inputs that they need.
pub(crate) struct Part<O, const N: usize, const R: usize> {
    pub(crate) op: O,
    pub(crate) inputs: [Region<R>; N],
    pub(crate) output: Region<R>,
}

/// Some of an operand's elements.
#[derive(Clone, Copy)]
pub(crate) struct Region<const R: usize> {
    pub(crate) operand: Operand<R>,
    /// The bytes from the start of the whole operand to the start of these.
    pub(crate) skipped: usize,
}

impl<O: Divisible<N, R>, const N: usize, const R: usize> Part<O, N, R> {
    /// These indices of an axis of the output. Parts with no index in common touch no element that the
    /// other writes, so this is `None` if the output may overlap an input other than element for element.
    pub(crate) fn of(whole: &Bound<O, N, R>, axis: usize, indices: Range<usize>) -> Option<Self> {
        let output = whole.output();
        let is_apart = |(input, overlap): (&Operand<R>, Overlap)| match overlap {
            Overlap::Never | Overlap::Interleaved => true,
            Overlap::InPlace => {
                input.layout.matches(&output.layout) && input.dtype().size() == output.dtype().size()
            }
            Overlap::Lead(_) | Overlap::Updated => false,
        };
        whole.inputs().iter().zip(whole.overlaps()).all(is_apart).then_some(())?;

        let region = |operand: &Operand<R>| Region { operand: *operand, skipped: 0 };
        let mut part =
            Self { op: *whole.op(), inputs: whole.inputs().each_ref().map(region), output: region(output) };
        part.output.narrow(axis, indices.clone())?;
        O::narrow(&mut part, axis, indices)?;

        let stays_in_place = |(input, overlap): (&Region<R>, Overlap)| {
            overlap != Overlap::InPlace
                || (input.skipped == part.output.skipped
                    && input.operand.layout.matches(&part.output.operand.layout))
        };
        part.inputs.iter().zip(whole.overlaps()).all(stays_in_place).then_some(part)
    }

    /// The part as an op, with the needs and overlaps of `whole`.
    pub(crate) fn bound(&self, whole: &Bound<O, N, R>) -> Bound<O, N, R> {
        whole.with_operands(self.op, self.inputs.map(|input| input.operand), self.output.operand)
    }
}

impl<const R: usize> Region<R> {
    /// `None` unless the axis has those indices, and they are some.
    pub(crate) fn narrow(&mut self, axis: usize, indices: Range<usize>) -> Option<()> {
        let layout = self.operand.layout;
        (!indices.is_empty() && !layout.is_empty() && indices.end <= *layout.dims().get(axis)?)
            .then_some(())?;
        let layout = layout.pick(axis, indices.start, indices.len(), 1);
        self.skipped += layout.lowest_offset() * self.operand.dtype().size();
        self.operand.layout = layout.rebased();
        Some(())
    }
}

/// Lets an elementwise op be cut anywhere. Its first `$alike` inputs have the output's dims.
macro_rules! divisible_anywhere {
    ($op:ty, $inputs:literal, $alike:literal) => {
        impl $crate::call::part::Divisible<$inputs, { $crate::MAX_RANK }> for $op {
            fn shortest(
                _: &$crate::call::Bound<Self, $inputs, { $crate::MAX_RANK }>,
                _: usize,
            ) -> Option<usize> {
                Some(1)
            }

            fn narrow(
                part: &mut $crate::call::part::Part<Self, $inputs, { $crate::MAX_RANK }>,
                axis: usize,
                indices: core::ops::Range<usize>,
            ) -> Option<()> {
                part.inputs.iter_mut().take($alike).try_for_each(|input| input.narrow(axis, indices.clone()))
            }
        }
    };
}

pub(crate) use divisible_anywhere;
