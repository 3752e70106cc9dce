//! What each op asks of the types of its operands in half precision.

use std::collections::HashMap;

use tensorlet::{DType, f16};

use crate::graph::{Content, ConvLayer, Graph, MapOp, Node, Op, Value};
use crate::schedule::fusion::chains::Draft;

/// With fewer multiply-adds for each element of an input, a layer is not worth a cast of that input.
const FEWEST_PRODUCTS: usize = 8;
/// A filter whose greatest weight is less would lose most of its digits among the subnormal numbers.
const LEAST_PEAK: f32 = 1.0 / 1024.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It keeps its type.
    Fixed,
    /// Either type will do.
    Any,
    /// Either will do, and `f16` saves traffic.
    Preferred,
    /// It must be `f16`, by way of a cast if its buffer is not.
    Half,
    /// As `Half`, for the input of a convolution, which may do the cast itself.
    Image,
    /// It has the type of the node's other tied operands, of which the output is one.
    Tied,
    /// As `Tied`, but the node can cast if either side must be `f32`.
    Copied,
}

/// For each node, the role of each input and then of the output.
pub(super) fn roles(graph: &Graph) -> Vec<Vec<Role>> {
    // A loop's iterations share their weights, which are read only once.
    let mut verdicts = HashMap::new();
    let mut suits = |layer: &ConvLayer| {
        *verdicts.entry(layer.constants().map(<[u8]>::as_ptr)).or_insert_with(|| weights_suit_f16(layer))
    };
    graph.nodes.iter().map(|node| roles_of(graph, node, &mut suits)).collect()
}

fn roles_of(graph: &Graph, node: &Node, suits: &mut dyn FnMut(&ConvLayer) -> bool) -> Vec<Role> {
    use Role::{Any, Copied, Fixed, Half, Image, Preferred, Tied};
    let (operands, is_float) = (node.inputs.len() + 1, |value: &Value| value.dtype() == DType::F32);
    let is_cast_of_halves =
        matches!(node.op, Op::Map(MapOp::Cast)) && node.values().any(|it| it.dtype() == DType::F16);
    let roles = match &node.op {
        _ if is_cast_of_halves && node.values().any(is_float) => vec![Preferred; operands],
        Op::Chain(_) => vec![Any; operands],
        _ if !is_float(&node.output) => return vec![Fixed; operands],
        Op::Conv(layer) if layer.fused.is_some() && is_float(&node.inputs[0]) && suits(layer) => {
            let is_light = layer.conv.parts().2 == 1 && is_light(graph, node);
            if is_light { vec![Fixed; operands] } else { vec![Image, Preferred, Fixed, Preferred] }
        }
        Op::Contract if is_light(graph, node) => vec![Tied; operands],
        Op::Contract => vec![Half, Half, Any],
        Op::Attention(_) => {
            let role = if is_light(graph, node) { Tied } else { Half };
            vec![role, role, role, if node.inputs[3] == node.inputs[0] { role } else { Fixed }, role]
        }
        Op::Reduce(..) => vec![Any; operands],
        Op::Map(MapOp::Copy) if is_float(&node.inputs[0]) => vec![Copied; operands],
        Op::Pool(_) | Op::Resize(_) | Op::LayerNorm(_) | Op::RmsNorm(_) => vec![Tied; operands],
        Op::Gather(_) => vec![Tied, Fixed, Tied],
        _ if Draft::of(graph, node).is_some() => vec![Any; operands],
        _ => vec![Fixed; operands],
    };
    node.values().zip(roles).map(|(value, role)| if is_float(value) { role } else { Fixed }).collect()
}

/// Whether a cast would take about as long as the layer itself, as for one query over a cache of keys.
fn is_light(graph: &Graph, node: &Node) -> bool {
    let products =
        node.bind().map_or(0, |bound| node.output.elements().saturating_mul(bound.macs_per_output()));
    let mut inputs = node.inputs.iter().filter(|input| !graph.is_constant(input));
    inputs.any(|input| products / FEWEST_PRODUCTS < input.elements().min(input.span().len()))
}

fn weights_suit_f16(layer: &ConvLayer) -> bool {
    let scale = layer.scales.iter().fold(0.0_f32, |peak, scale| peak.max(scale.abs()));
    let peak = layer.filter.peak(layer.zero_point) * scale;
    peak == 0.0 || (LEAST_PEAK..=f16::MAX.to_f32()).contains(&peak)
}

/// Whether no finite number of a constant's buffer becomes infinite.
pub(super) fn fits_f16(graph: &Graph, constant: &Value) -> bool {
    let Content::Constant(bytes) = &graph[constant.buffer].content else { return false };
    floats(bytes).all(|value| !value.is_finite() || value.abs() <= f16::MAX.to_f32())
}

pub(super) fn floats(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes))
}
