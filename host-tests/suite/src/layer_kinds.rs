//! The kinds of layer that take a family's nests different ways, each of which needs cases of its own.

use tensorlet::DType::{self, I4, I8, I16};
use tensorlet::hook::Nest::{Depthwise, Gemm, Gemv};
use tensorlet::hook::Rounding::{F64, Once, Twice};
use tensorlet::hook::{BoundConv, ConvGeometry, Family, Spec};

pub(crate) const MAX_KINDS: usize = MIXED.len();
pub(crate) const FOLDED_ROW: &str = "with a window of one long row";
pub(crate) const MULTIPLIER: &str = "with a depth multiplier";

/// A layer, and the kernel that runs it.
pub(crate) struct Layer<'a> {
    spec: &'a Spec,
    conv: &'a ConvGeometry,
    /// In all images.
    pixels: usize,
}

impl<'a> Layer<'a> {
    pub(crate) fn new(spec: &'a Spec, conv: &'a BoundConv) -> Self {
        Self { spec, conv: conv.op(), pixels: conv.output().layout().len() / conv.op().filters() }
    }

    fn is_dense(&self, input: DType, weights: DType) -> bool {
        (self.spec.nest, self.spec.input, self.spec.weights) == (Gemm, input, weights)
    }

    fn is_depthwise(&self, input: DType) -> bool {
        (self.spec.nest, self.spec.input) == (Depthwise, input)
    }

    fn image_pixels(&self) -> usize {
        self.conv.axes[0].positions * self.conv.axes[1].positions
    }
}

type Kind = (&'static str, fn(&Layer<'_>) -> bool);

pub(crate) fn of(family: Family) -> &'static [Kind] {
    match family {
        Family::Int8 => INT8,
        Family::Mixed => MIXED,
        Family::SlidingI8 => SLIDING_I8,
        Family::StripsI8 => STRIPS_I8,
        Family::WinogradI8 => WINOGRAD_I8,
        // No board has these, so none links them.
        Family::VectorI8 | Family::VectorMixed if crate::sizes::ON_HOST => VECTOR_I8,
        Family::VectorF32 if crate::sizes::ON_HOST => VECTOR_F32,
        _ => &[],
    }
}

const INT8: &[Kind] = &[
    ("of one pixel in whole vectors", |it| it.spec.nest == Gemv && it.conv.depth().is_multiple_of(16)),
    ("of one pixel and many filters", |it| it.spec.nest == Gemv && it.conv.group_filters > 64),
    ("of many shallow pixels", |it| {
        it.spec.nest == Gemm && it.pixels * it.conv.filters() > 96 * (it.conv.depth() + 2)
    }),
    ("of 3x3 in whole eights of channels", |it| {
        it.is_depthwise(I8) && it.conv.depth() == 9 && it.conv.groups.is_multiple_of(8)
    }),
    ("of 3x3 with some channels over", |it| {
        it.is_depthwise(I8) && it.conv.depth() == 9 && matches!(it.conv.groups % 8, 2 | 4 | 6)
    }),
    (MULTIPLIER, |it| it.is_depthwise(I8) && it.conv.group_filters > 1),
];

const MIXED: &[Kind] = &[
    ("of int8 by int8, in tiles", |it| it.is_dense(I8, I8) && it.pixels > 1),
    ("of int8 by int4, in tiles", |it| it.is_dense(I8, I4) && it.pixels > 1),
    ("of int16 by int8, in tiles", |it| it.is_dense(I16, I8) && it.pixels > 1),
    ("of int16 by int4, in tiles", |it| it.is_dense(I16, I4) && it.pixels > 1),
    ("of int8 by int8, with a pixel left over", |it| it.is_dense(I8, I8) && it.pixels % 2 == 1),
    ("of int8 by int4, with a pixel left over", |it| it.is_dense(I8, I4) && it.pixels % 2 == 1),
    ("of int16 by int8, with a pixel left over", |it| it.is_dense(I16, I8) && it.pixels % 2 == 1),
    ("of int16 by int4, with a pixel left over", |it| it.is_dense(I16, I4) && it.pixels % 2 == 1),
    ("with accumulators of over 32 bits", |it| it.spec.input == I16 && it.conv.depth() > 256),
    ("with groups", |it| it.spec.nest == Gemm && it.conv.groups > 1),
    ("of depthwise int8", |it| it.is_depthwise(I8)),
    ("of depthwise int16", |it| it.is_depthwise(I16)),
    (MULTIPLIER, |it| it.spec.nest == Depthwise && it.conv.group_filters > 1),
    ("that round twice to int8", |it| it.spec.rounding == Twice && it.spec.output == I8),
    ("that round twice to int16", |it| it.spec.rounding == Twice && it.spec.output == I16),
    ("that round once", |it| it.spec.rounding == Once),
    ("that round int8 as f64", |it| it.spec.rounding == F64 && it.spec.input == I8),
    ("that round int16 as f64", |it| it.spec.rounding == F64 && it.spec.input == I16),
];

