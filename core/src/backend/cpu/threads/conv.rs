//! Prepared convolutions, which are cut as their kernel is chosen.
//!
//! Each part has an equal slot of the scratch. Parts that are some of the pixels share the packed
//! weights, and parts that are some of the filters have an equal slot of those too.

use core::ops::Range;

use super::task::{self, Applied, Task};
use super::{CACHE_LINE, Threads};
#[cfg(float_vectors)]
use crate::call::part::Region;
use crate::call::part::{Cut, Part};
use crate::call::{Overlap, completed};
use crate::kernel::nest::row::ConvKernel;
use crate::kernel::nest::spec::Family;
use crate::kernel::nest::vector_f32::gemv;
use crate::kernel::registry::Processor;
use crate::op::window::CHANNELS;
use crate::op::{BoundConv, CheckedWeights, ConvCall, ConvGeometry, Needs};
#[cfg(float_vectors)]
use crate::op::{BoundFusedConv, FusedConv, FusedConvCall};
use crate::{Error, ErrorKind, Host, ViewMut};

/// A value from another core's cache costs about as much as this many weights from the shared one.
const COST_OF_MOVING: usize = 4;

const MISMATCH: Error = Error::new("conv", ErrorKind::WrongKernel);

/// Records on `conv` how it is cut, if it is worth that, and what its parts need together.
pub(crate) fn attach(
    threads: Threads,
    kernel: &ConvKernel,
    conv: BoundConv,
    weights: &CheckedWeights<'_>,
) -> BoundConv {
    if threads.count == 1 {
        return conv;
    }
    let conv = conv.for_kernel(conv.needs(), [Overlap::Never]);
    let (parts, filters) = (threads.parts(&conv), conv.op().filters());
    let pixels = conv.flattened();
    let by_pixels = Cut::best(&pixels, parts).map(|Cut { axis, parts }| Cut {
        axis,
        parts: parts.min(pixels.output().layout().dims()[axis] / pixel_unit(kernel, axis)),
    });
    let by_filters = Some(Cut { axis: CHANNELS, parts: parts.min(filters / filter_unit(kernel)) })
        .filter(|cut| cut.parts > 1 && weights.of_filters(0..filter_unit(kernel)).is_some());
    // One cut has every thread read all the weights, which no core writes. The other has it read all the input, and
    // the next layer all the output, which mostly come from other cores' caches.
    let moved = conv.inputs()[0].layout().len().saturating_add(conv.output().layout().len());
    let has_few_pixels = moved.saturating_mul(COST_OF_MOVING) < filters.saturating_mul(conv.op().depth());
    let most_parts = |cut: Option<Cut>| cut.map_or(1, |cut| cut.parts);
    let prefers_filters = (most_parts(by_filters), has_few_pixels) > (most_parts(by_pixels), false);
    let cuts = if prefers_filters { [by_filters, by_pixels] } else { [by_pixels, by_filters] };
    cuts.into_iter().flatten().find_map(|cut| Parts::new(kernel, &conv, cut).attach(conv)).unwrap_or(conv)
}

pub(crate) fn pack(
    cut: Cut,
    kernel: &ConvKernel,
    conv: &BoundConv,
    weights: &CheckedWeights<'_>,
    mut packed: ViewMut<'_, u8, 1>,
) -> Result<(), Error> {
    if cut.axis != CHANNELS {
        return kernel.pack(conv, weights, packed);
    }
    let parts = Parts::new(kernel, conv, cut);
    (0..cut.parts).try_for_each(|index| {
        let (_, bound) = parts.part(index).ok_or(MISMATCH)?;
        let [start, _] = parts.slots(index, bound.needs()).ok_or(MISMATCH)?;
        let slot = packed.view_mut().split_at(0, start)?.1.split_at(0, bound.needs().packed_bytes())?.0;
        kernel.pack(&bound, &weights.of_filters(parts.range(index)).ok_or(MISMATCH)?, slot)
    })
}

#[inline(never)]
pub(crate) fn run(
    threads: Threads,
    processor: Processor,
    kernel: &ConvKernel,
    call: ConvCall<'_, Host>,
) -> Result<(), Error> {
    let routine = Applied((processor, *kernel), |(processor, kernel), call| {
        completed("conv", processor.conv(kernel, call))
    });
    let Some(cut) = call.bound().cut() else { return threads.keep_whole(call, &routine) };
    let (parts, origin) = (Parts::new(kernel, call.bound(), cut), Task::of(&call));
    let task = |index| {
        let (part, bound) = parts.part(index)?;
        Some(origin.part(&part, bound, parts.slots(index, bound.needs())?))
    };
    // SAFETY: a part's operands are within the call's, and overlap no more than they do (C1, C2). `Part::of` keeps
    // the parts apart, and `slots` gives each its own scratch (C3).
    unsafe { task::submit(threads, cut.parts, &task, &routine) }
}

/// Records on `conv` the `cut` of its convolution. `None` if its residual cannot be cut alike.
#[cfg(float_vectors)]
pub(crate) fn attach_fused(cut: Cut, kernel: &ConvKernel, conv: BoundFusedConv) -> Option<BoundFusedConv> {
    Parts::new(kernel, &conv.unfused().ok()?, cut).fused_part(0, &conv).map(|_| conv.with_cut(cut))
}

