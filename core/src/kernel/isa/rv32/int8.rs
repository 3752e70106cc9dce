//! Which int8 layers the set takes, and what memory they need.

use super::format::PIXELS;
use super::format::pack::{Panels, format};
use crate::call::Overlap;
use crate::kernel::nest::axis::{is_padded, is_pointwise, overhang};
use crate::kernel::nest::int8;
use crate::kernel::nest::int8::{gemm, patch, scaling};
use crate::kernel::nest::overlap::overlap_in_order;
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Nest, OutputStage, Scales, Spec};
use crate::op::{BoundConv, CheckedWeights, ConvGeometry};

/// From this many filters on, copying a patch costs under 1% of multiplying it.
const FILTERS_TO_COPY: usize = 64;

/// Whether a tile's patches are read where they lie. That is quicker, but the output must keep a tile clear
/// of them.
const fn reads_in_place(conv: &BoundConv) -> bool {
    let [rows, columns] = &conv.op().axes;
    let one_cell = rows.size == 1 && columns.size == 1 && !is_padded(rows) && !is_padded(columns);
    one_cell && patch::comes_in_words(conv) && conv.op().group_filters < FILTERS_TO_COPY
}

/// Whether a lone pixel's patch is the whole input, in whole fours.
pub(super) fn is_row_of_fours(conv: &ConvGeometry) -> bool {
    conv.groups == 1 && conv.axes.iter().all(is_pointwise) && conv.group_channels.is_multiple_of(4)
}

/// Whether a depthwise layer suits the kernel that slides a 3x3 window along rows.
pub(super) const fn slides(conv: &ConvGeometry) -> bool {
    let [rows, columns] = &conv.axes;
    let padded_once = columns.before <= 1 && overhang(columns) <= 1;
    rows.size == 3 && columns.size == 3 && columns.dilation == 1 && columns.stride <= 2 && padded_once
}

/// A kernel may read for any of the pixels that it is working on after it has written another.
const fn overlap(nest: Nest, conv: &BoundConv) -> Overlap {
    let columns = &conv.op().axes[1];
    match nest {
        Nest::Gemm if conv.op().groups == 1 && reads_in_place(conv) => overlap_in_order(conv, PIXELS),
        Nest::Depthwise if slides(conv.op()) => match overlap_in_order(conv, columns.positions) {
            // A whole row starts with the image, whatever padding its first window has.
            Overlap::Lead(bytes) => Overlap::Lead(bytes - columns.before * conv.op().groups),
            other => other,
        },
        _ => int8::overlap(nest, conv),
    }
}

pub(super) struct Int8;

impl Int8 {
    pub(super) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        let is_relu = problem.weights.clamp().min == problem.weights.output_zero_point();
        let suits = int8::takes(spec, problem)
            && problem.reads_adjacent()
            && (spec.nest != Nest::Gemm || problem.writes_all_adjacent())
            && (spec.stage != OutputStage::RequantizeRelu || is_relu);
        suits.then(|| scaling::prove::<Panels>(spec.nest, problem))?
    }

    pub(super) const fn attach(spec: &Spec, conv: BoundConv) -> BoundConv {
        let scratch_words = match spec.nest {
            Nest::Gemm if !reads_in_place(&conv) => PIXELS * conv.op().depth().div_ceil(4),
            Nest::Gemv => gemm::single_words(&conv),
            Nest::Gemm | Nest::Depthwise => 0,
        };
        format(spec, conv.op()).attach(conv, scratch_words, overlap(spec.nest, &conv))
    }

    pub(super) fn pack(
        spec: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        scaling::pack::<Panels>(format(spec, conv.op()), spec, (conv.op(), weights), words)
    }

    #[cfg(kernels = "rv32")]
    #[inline(always)]
    pub(super) fn run(
        spec: &Spec,
        scales: Scales,
        call: crate::op::ConvCall<'_, crate::Host>,
        nest: int8::LayerFn,
    ) -> Option<()> {
        int8::Layer::run(&format(&spec.with_scales(scales), call.bound().op()), call, nest)
    }
}
