//! Convolution of `f32` on processors with vectors: which layers it takes, and how it packs them.
//!
//! The packed form is all `f32`: the panels of each bank of filters, every bias, then the activation's
//! limits. A bank is a group's filters, or all of a depthwise layer's. A panel holds its filters' weights
//! tap by tap, widened and scaled. The last of a bank has [another width](panel_width), and stores no more than it has.

use crate::call::Overlap;
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Nest, Scales, Spec};
use crate::op::{BoundConv, CheckedWeights, ConvGeometry, Needs};
use crate::{DType, ViewMut};

/// The filters of a full panel. A depthwise layer has one panel, of any width, and [`Nest::Gemv`] has one for each filter.
pub(crate) const PANEL: usize = 16;

/// The filters of a dense panel, when so many of its bank are left. The last takes in any that would not fill another,
/// since a tile of so few has too few accumulators to keep the multipliers busy.
#[inline(always)]
pub(super) fn panel_width(left: usize) -> usize {
    if left < 2 * PANEL { left } else { PANEL }
}

/// The family. It takes weights of any type, and widens them as it packs.
pub(crate) struct VectorF32;

impl VectorF32 {
    /// Whether vectors along the channels beat vectors of filters. Adding up each output's lanes must be little of the work.
    pub(crate) fn has_few_filters(conv: &ConvGeometry) -> bool {
        conv.groups == 1
            && conv.filters() <= 4
            && conv.group_channels >= PANEL
            && conv.depth() >= PANEL * conv.filters()
    }

    pub(crate) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        let (conv, input) = (problem.conv.op(), &problem.conv.inputs()[0]);
        let has_channel_for_each_lane = conv.group_filters == 1 && input.layout().strides()[3] == 1;
        let nest = if has_channel_for_each_lane { Nest::of(conv) } else { Nest::Gemm };
        let fits = if spec.nest == Nest::Gemv { problem.reads_adjacent() } else { spec.nest == nest };
        (fits && input.dtype() == DType::F32 && problem.writes_all_adjacent()).then_some(Scales::PerChannel)
    }

    pub(crate) const fn attach(_: &Spec, conv: BoundConv) -> BoundConv {
        let floats = conv.op().filters() * (conv.op().depth() + 1) + 2;
        conv.for_kernel(Needs::new(floats * size_of::<f32>(), 0), [Overlap::Never])
    }

    pub(crate) fn pack(
        spec: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        let conv = conv.op();
        let (filters, depth) = (conv.filters(), conv.depth());
        let (panels, rest) =
            bytemuck::must_cast_slice_mut::<_, f32>(words).split_at_mut_checked(filters * depth)?;
        let panels = ViewMut::from(panels).grid_mut();
        let (biases, limits) = rest.split_last_chunk_mut()?;
        *limits = weights.activation().limits().into();
        let mut panel = 0..0;
        for (channel, bias) in biases.iter_mut().enumerate() {
            // Accumulators start from the bias. `Reference`'s start from zero, which loses the sign of a zero.
            *bias = 0.0 + weights.float_bias(channel);
            if channel == panel.end {
                let width = match spec.nest {
                    Nest::Gemm => panel_width(conv.group_filters - channel.checked_rem(conv.group_filters)?),
                    Nest::Gemv => 1,
                    Nest::Depthwise => filters,
                };
                panel = channel..channel + width;
            }
            let first = panel.start * depth + (channel - panel.start);
            weights.write_real_filter(channel, panels.select(0, first, depth, panel.len())?)?;
        }
        Some(())
    }
}