const VECTOR_I8: &[Kind] = &[
    ("with part of a panel", |it| it.conv.filters() < 16),
    ("with whole panels", |it| it.conv.filters().is_multiple_of(16)),
    ("with whole panels and a part", |it| it.conv.filters() > 16 && !it.conv.filters().is_multiple_of(16)),
    ("with one pixel", |it| it.image_pixels() == 1),
    ("with whole tiles", |it| it.image_pixels().is_multiple_of(4)),
    ("with whole tiles and a part", |it| it.image_pixels() > 4 && !it.image_pixels().is_multiple_of(4)),
    ("with several blocks", |it| it.image_pixels() > 256),
    ("with groups of several filters", |it| it.conv.groups > 1 && it.conv.group_filters > 1),
];

const SLIDING_I8: &[Kind] = &[
    ("with part of a panel", |it| !it.conv.filters().is_multiple_of(16)),
    ("with several panels", |it| it.conv.filters() > 16),
    ("with stride 1", |it| it.conv.axes[1].stride == 1 && it.conv.axes[1].positions > 8),
    ("with stride 2", |it| it.conv.axes[1].stride == 2 && it.conv.axes[1].positions > 8),
    ("with padded sides", |it| it.conv.axes.iter().all(|axis| axis.before > 0)),
    ("with a tall image", |it| {
        it.conv.axes[0].positions > 8 && it.conv.axes.iter().all(|axis| axis.positions == axis.len)
    }),
    (FOLDED_ROW, |it| it.conv.axes[1].size > 6 && it.conv.axes[1].before > 0),
];

const STRIPS_I8: &[Kind] = &[
    ("with whole panels", |it| it.conv.filters() > 4 && it.conv.filters().is_multiple_of(4)),
    ("with whole panels and a part", |it| !it.conv.filters().is_multiple_of(4)),
    ("with several images", |it| it.pixels > it.image_pixels()),
    ("with padding", |it| it.conv.axes.iter().any(|axis| axis.before > 0)),
    ("with a tall image", |it| it.conv.axes[0].positions > it.conv.axes[1].positions),
];

const WINOGRAD_I8: &[Kind] = &[
    ("with half tiles", |it| it.conv.axes.iter().all(|axis| axis.positions % 2 == 1)),
    ("with several groups of tiles", |it| it.pixels > 16),
    ("with several images", |it| it.pixels > it.image_pixels()),
    ("with whole turns of channels", |it| it.conv.group_channels.is_multiple_of(16)),
    ("with a turn of channels and a part", |it| {
        it.conv.group_channels > 16 && it.conv.group_channels % 16 > 0
    }),
    ("with whole panels and a part", |it| it.conv.filters() > 2 && it.conv.filters() % 2 == 1),
    ("with no padding", |it| it.conv.axes.iter().all(|axis| axis.positions + 2 == axis.len)),
];

const VECTOR_F32: &[Kind] = &[
    ("with part of a vector", |it| it.conv.filters() < 8),
    ("with one vector", |it| it.conv.filters() == 8),
    ("with whole panels", |it| it.conv.filters().is_multiple_of(16)),
    ("with whole panels and a part", |it| it.conv.filters() > 32 && !it.conv.filters().is_multiple_of(8)),
    ("with one pixel", |it| it.image_pixels() == 1),
    ("with several blocks", |it| it.conv.axes[1].positions > 64),
    ("with padded sides", |it| it.conv.axes[1].before > 0 && it.conv.axes[0].positions > 6),
    (
        "with sliding windows",
        |it| matches!(it.conv.axes[1], axis if (axis.size, axis.stride) == (3, 1) && axis.len > 6),
    ),
];
