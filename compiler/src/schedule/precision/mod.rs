//! Has a float model's layers compute on `f16`, with their activations stored as that.
//!
//! A value is stored as `f16` only on its way into a layer, which would round it anyway. Masks and ports stay `f32`, and
//! every kernel sums in `f32`. Casts cost nothing where a convolution or a chain can do them.

mod classes;
mod roles;

use std::collections::HashMap;
use std::mem;

use tensorlet::hook::{Kernels, Link};
use tensorlet::{DType, f16};

use self::classes::halved_buffers;
use self::roles::{Role, roles};
use super::fusion::chains::Draft;
use super::kernels::Accepts;
use super::{choose_fused_conv, half_range};
use crate::graph::{BufferId, Bytes, Content, Graph, MapOp, Node, Op, Value};
use crate::passes::copies;
use crate::passes::uses::written;

/// It comes after [`fuse`](super::fuse), whose convolutions it halves.
pub(crate) fn halve(graph: &mut Graph, kernels: &impl Kernels) {
    halve_for(graph, &|node| choose_fused_conv(kernels, node).is_some());
}

fn halve_for(graph: &mut Graph, accepts: Accepts<'_>) {
    graph.subgraphs_mut().for_each(|subgraph| halve_for(subgraph, accepts));
    let roles = roles(graph);
    let is_halved = halved_buffers(graph, &roles);
    let nodes = mem::take(&mut graph.nodes);
    for (buffer, _) in graph.buffers.iter_mut().zip(&is_halved).filter(|&(_, &is_halved)| is_halved) {
        buffer.element_bytes = DType::F16.size();
    }
    let mut rewriter = Rewriter { graph, accepts, constants: HashMap::new(), casts: HashMap::new() };
    for (node, roles) in nodes.into_iter().zip(roles) {
        rewriter.add(node, &roles, &is_halved);
    }
    // A float16 model's own casts at its ports are now copies.
    copies::read_sources_where(graph, copies::between_settled_buffers(graph));
    copies::write_destinations_where(graph, copies::between_settled_buffers(graph));
}

struct Rewriter<'a> {
    graph: &'a mut Graph,
    accepts: Accepts<'a>,
    /// The halved twin of each constant buffer that has one.
    constants: HashMap<BufferId, BufferId>,
    /// The last cast of each buffer that has not been written since.
    casts: HashMap<BufferId, Node>,
}

impl Rewriter<'_> {
    fn add(&mut self, original: Node, roles: &[Role], is_halved: &[bool]) {
        let draft = Draft::of(self.graph, &original);
        let mut node = original.clone();
        let is_half = |value: &Value| is_halved.get(value.buffer.0) == Some(&true);
        let has_halves = node.values().any(is_half);
        if let Some(chain) = draft.filter(|_| has_halves).and_then(|draft| draft.replacing(&node)) {
            node = chain;
        }
        node.values_mut().filter(|value| is_half(value)).for_each(|value| *value = value.retyped(DType::F16));

        if roles.contains(&Role::Image) {
            node = node.in_half_precision();
            if node.inputs[0].dtype() == DType::F32 && !(self.accepts)(&node) {
                node.inputs[0] = self.halved(&node, 0);
            }
        }
        for (index, &role) in roles.iter().enumerate().take(node.inputs.len()) {
            let follows_output =
                role == Role::Tied || (role == Role::Copied && self.graph.is_constant(&node.inputs[index]));
            if role == Role::Half || (follows_output && node.output.dtype() == DType::F16) {
                node.inputs[index] = self.halved(&node, index);
            }
        }
        for value in written(&original) {
            self.casts.remove(&value.buffer);
        }
        if roles.last() == Some(&Role::Half) && node.output.dtype() == DType::F32 {
            let halves = self.graph.add(DType::F16, node.output.shape(), None, Content::Computed);
            self.graph.nodes.push(Node { output: halves.clone(), name: None, ..node.clone() });
            (node.op, node.inputs) = (Op::Map(MapOp::Copy), vec![halves]);
        }
        self.graph.nodes.push(as_copy_or_cast(node));
    }

    /// One of a node's inputs as `f16`, by way of a cast before the node if need be.
    fn halved(&mut self, node: &Node, index: usize) -> Value {
        let input = &node.inputs[index];
        if input.dtype() == DType::F16 {
            return input.clone();
        }
        if let Content::Constant(bytes) = self.graph[input.buffer].content.clone() {
            let buffer = *self.constants.entry(input.buffer).or_insert_with(|| {
                let halves: Vec<_> = half_range::floats(&bytes).map(f16::from_f32).collect();
                let len = halves.len();
                self.graph.add(DType::F16, &[len], None, Content::Constant(Bytes::of_elements(halves))).buffer
            });
            let mut twin = input.retyped(DType::F16);
            twin.buffer = buffer;
            return twin;
        }
        // An axis that only repeats is not copied.
        let repeats = (0..input.rank()).filter(|&axis| input.strides()[axis] == 0 && input.shape()[axis] > 1);
        let once = repeats.fold(input.clone(), |value, axis| value.narrowed(axis, 0, 1));
        let is_alike = |cast: &&Node| cast.inputs[0] == once && cast.unrolled == node.unrolled;
        let halves = self.casts.get(&once.buffer).filter(is_alike).map(|cast| cast.output.clone());
        let halves = halves.unwrap_or_else(|| {
            let output = self.graph.add(DType::F16, once.shape(), None, Content::Computed);
            let (op, inputs) = (Op::Map(MapOp::Copy), vec![once]);
            let cast =
                as_copy_or_cast(Node { name: None, op, inputs, output: output.clone(), ..node.clone() });
            self.casts.insert(input.buffer, cast.clone());
            self.graph.nodes.push(cast);
            output
        });
        halves.broadcast(input.shape()).unwrap_or(halves)
    }
}

/// A node that only moves floats is a copy if its two sides have one type, and else a chain, which sees an overflow.
fn as_copy_or_cast(node: Node) -> Node {
    let sides = node.inputs.first().map(|input| [input.dtype(), node.output.dtype()]);
    match (&node.op, sides) {
        (Op::Map(MapOp::Copy), Some([DType::F16, DType::F32] | [DType::F32, DType::F16])) => {
            Draft::cast(&node.inputs[0]).replacing(&node).unwrap_or(node)
        }
        (Op::Chain(chain), Some([DType::F16, DType::F16])) if matches!(chain.op.links(), [Link::Load(_)]) => {
            Node { op: Op::Map(MapOp::Copy), inputs: node.inputs[..1].to_vec(), ..node }
        }
        _ => node,
    }
}
