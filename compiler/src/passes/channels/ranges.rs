//! Bounds the codes in each channel of an int8 tensor, for every input of the model.

use std::collections::HashMap;

use tensorlet::hook::{Axis, BoundConv, BoundPool, CheckedWeights};

use super::{channels_of, plain_conv, weights_of};
use crate::graph::{AnyBound, BufferId, Graph, Value};

/// The least and the greatest code.
pub(super) type Range = [i32; 2];

const ANY: Range = [i8::MIN as i32, i8::MAX as i32];

/// By channel, for each buffer of which something is known.
pub(super) struct Ranges(HashMap<BufferId, Vec<Range>>);

impl Ranges {
    pub(super) fn of(graph: &Graph) -> Self {
        let mut this = Self(HashMap::new());
        for node in graph.nodes.iter().filter(|node| channels_of(graph, &node.output).is_some()) {
            let ranges = match (plain_conv(node), node.bind()) {
                (Some((layer, conv)), _) => {
                    node.weights(&conv).ok().zip(weights_of(layer)).map(|(weights, filters)| {
                        after_conv(&conv, &weights, &filters, &this.get(graph, &node.inputs[0]))
                    })
                }
                (_, Ok(AnyBound::Pool(pool))) => after_pool(&pool, &this.get(graph, &node.inputs[0])),
                _ => None,
            };
            this.0.extend(ranges.map(|ranges| (node.output.buffer, ranges)));
        }
        this
    }

    /// By index on the value's last axis.
    pub(super) fn get(&self, graph: &Graph, value: &Value) -> Vec<Range> {
        let known =
            self.0.get(&value.buffer).filter(|ranges| Some(ranges.len()) == channels_of(graph, value));
        known.cloned().unwrap_or_else(|| vec![ANY; value.shape().last().copied().unwrap_or(1)])
    }
}

/// Whether some window reaches into the padding.
pub(super) fn is_padded(axes: [Axis; 2]) -> bool {
    axes.iter()
        .any(|it| it.before > 0 || (it.positions - 1) * it.stride + (it.size - 1) * it.dilation >= it.len)
}

/// `filters` is what [`weights_of`] gives.
fn after_conv(conv: &BoundConv, weights: &CheckedWeights<'_>, filters: &[i8], input: &[Range]) -> Vec<Range> {
    let (conv, zero_point) = (conv.op(), i32::from(weights.input_zero_point()));
    // The ends of each channel's range as steps from the zero point. Their products with a weight fit 16 bits.
    let (lows, highs): (Vec<_>, Vec<_>) = input
        .iter()
        .map(|range| range.map(|code| (code - zero_point) as i16))
        .map(|[low, high]| if is_padded(conv.axes) { (low.min(0), high.max(0)) } else { (low, high) })
        .unzip();
    let [output_zero_point, lowest, highest] = weights.output_codes();
    let range = |filter: usize| {
        let first = filter / conv.group_filters * conv.group_channels;
        let mut sums = [weights.wide_bias(filter); 2];
        for tap in filters[filter * conv.depth()..][..conv.depth()].chunks(conv.group_channels) {
            for ((&weight, &low), &high) in tap.iter().zip(&lows[first..]).zip(&highs[first..]) {
                let (a, b) = (low * i16::from(weight), high * i16::from(weight));
                sums = [sums[0] + i64::from(a.min(b)), sums[1] + i64::from(a.max(b))];
            }
        }
        // Scaling never decreases.
        let multiplier = weights.multiplier(filter)?;
        Some(sums.map(|sum| {
            multiplier.apply_saturating(sum).saturating_add(output_zero_point).clamp(lowest, highest)
        }))
    };
    (0..conv.filters()).map(|filter| range(filter).unwrap_or(ANY)).collect()
}

/// A mean or a maximum lies among its cells, if it has any.
fn after_pool(pool: &BoundPool, input: &[Range]) -> Option<Vec<Range>> {
    let pool = pool.op();
    let has_cells = |it: &Axis| {
        it.dilation == 1 && it.before < it.size && (it.positions - 1) * it.stride < it.before + it.len
    };
    let [lowest, highest] = pool.limits.map(i32::from);
    pool.axes
        .iter()
        .all(has_cells)
        .then(|| input.iter().map(|range| range.map(|code| code.max(lowest).min(highest))).collect())
}
