//! Winograd's kernel takes four tiles by two filters.
//!
//! A panel has, for each of the 16 cells and each step of two channels, a word of each filter. Then come each filter's
//! scaling and start. The scratch is *blocks* of `[cell][tile]`: one for each step, and one for each filter's sums. Last
//! is a pixel of padding.

use super::panels::in_quad_order;
use super::scaling::{ACC_SHIFT, SCALING_WORDS, lane, prove_layer};
use crate::kernel::nest::int8::format::Format;
use crate::kernel::nest::int8::winograd::{self, CELLS};
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Scales, Spec};
use crate::op::{BoundConv, CheckedWeights, ConvGeometry};

pub(crate) const TILES: usize = 4;
pub(crate) const FILTERS: usize = 2;
pub(crate) const BLOCK_WORDS: usize = CELLS * TILES;

const PARAMETER_WORDS: usize = SCALING_WORDS + 1;

#[inline(always)]
pub(crate) const fn panel_words(channels: usize) -> usize {
    FILTERS * (CELLS * (channels / 2) + PARAMETER_WORDS)
}

pub(crate) struct Winograd;

impl Winograd {
    #[inline(always)]
    pub(crate) const fn format(_: &Spec, conv: &ConvGeometry) -> Format {
        let panel_words = panel_words(conv.group_channels);
        Format { table_words: 0, panel_words, panels: conv.group_filters.div_ceil(FILTERS) }
    }

    pub(crate) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        let suits = winograd::takes(spec, problem, TILES);
        suits.then(|| prove_layer(spec, problem, &|channel| Some(lane(problem.weights, channel)?.scaling)))?
    }

    pub(crate) const fn attach(spec: &Spec, conv: BoundConv) -> BoundConv {
        let channels = conv.op().group_channels;
        let scratch_words = BLOCK_WORDS.saturating_mul(channels / 2 + FILTERS).saturating_add(channels / 4);
        Self::format(spec, conv.op()).attach(conv, scratch_words, winograd::overlap(&conv))
    }

    pub(crate) fn pack(
        spec: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        let (format, conv) = (Self::format(spec, conv.op()), conv.op());
        let (_, panels) = format.start_packing(weights, words)?;
        for filter in 0..conv.group_filters {
            let panel =
                panels.get_mut(filter / FILTERS * format.panel_words..)?.get_mut(..format.panel_words)?;
            let (taps, parameters) = panel.split_last_chunk_mut::<{ FILTERS * PARAMETER_WORDS }>()?;
            let (lane, taps) = (lane(weights, filter)?, bytemuck::must_cast_slice_mut::<_, i16>(taps));
            *parameters.as_chunks_mut().0.get_mut(filter % FILTERS)? =
                [lane.scaling[0], lane.scaling[1], lane.start(ACC_SHIFT)];
            for channel in (0..conv.group_channels).filter(|_| lane.has_weights) {
                let place = in_quad_order(channel);
                for (cell, weight) in winograd::transformed(weights, filter, channel)?.into_iter().enumerate()
                {
                    let step = cell * (conv.group_channels / 2) + place / 2;
                    *taps.get_mut(2 * (step * FILTERS + filter % FILTERS) + place % 2)? = weight;
                }
            }
        }
        Some(())
    }
}
