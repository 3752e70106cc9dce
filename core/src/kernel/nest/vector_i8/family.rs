//! Which layers the int8 vector kernels take, and what memory they need.

use core::marker::PhantomData;

use super::blocks::InputTile;
use super::format::{Format, Packing, column};
use crate::DType;
use crate::call::Overlap;
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Nest, OutputStage, Scales, Spec};
use crate::op::{BoundConv, CheckedWeights, ConvGeometry, Needs};
use crate::quant::Rounding;

/// The family, with weights in the order that `S` reads. They may have any value, and a zero point. Int4 becomes
/// int8.
pub(crate) struct VectorI8<S>(PhantomData<S>);

impl<S: Packing> VectorI8<S> {
    pub(crate) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        let (conv, weights) = (problem.conv.op(), problem.weights);
        let shifts_right =
            |channel| weights.multiplier(channel).is_some_and(|it| it.exponent < 0 || it.mantissa == 0);
        let is_relu =
            || weights.clamp().min >= weights.output_zero_point() && (0..conv.filters()).all(shifts_right);
        let reads_adjacent = problem.conv.inputs()[0].layout().strides()[3] == 1;
        let suits = spec.nest == Nest::of(conv)
            && matches!(problem.dtypes(), [DType::I8, _, DType::I8])
            && weights.rounding() == Rounding::Twice
            && problem.writes_all_adjacent()
            && !problem.can_overflow
            && (!S::STACKS_ROWS || can_slide(conv) && reads_adjacent && weights.zero_point() == 0)
            && InputTile::new(&Format::new::<S>(spec.nest, conv), conv).is_bounded()
            && (spec.stage != OutputStage::RequantizeRelu || is_relu());
        suits.then_some(Scales::PerChannel)
    }

    pub(crate) const fn attach(spec: &Spec, conv: BoundConv) -> BoundConv {
        let format = Format::new::<S>(spec.nest, conv.op());
        let scratch =
            if S::STACKS_ROWS { 0 } else { InputTile::new(&format, conv.op()).scratch_words(&format, &conv) };
        let needs = Needs::new(format.words().saturating_mul(4), scratch.saturating_mul(4));
        conv.for_kernel(needs, [Overlap::Never])
    }

    pub(crate) fn pack(
        spec: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        let format = Format::new::<S>(spec.nest, conv.op());
        format.pack(weights, words, &|filter, total| {
            // Values keep their zero point, and the tile is padded with that.
            let zero = i32::from(weights.input_zero_point()) + i32::from(format.value_offset);
            Some(column(
                weights.bias(filter).wrapping_sub(total.wrapping_mul(zero)),
                weights.multiplier(filter)?,
            ))
        })
    }
}

/// Whether a depthwise layer's windows are 3x3 or one row that folds into that, with columns that neighbours share.
pub(super) fn can_slide(conv: &ConvGeometry) -> bool {
    let [rows, columns] = &conv.axes;
    matches!([rows.size, columns.size], [3, 3] | [1, 3..=9])
        && [columns.dilation, conv.group_filters] == [1, 1]
        && columns.stride <= 2
}
