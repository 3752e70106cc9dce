//! A fully connected layer whose input is widened once, for panels of eight filters: `[biases, taps, scalings]`.
//!
//! Two filters share a halfword as `(a + 128) + 256 * b`, which has room for any weights. The extra 128 adds the same
//! amount to every even lane, and widening works that out.

use super::panels::in_quad_order;
use super::scaling::{ACC_SHIFT, SCALING_WORDS, lane, prove_layer};
use crate::call::Overlap;
use crate::kernel::nest::axis::is_pointwise;
use crate::kernel::nest::int8;
use crate::kernel::nest::int8::format::Format;
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Scales, Spec};
use crate::op::{BoundConv, CheckedWeights, ConvGeometry};

/// The filters in a panel. If they do not fill the last, it moves back to end with them.
pub(crate) const FILTERS: usize = 8;

/// Beyond this, the scratch is too much RAM for a tenth of the time.
const MAX_DEPTH: usize = 1024;

/// With fewer filters than this, a last panel that is not full costs more than the rest gain.
const MANY_FILTERS: usize = 64;

pub(crate) struct Widened;

impl Widened {
    #[inline(always)]
    pub(crate) const fn format(spec: &Spec, conv: &ConvGeometry) -> Format {
        let (table_words, scalings) = match spec.scales {
            Scales::Shared => (SCALING_WORDS, 0),
            Scales::PerChannel => (0, FILTERS * SCALING_WORDS),
        };
        let panel_words = FILTERS + FILTERS * conv.group_channels.div_ceil(4) + scalings;
        Format { table_words, panel_words, panels: conv.group_filters.div_ceil(FILTERS) }
    }

    pub(crate) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        let conv = problem.conv.op();
        let suits = conv.groups == 1
            && conv.axes.iter().all(is_pointwise)
            && conv.depth().is_multiple_of(4)
            && conv.depth() <= MAX_DEPTH
            && (conv.filters().is_multiple_of(FILTERS) || conv.filters() > MANY_FILTERS)
            && problem.reads_adjacent()
            && int8::takes(spec, problem);
        suits.then(|| prove_layer(spec, problem, &|channel| Some(lane(problem.weights, channel)?.scaling)))?
    }

    pub(crate) const fn attach(spec: &Spec, conv: BoundConv) -> BoundConv {
        // It reads all its input before it writes.
        Self::format(spec, conv.op()).attach(conv, conv.op().group_channels.div_ceil(2), Overlap::Lead(0))
    }

    pub(crate) fn pack(
        spec: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        let (format, conv) = (Self::format(spec, conv.op()), conv.op());
        let (table, mut panels) = format.start_packing(weights, words)?;
        table.as_chunks_mut().0.fill(lane(weights, 0)?.scaling);
        for index in 0..format.panels {
            let first = (index * FILTERS).min(conv.group_filters.checked_sub(FILTERS)?);
            let (biases, rest) =
                panels.split_off_mut(..format.panel_words)?.split_first_chunk_mut::<FILTERS>()?;
            let (taps, scalings) = rest.split_at_mut_checked(FILTERS * conv.group_channels.div_ceil(4))?;
            taps.fill(0x0080_0080);
            let taps: &mut [i8] = bytemuck::must_cast_slice_mut(taps);
            for filter in 0..FILTERS {
                let lane = lane(weights, first + filter)?;
                biases[filter] = match filter % 2 {
                    0 => lane.start(0),
                    _ => lane.start(ACC_SHIFT).wrapping_add(biases[filter & !1]),
                };
                if let Some(scaling) = scalings.as_chunks_mut().0.get_mut(filter) {
                    *scaling = lane.scaling;
                }
                for (tap, weight) in weights.filter(first + filter).enumerate().filter(|_| lane.has_weights) {
                    let place = in_quad_order(tap);
                    let word = place / 2 * (FILTERS / 2) + filter / 2;
                    *taps.get_mut(4 * word + place % 2 * 2 + filter % 2)? ^= weight;
                }
            }
        }
        Some(())
    }
}