#[cfg(float_vectors)]
#[inline(never)]
pub(crate) fn run_fused(
    threads: Threads,
    processor: Processor,
    kernel: &ConvKernel,
    call: FusedConvCall<'_, Host>,
) -> Result<(), Error> {
    let routine = Applied((processor, *kernel), |(processor, kernel), call| {
        completed("conv", processor.fused_conv(kernel, call))
    });
    let fused = call.bound();
    let Some(cut) = fused.cut() else { return threads.keep_whole(call, &routine) };
    let (parts, origin) = (Parts::new(kernel, &fused.unfused()?, cut), Task::of(&call));
    let task = |index| {
        let (part, bound) = parts.fused_part(index, fused)?;
        Some(origin.part(&part, bound, parts.slots(index, bound.needs())?))
    };
    // SAFETY: as in `run`. The output shares no byte with the residual either.
    unsafe { task::submit(threads, cut.parts, &task, &routine) }
}

/// Filters are handed out in whole panels.
fn filter_unit(kernel: &ConvKernel) -> usize {
    const WIDEST_OTHER_PANEL: usize = 16;
    if kernel.spec().family == Family::GemvF32 { gemv::PANEL } else { WIDEST_OTHER_PANEL }
}

/// Parts start at multiples of this along an axis of the pixels. A Winograd output's rounding depends on its place in
/// a tile.
fn pixel_unit(kernel: &ConvKernel, axis: usize) -> usize {
    if kernel.spec().family == Family::WinogradF32 && axis > 0 { 2 } else { 1 }
}

struct Parts<'a> {
    kernel: &'a ConvKernel,
    whole: BoundConv,
    cut: Cut,
}

impl<'a> Parts<'a> {
    fn new(kernel: &'a ConvKernel, conv: &BoundConv, cut: Cut) -> Self {
        Self { kernel, whole: if cut.axis == CHANNELS { *conv } else { conv.flattened() }, cut }
    }

    fn range(&self, index: usize) -> Range<usize> {
        let unit = match self.cut.axis {
            CHANNELS => filter_unit(self.kernel),
            axis => pixel_unit(self.kernel, axis),
        };
        self.cut.range(index, self.whole.output().layout().dims()[self.cut.axis], unit)
    }

    /// A part, and the same as an op with the needs that the kernel has for it.
    fn part(&self, index: usize) -> Option<(Part<ConvGeometry, 1, 4>, BoundConv)> {
        (self.whole.overlaps() == [Overlap::Never]).then_some(())?;
        let part = Part::of(&self.whole, self.cut.axis, self.range(index))?;
        let bound = self.kernel.attach(part.bound(&self.whole));
        Some((part, bound))
    }

    /// As [`part`](Self::part), with the epilogue of `fused`.
    #[cfg(float_vectors)]
    fn fused_part(
        &self,
        index: usize,
        fused: &BoundFusedConv,
    ) -> Option<(Part<FusedConv<ConvGeometry>, 3, 4>, BoundFusedConv)> {
        let (Part { op: conv, inputs: [image], output }, alone) = self.part(index)?;
        let [_, mut residual, table] = fused.inputs().map(|operand| Region { operand, skipped: 0 });
        if fused.op().epilogue.residual.is_some() {
            let layout = residual.operand.layout().reshape(self.whole.output().layout().dims()).ok()?;
            residual.operand = residual.operand.with_layout(layout);
            residual.narrow(self.cut.axis, self.range(index))?;
        }
        let op = FusedConv { conv, ..*fused.op() };
        let bound = fused.with_operands(op, [image, residual, table].map(|it| it.operand), output.operand);
        Some((Part { op, inputs: [image, residual, table], output }, bound.needing(alone.needs())))
    }

    fn attach(&self, conv: BoundConv) -> Option<BoundConv> {
        let (mut packed, mut scratch) = (0, 0);
        for index in 0..self.cut.parts {
            let needs = self.part(index)?.1.needs();
            (self.cut.axis == CHANNELS || needs.packed_bytes() == conv.needs().packed_bytes())
                .then_some(())?;
            (packed, scratch) = (needs.packed_bytes().max(packed), needs.scratch_bytes().max(scratch));
        }
        let slots = |bytes: usize| bytes.checked_next_multiple_of(CACHE_LINE)?.checked_mul(self.cut.parts);
        let needs =
            Needs::new(if self.cut.axis == CHANNELS { slots(packed)? } else { packed }, slots(scratch)?);
        Some(conv.for_kernel(needs, [Overlap::Never]).with_cut(self.cut))
    }

    /// Where a part's packed weights and its scratch start. `None` if its `needs` do not fit there.
    fn slots(&self, index: usize, needs: Needs) -> Option<[usize; 2]> {
        let slot = |bytes: usize, needed| {
            let slot = super::slot(bytes, self.cut);
            (needed <= slot).then_some(index * slot)
        };
        let all = self.whole.needs();
        let packed = match self.cut.axis {
            CHANNELS => slot(all.packed_bytes(), needs.packed_bytes())?,
            _ => (needs.packed_bytes() == all.packed_bytes()).then_some(0)?,
        };
        Some([packed, slot(all.scratch_bytes(), needs.scratch_bytes())?])
    }
}
