//! What each op asks of the types of its operands in half precision.

use tensorlet::DType;
use tensorlet::hook::Term;

use crate::graph::{AnyBound, Graph, MapOp, Node, Op, Value};
use crate::schedule::fusion::chains::Draft;
use crate::schedule::half_range::{LARGE, Ranges};

/// With fewer multiply-adds for each element of an operand, a layer is not worth a cast.
const FEWEST_PRODUCTS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It keeps its type.
    Fixed,
    /// Either type will do.
    Any,
    /// Either will do, and `f16` saves traffic if the node's output is rounded to that anyway.
    Follows,
    /// Either will do, and `f16` is what the model itself asks for.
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

use Role::{Any, Copied, Fixed, Follows, Half, Image, Preferred, Tied};

/// For each node, the role of each input and then of the output.
pub(super) fn roles(graph: &Graph) -> Vec<Vec<Role>> {
    let flags = vec![false; graph.buffers.len()];
    let mut pass = Pass { graph, ranges: Ranges::default(), is_rounded: flags.clone(), is_masked: flags };
    graph.nodes.iter().map(|node| pass.visit(node)).collect()
}

struct Pass<'g> {
    graph: &'g Graph,
    ranges: Ranges,
    /// By buffer: it depends on something in `f16`.
    is_rounded: Vec<bool>,
    /// By buffer: a large constant may have reached it through elementwise ops.
    is_masked: Vec<bool>,
}

impl Pass<'_> {
    fn visit(&mut self, node: &Node) -> Vec<Role> {
        let mut roles = self.of_op(node);
        let would_spoil = |(input, role): (&Value, &Role)| {
            matches!(role, Half | Image | Tied | Copied) && !self.ranges.suits_f16(self.graph, input)
        };
        if node.inputs.iter().zip(&roles).any(would_spoil) {
            roles.fill(Fixed);
        }

        let is_rounded = |value: &Value| value.dtype() == DType::F16 || self.is_rounded[value.buffer.0];
        let rounds = roles.contains(&Half) || roles.contains(&Image) || node.inputs.iter().any(is_rounded);
        // What no layer has touched keeps its digits: it may be an index, or have a large offset.
        if !rounds && matches!(node.op, Op::LayerNorm(_) | Op::RmsNorm(_)) {
            roles.fill(Fixed);
        }
        for (input, role) in node.inputs.iter().zip(&mut roles) {
            *role = match *role {
                Any | Follows if !rounds => Fixed,
                Follows if !is_rounded(input) => Any,
                role => role,
            };
        }
        if self.passes_mask_on(node) {
            self.is_masked[node.output.buffer.0] = true;
            roles[node.inputs.len()] = Fixed;
        }
        self.is_rounded[node.output.buffer.0] |= rounds;
        roles
    }

    fn of_op(&mut self, node: &Node) -> Vec<Role> {
        let (graph, operands) = (self.graph, node.inputs.len() + 1);
        let is_float = |value: &Value| value.dtype() == DType::F32;
        let is_cast_of_halves =
            matches!(node.op, Op::Map(MapOp::Cast)) && node.values().any(|it| it.dtype() == DType::F16);
        let roles = match &node.op {
            _ if is_cast_of_halves && node.values().any(is_float) => vec![Preferred; operands],
            Op::Chain(_) => vec![Any; operands],
            _ if !is_float(&node.output) => vec![Fixed; operands],
            Op::Conv(layer)
                if layer.fused.is_some()
                    && is_float(&node.inputs[0])
                    && self.ranges.weights_suit_f16(layer)
                    && (layer.conv.parts().2 > 1 || !is_light(graph, node)) =>
            {
                vec![Image, Follows, Fixed, Any]
            }
            Op::Contract if is_light(graph, node) => vec![Tied; operands],
            Op::Contract => vec![Half, Half, Any],
            Op::Attention(attention) => {
                let role = if is_light(graph, node) { Tied } else { Half };
                // With no mask, the query stands in for one.
                vec![role, role, role, if attention.op.has_mask { Fixed } else { role }, role]
            }
            Op::Reduce(..) => vec![Follows, Any],
            Op::Map(MapOp::Copy) if is_float(&node.inputs[0]) => vec![Copied; operands],
            Op::Pool(_) | Op::Resize(_) | Op::LayerNorm(_) | Op::RmsNorm(_) => vec![Tied; operands],
            Op::Gather(_) => vec![Tied, Fixed, Tied],
            _ if Draft::of(graph, node).is_some() => vec![Any; operands],
            _ => vec![Fixed; operands],
        };
        node.values().zip(roles).map(|(value, role)| if is_float(value) { role } else { Fixed }).collect()
    }

    fn passes_mask_on(&mut self, node: &Node) -> bool {
        let terms = match &node.op {
            Op::Map(MapOp::Copy) => return self.is_masked[node.inputs[0].buffer.0],
            Op::Chain(chain) if chain.op.links().iter().flat_map(|link| link.terms()).any(is_large) => {
                return true;
            }
            Op::Chain(_) | Op::Map(_) => &node.inputs[..],
            // The residual.
            Op::Conv(_) => node.inputs.get(1..2).unwrap_or_default(),
            _ => &[],
        };
        terms
            .iter()
            .any(|term| self.is_masked[term.buffer.0] || self.ranges.is_large_constant(self.graph, term))
    }
}

fn is_large(term: Term) -> bool {
    matches!(term, Term::Constant(value) if value.abs() > LARGE)
}

/// Whether a cast would take about as long as the layer itself, as for one query over a cache of keys, or for the outer
/// product of positions and frequencies.
fn is_light(graph: &Graph, node: &Node) -> bool {
    let depth = node.bind().as_ref().map_or(0, AnyBound::macs_per_output);
    let inputs = node.inputs.iter().filter(|input| !graph.is_constant(input));
    let mut sizes = inputs.chain([&node.output]).map(|it| it.elements().min(it.span().len()));
    sizes.any(|size| node.output.elements().saturating_mul(depth) / FEWEST_PRODUCTS < size)
}
