//! Removes channels of int8 layers that are constant, or that nothing depends on. Training leaves many.
//!
//! A bundle is the tensors that share one set of channels: from a convolution, through depthwise layers
//! and pools, to the convolutions that mix them again.

pub(super) mod multipliers;
mod ranges;

use std::borrow::Cow;
use std::sync::Arc;

use tensorlet::DType;
use tensorlet::hook::BoundConv;
use tensorlet::op::Conv;

use self::ranges::{Ranges, is_padded};
use super::uses::{Use, Uses};
use crate::graph::{
    AnyBound, Bias, Content, ConvLayer, FilterData, FilterLayout, Graph, Node, Op, Scaling, Value,
};

/// Kernels work on this many channels at once, and are slower on a remainder than on a few more.
const CHANNEL_MULTIPLE: usize = 4;

/// Nodes, by index.
#[derive(Default)]
struct Bundle {
    /// Those that write the bundle's tensors. The first makes the channels.
    members: Vec<usize>,
    mixers: Vec<usize>,
}

/// These passes copy each layer's weights, even where the turns of a loop share them, and keep a record for each
/// channel. They leave a graph alone if that would take far more than any microcontroller's model does.
pub(super) fn is_affordable(graph: &Graph) -> bool {
    const MAX_BYTES: usize = 1 << 26;
    const BYTES_FOR_A_CHANNEL: usize = 32;
    let bytes = |node: &Node| {
        let weights = match &node.op {
            Op::Conv(layer) => layer.layout.weights(),
            Op::Pool(_) => 0,
            _ => return 0,
        };
        let channels =
            [&node.inputs[0], &node.output].map(|value| value.shape().last().map_or(1, |&len| len));
        (channels[0] + channels[1]).saturating_mul(BYTES_FOR_A_CHANNEL).saturating_add(weights)
    };
    graph.nodes.iter().map(bytes).fold(0, usize::saturating_add) <= MAX_BYTES
}

pub(super) fn prune(graph: &mut Graph) {
    let (ranges, uses) = (Ranges::of(graph), Uses::of(graph));
    // From the end, since a filter that goes may be all that used a channel before it.
    for index in (0..graph.nodes.len()).rev() {
        if let Some(bundle) = Bundle::from(graph, &uses, index) {
            bundle.prune(graph, &ranges);
        }
    }
}

/// The length of the last axis, for int8 values that are all of a computed buffer.
fn channels_of(graph: &Graph, value: &Value) -> Option<usize> {
    value
        .shape()
        .last()
        .copied()
        .filter(|_| value.dtype() == DType::I8 && graph.is_computed(value) && graph.is_whole(value))
}

/// A convolution from int8 to int8 with symmetric int8 weights, scaled in fixed point, that cannot overflow.
fn plain_conv(node: &Node) -> Option<(&ConvLayer, BoundConv)> {
    let (Op::Conv(layer), Ok(AnyBound::Conv(conv))) = (&node.op, node.bind()) else { return None };
    let is_int8 = [&node.inputs[0], &node.output].iter().all(|value| value.dtype() == DType::I8);
    let is_plain = matches!(
        (&layer.filter, layer.zero_point, &layer.bias, layer.scaling),
        (FilterData::I8(_), 0, Bias::None | Bias::I32(_), Scaling::Fixed)
    );
    (is_int8 && is_plain && !node.weights(&conv).ok()?.can_overflow()).then_some((layer, conv))
}

/// The weights of a plain convolution: each filter in turn, by row, column and input channel.
fn weights_of(layer: &ConvLayer) -> Option<Cow<'_, [i8]>> {
    let FilterData::I8(bytes) = &layer.filter else { return None };
    let weights: &[i8] = bytemuck::cast_slice(bytes);
    Some(match layer.layout {
        FilterLayout::Conv(_) | FilterLayout::FullyConnected(_) => weights.into(),
        FilterLayout::Depthwise([.., filters]) => {
            (0..filters).flat_map(|filter| weights[filter..].iter().step_by(filters)).copied().collect()
        }
    })
}

impl Bundle {
    /// The bundle that node `first` makes, unless one of its tensors has another kind of use.
    fn from(graph: &Graph, uses: &Uses, first: usize) -> Option<Self> {
        plain_conv(&graph.nodes[first]).filter(|(_, conv)| conv.op().groups == 1)?;
        let channels = channels_of(graph, &graph.nodes[first].output)?;
        let (mut bundle, mut pending) = (Self::default(), vec![first]);
        while let Some(member) = pending.pop() {
            let output = &graph.nodes[member].output;
            channels_of(graph, output).filter(|&own| own == channels)?;
            for &it in uses.0[output.buffer.0].iter().filter(|&&it| it != Use::Write(member)) {
                let Use::Read(reader, 0) = it else { return None };
                let node = &graph.nodes[reader];
                channels_of(graph, &node.inputs[0]).filter(|&own| own == channels)?;
                match (
                    &node.op,
                    plain_conv(node).map(|(_, conv)| [conv.op().groups, conv.op().group_filters]),
                ) {
                    (_, Some([1, _])) => bundle.mixers.push(reader),
                    (_, Some([groups, 1])) if groups == channels => pending.push(reader),
                    (Op::Pool(_), _) => pending.push(reader),
                    _ => return None,
                }
            }
            bundle.members.push(member);
        }
        Some(bundle)
    }

