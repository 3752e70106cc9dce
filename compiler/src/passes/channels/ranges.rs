//! Bounds the values in each channel of an int8 tensor, for every input of the model.

use std::collections::HashMap;

use tensorlet::hook::{Axis, BoundConv, BoundPool, CheckedWeights};

use super::{channels_of, plain_conv};
use crate::graph::{AnyBound, BufferId, Graph, Value};

/// The least and the greatest quantised value.
pub(super) type Range = [i32; 2];

const ANY: Range = [i8::MIN as i32, i8::MAX as i32];

/// By channel, for each buffer of which something is known.
pub(super) struct Ranges(HashMap<BufferId, Vec<Range>>);

impl Ranges {
    pub(super) fn of(graph: &Graph) -> Self {
        let mut this = Self(HashMap::new());
        for node in graph.nodes.iter().filter(|node| channels_of(graph, &node.output).is_some()) {
            let ranges = match (plain_conv(node), node.bind()) {
                (Some((_, conv)), _) => node
                    .weights(&conv)
                    .ok()
                    .map(|weights| after_conv(&conv, &weights, &this.get(graph, &node.inputs[0]))),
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

fn after_conv(conv: &BoundConv, weights: &CheckedWeights<'_>, input: &[Range]) -> Vec<Range> {
    let (conv, zero_point) = (conv.op(), i32::from(weights.input_zero_point()));
    let steps: Vec<_> = input
        .iter()
        .map(|range| range.map(|value| value - zero_point))
        .map(|[low, high]| if is_padded(conv.axes) { [low.min(0), high.max(0)] } else { [low, high] })
        .collect();
    let range = |filter: usize| {
        weights.output_range(filter, &steps[filter / conv.group_filters * conv.group_channels..])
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
        .then(|| input.iter().map(|range| range.map(|value| value.max(lowest).min(highest))).collect())
}
