//! Depthwise layers of stride 1 whose window fits a vector. Each channel goes through a [`strip`] of its own, so that an output
//! is one dot product.
//!
//! A panel is for four channels: their weights in the strip's order, a scaling with no left shift, and their biases.

#[cfg(kernels = "helium")]
pub(super) mod run;

use super::int8::shifts_right;
use super::pack::{self, scaling_words};
use super::shape::{CHUNK, SMALL_STRIP_BYTES, is_column};
use super::strip;
use crate::call::Overlap;
use crate::kernel::nest::int8::format::Format;
use crate::kernel::nest::int8::{self, LANES};
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Nest, OutputStage, Scales, Spec};
use crate::op::{Axis, BoundConv, CheckedWeights, ConvGeometry};
use crate::quant::Clamp;

/// With fewer outputs in an image, setting up four channels costs more than their dot products save.
const LEAST_PIXELS: usize = 8;

/// Starting a line costs as much as a pixel or two, so a tall image is taken by columns. That works in place only if the output
/// has the input's shape, or one column.
#[inline(always)]
pub(super) const fn slides_down(conv: &ConvGeometry) -> bool {
    let [rows, columns] = &conv.axes;
    let keeps_shape = rows.positions == rows.len && columns.positions == columns.len;
    is_column(conv) || rows.size == columns.size && rows.len > columns.len && keeps_shape
}

/// The axis that lines follow each other on, and the one along them.
#[inline(always)]
pub(super) const fn axes(conv: &ConvGeometry) -> [Axis; 2] {
    let [rows, columns] = conv.axes;
    if slides_down(conv) { [columns, rows] } else { [rows, columns] }
}

/// Whether the kernel for windows of `LINES` lines takes a layer's shape, and gains by it.
pub(super) const fn slides<const LINES: usize>(conv: &ConvGeometry) -> bool {
    let [across, along] = &axes(conv);
    across.size == LINES
        && matches!(conv.depth(), 3..=CHUNK)
        && conv.group_filters == 1
        && (across.stride == 1 && strip::suits(across))
        && (along.stride == 1 && strip::suits(along))
        && along.positions >= 3
        && along.positions.saturating_mul(across.positions) >= LEAST_PIXELS
}

/// The bytes of one channel's strip. The kernel reads a vector at each window, and one window ahead.
#[inline(always)]
pub(super) const fn strip_bytes(axes: &[Axis; 2]) -> usize {
    strip::places(axes).saturating_add(CHUNK)
}

/// A line of outputs lands on lines that the strips have had, and only on its own channels. But a last quad that moves back
/// reads some channels twice.
const fn is_in_place(conv: &BoundConv) -> bool {
    let ConvGeometry { axes: [rows, columns], groups, .. } = conv.op();
    conv.inputs()[0].layout().is_contiguous()
        && conv.output().layout().is_contiguous()
        && rows.positions <= rows.len
        && columns.positions <= columns.len
        && groups.is_multiple_of(LANES)
}

/// Whether the kernel takes no more RAM than a dense layer's strip may. That counts its four strips, and an output that only
/// the other depthwise kernels could lay over the input.
fn takes_little_ram(conv: &BoundConv) -> bool {
    let loses_overlap = !is_in_place(conv) && !matches!(int8::overlap(Nest::Depthwise, conv), Overlap::Never);
    let output = if loses_overlap { conv.output().layout().len() } else { 0 };
    let bytes = strip_bytes(&axes(conv.op())).saturating_mul(LANES).saturating_add(output);
    bytes <= SMALL_STRIP_BYTES.max(conv.inputs()[0].layout().len() / 8)
}

pub(super) struct Sliding;

impl Sliding {
    #[inline(always)]
    pub(super) const fn format(conv: &ConvGeometry) -> Format {
        Format::new(Nest::Depthwise, conv, 0, Self::panel_words(conv))
    }

    #[inline(always)]
    pub(super) const fn panel_words(conv: &ConvGeometry) -> usize {
        conv.depth() + scaling_words(true) + LANES
    }

    pub(super) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        let weights = problem.weights;
        // Narrowing is all the clamping that there is. Without a ReLU, every channel's ties round away from zero.
        let suits = int8::takes(spec, problem)
            && problem.writes_all_adjacent()
            && takes_little_ram(problem.conv)
            && weights.clamp() == Clamp::ALL
            && if spec.stage == OutputStage::RequantizeRelu {
                weights.output_zero_point() == i8::MIN && shifts_right(problem, 0)
            } else {
                shifts_right(problem, 1)
            };
        suits.then_some(Scales::PerChannel)
    }

    pub(super) const fn attach(_: &Spec, conv: BoundConv) -> BoundConv {
        let geometry = conv.op();
        let overlap = if is_in_place(&conv) { Overlap::InPlace } else { Overlap::Never };
        // A word for each byte is room for four strips.
        let scratch_words = if conv.output().layout().is_empty() { 0 } else { strip_bytes(&axes(geometry)) };
        Self::format(geometry).attach(conv, scratch_words, overlap)
    }

    pub(super) fn pack(
        _: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        let conv = conv.op();
        let place = |tap| if slides_down(conv) { Some(tap) } else { strip::place_of_tap(&conv.axes, tap) };
        pack::quads(conv, weights, Self::format(conv).start_packing(weights, words)?.1, &place)
    }
}