    fn prune(&self, graph: &mut Graph, ranges: &Ranges) -> Option<()> {
        let mixers = self
            .mixers
            .iter()
            .map(|&index| Mixer::of(graph, ranges, &graph.nodes[index]))
            .collect::<Option<Vec<_>>>()?;
        let channels = channels_of(graph, &graph.nodes[self.members[0]].output)?;
        let (mut kept, unneeded): (Vec<_>, Vec<_>) =
            (0..channels).partition(|&channel| mixers.iter().any(|mixer| mixer.needs(channel)));
        kept.extend(unneeded.iter().take(kept.len().max(1).next_multiple_of(CHANNEL_MULTIPLE) - kept.len()));
        if kept.len() == channels {
            return None;
        }
        kept.sort_unstable();

        for (&index, mixer) in self.mixers.iter().zip(mixers) {
            graph.nodes[index].op = Op::Conv(Arc::new(mixer.keeping_inputs(&kept)));
        }
        for &member in &self.members {
            if let Some(filters) = Filters::of(&graph.nodes[member]) {
                graph.nodes[member].op = Op::Conv(Arc::new(filters.keeping(&kept)));
            }
        }
        let narrow = |graph: &mut Graph, value: &Value| {
            let shape = [&value.shape()[..value.rank() - 1], &[kept.len()]].concat();
            let mut narrowed = graph.add(DType::I8, &shape, value.quantization(), Content::Computed);
            graph.buffers[value.buffer.0] = graph.buffers.pop().expect("one was added");
            narrowed.buffer = value.buffer;
            narrowed
        };
        for &member in &self.members {
            graph.nodes[member].output = narrow(graph, &graph.nodes[member].output.clone());
        }
        for &reader in self.members[1..].iter().chain(&self.mixers) {
            graph.nodes[reader].inputs[0] = narrow(graph, &graph.nodes[reader].inputs[0].clone());
        }
        Some(())
    }
}

/// A plain convolution, filter by filter.
struct Filters {
    layer: ConvLayer,
    /// Each by row, column and input channel.
    weights: Vec<Vec<i8>>,
    biases: Vec<i32>,
    /// The input channels that each sees.
    channels: usize,
}

impl Filters {
    fn of(node: &Node) -> Option<Self> {
        let (layer, conv) = plain_conv(node)?;
        let (weights, filters) = (node.weights(&conv).ok()?, 0..conv.op().filters());
        Some(Self {
            layer: layer.clone(),
            weights: weights_of(layer)?.chunks(conv.op().depth()).map(<[i8]>::to_vec).collect(),
            biases: filters.map(|filter| weights.wide_bias(filter) as i32).collect(),
            channels: conv.op().group_channels,
        })
    }

    fn keeping(mut self, filters: &[usize]) -> ConvLayer {
        fn picked<T: Clone>(all: &[T], indices: &[usize]) -> Vec<T> {
            indices.iter().map(|&index| all[index].clone()).collect()
        }
        (self.weights, self.biases) = (picked(&self.weights, filters), picked(&self.biases, filters));
        if self.layer.scales.len() > 1 {
            self.layer.scales = picked(&self.layer.scales, filters);
        }
        self.into_layer()
    }

    fn into_layer(self) -> ConvLayer {
        let ((_, window, groups), filters) = (self.layer.conv.parts(), self.weights.len());
        let [height, width] = window.parts().0;
        ConvLayer {
            conv: Conv::new(filters, window).groups(if groups == 1 { 1 } else { filters }),
            layout: FilterLayout::Conv([filters, height, width, self.channels]),
            filter: FilterData::I8(bytemuck::cast_slice(&self.weights.concat()).to_vec().into()),
            bias: Bias::I32(self.biases),
            ..self.layer
        }
    }
}

/// A convolution that reads a bundle.
struct Mixer {
    filters: Filters,
    /// For each input channel, its distance from the zero point, if that is the same under every tap.
    constants: Vec<Option<i32>>,
}

impl Mixer {
    fn of(graph: &Graph, ranges: &Ranges, node: &Node) -> Option<Self> {
        let (zero_point, is_padded) =
            (node.inputs[0].quant_params().zero_point(), is_padded(plain_conv(node)?.1.op().axes));
        let constant = |[low, high]: ranges::Range| {
            (low == high && (low == zero_point || !is_padded)).then_some(low - zero_point)
        };
        Some(Self {
            filters: Filters::of(node)?,
            constants: ranges.get(graph, &node.inputs[0]).into_iter().map(constant).collect(),
        })
    }

    fn needs(&self, channel: usize) -> bool {
        let mut weights = self
            .filters
            .weights
            .iter()
            .flat_map(|filter| filter[channel..].iter().step_by(self.filters.channels));
        self.constants[channel].is_none() && weights.any(|&weight| weight != 0)
    }

    /// What the other channels added goes into the biases. A whole sum fits, so a part of one may wrap.
    fn keeping_inputs(mut self, kept: &[usize]) -> ConvLayer {
        let Filters { weights, biases, channels, .. } = &mut self.filters;
        let is_kept: Vec<_> = (0..*channels).map(|channel| kept.binary_search(&channel).is_ok()).collect();
        for (filter, bias) in weights.iter_mut().zip(biases) {
            let mut channel_of_each = (0..*channels).cycle();
            filter.retain(|&weight| {
                let channel = channel_of_each.next().unwrap_or(0);
                let stays = is_kept[channel];
                if !stays {
                    *bias = bias.wrapping_add(self.constants[channel].unwrap_or(0) * i32::from(weight));
                }
                stays
            });
        }
        *channels = kept.len();
        self.filters.into_layer()
    }
}
