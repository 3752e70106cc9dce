//! Makes one layer of those that differ only in their filters, such as an attention's Q, K and V.

use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::sync::Arc;

use tensorlet::hook::Epilogue;
use tensorlet::op::Conv;

use super::dataflow::Dataflow;
use crate::graph::{
    Bias, Bytes, Content, ConvLayer, FilterData, FilterLayout, FusedConvNode, Graph, MapOp, Node, Op,
};
use crate::passes::copies;
use crate::schedule::half_range::weights_suit_f16;
use crate::schedule::kernels::Accepts;

/// Each layer's part of a pixel must stay aligned for the widest accesses.
const FILTER_MULTIPLE: usize = 16;

pub(super) fn merge(graph: &mut Graph, accepts: Accepts<'_>) {
    let (nothing, first_new) = (graph.nothing(), graph.buffers.len());
    let mut replacements = HashMap::new();
    for family in families(graph) {
        let members: Vec<_> =
            family.iter().filter_map(|&index| FusedConvNode::of(&graph.nodes[index])).collect();
        let Some(layer) = stacked(&members) else { continue };
        let (first, last_axis) = (&members[0], members[0].output.rank() - 1);
        let shape = [&first.output.shape()[..last_axis], &[layer.conv.parts().0]].concat();
        let output = graph.add(first.output.dtype(), &shape, first.output.quantization(), Content::Computed);
        let merged =
            FusedConvNode { layer: Arc::new(layer), name: None, output: output.clone(), ..first.clone() };
        let mut nodes = vec![merged.into_node(&nothing)];
        if !accepts(&nodes[0]) {
            continue;
        }
        let mut start = 0;
        for &index in &family {
            let member = &graph.nodes[index];
            let filters = member.output.shape()[last_axis];
            let inputs = vec![output.narrowed(last_axis, start, filters)];
            nodes.push(Node { op: Op::Map(MapOp::Copy), inputs, ..member.clone() });
            replacements.insert(index, mem::take(&mut nodes));
            start += filters;
        }
    }
    let nodes = mem::take(&mut graph.nodes).into_iter().enumerate();
    graph.nodes =
        nodes.flat_map(|(index, node)| replacements.remove(&index).unwrap_or_else(|| vec![node])).collect();
    copies::read_sources_where(graph, |copy| copy.inputs[0].buffer.0 >= first_new);
}

/// The indices of the nodes that could be one, in order.
fn families(graph: &Graph) -> Vec<Vec<usize>> {
    let convs =
        || graph.nodes.iter().enumerate().filter_map(|(index, node)| Some((index, FusedConvNode::of(node)?)));
    // Stacking copies weights, which those that layers share must not multiply.
    let mut users = HashMap::<_, usize>::new();
    convs().for_each(|(_, conv)| *users.entry(conv.layer.constants()[0].as_ptr()).or_default() += 1);

    let (flow, mut families) = (Dataflow::of(graph), BTreeMap::<_, Vec<usize>>::new());
    for (index, FusedConvNode { layer, image, residual, table, output, unrolled, .. }) in convs() {
        let (filters, window, groups) = layer.conv.parts();
        let is_plain = groups == 1 && residual.is_none() && table.is_none() && unrolled.is_none();
        let is_port = graph.outputs.iter().any(|port| port.value.buffer == output.buffer);
        if is_plain
            && filters.is_multiple_of(FILTER_MULTIPLE)
            && users[&layer.constants()[0].as_ptr()] == 1
            && graph.is_computed(&output)
            && graph.is_whole(&output)
            && !is_port
        {
            let epilogue: Option<Epilogue> = layer.fused.map(|fused| fused.epilogue);
            let settings = (window, layer.zero_point, layer.activation, layer.scaling, epilogue);
            let kinds = (
                mem::discriminant(&layer.layout),
                mem::discriminant(&layer.filter),
                output.rank(),
                output.dtype(),
                output.quantization(),
            );
            let family = families.entry(format!("{image:?} {settings:?} {kinds:?}")).or_default();
            if family.first().is_none_or(|&first| flow.stays(&image, first, index)) {
                family.push(index);
            }
        }
    }
    // In half precision, a layer of tiny weights must not hide among the others. A lone layer's weights are not read.
    let suits = |&index: &usize| matches!(&graph.nodes[index].op, Op::Conv(layer) if weights_suit_f16(layer));
    let has_siblings = |family: &Vec<usize>| family.len() > 1;
    let by_range = |family: Vec<usize>| <[Vec<usize>; 2]>::from(family.into_iter().partition(suits));
    families.into_values().filter(has_siblings).flat_map(by_range).filter(has_siblings).collect()
}

/// One layer with the filters of all these.
fn stacked(members: &[FusedConvNode]) -> Option<ConvLayer> {
    let (layers, first) = (|| members.iter().map(|member| &*member.layer), &*members[0].layer);
    let count = |layer: &ConvLayer| layer.conv.parts().0;
    let filters = layers().map(count).sum();
    let weights: Vec<_> = layers().map(|layer| layer.constants()[0]).collect();
    let weights = weights.concat();
    Some(ConvLayer {
        conv: Conv::new(filters, first.conv.parts().1),
        layout: match first.layout {
            FilterLayout::Conv([_, height, width, channels]) => {
                FilterLayout::Conv([filters, height, width, channels])
            }
            FilterLayout::FullyConnected([_, depth]) => FilterLayout::FullyConnected([filters, depth]),
            FilterLayout::Depthwise(_) => return None,
        },
        filter: match first.filter {
            FilterData::I4(_) => FilterData::I4(weights.into()),
            FilterData::I8(_) => FilterData::I8(weights.into()),
            FilterData::F16(_) => FilterData::F16(Bytes::from(weights).into()),
            FilterData::F32(_) => FilterData::F32(Bytes::from(weights).into()),
        },
        scales: layers().flat_map(|layer| layer.scales.iter().copied().cycle().take(count(layer))).collect(),
        bias: stacked_bias(layers().map(|layer| (&layer.bias, count(layer))))?,
        ..first.clone()
    })
}

/// Each bias comes with its layer's number of filters. One that is absent is zeros.
fn stacked_bias<'a>(biases: impl Iterator<Item = (&'a Bias, usize)>) -> Option<Bias> {
    let (mut integers, mut floats, mut filters) = (Vec::new(), Vec::new(), 0);
    for (bias, count) in biases {
        match bias {
            Bias::None => {}
            Bias::I32(bias) => append_at(&mut integers, filters, bias),
            Bias::F32(bias) => append_at(&mut floats, filters, bias),
            Bias::I64(_) => return None,
        }
        filters += count;
    }
    Some(if !integers.is_empty() {
        append_at(&mut integers, filters, &[]);
        Bias::I32(integers)
    } else if !floats.is_empty() {
        append_at(&mut floats, filters, &[]);
        Bias::F32(floats)
    } else {
        Bias::None
    })
}

fn append_at<T: Copy + Default>(list: &mut Vec<T>, start: usize, values: &[T]) {
    list.resize(start, T::default());
    list.extend_from_slice(values);
}
