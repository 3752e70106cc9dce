//! Has each convolution do the activation, the residual addition and the conversion that follow it.

use std::cmp::Reverse;
use std::sync::Arc;

use tensorlet::hook::{Function, Residual};
use tensorlet::op::{Binary, Math, Unary};
use tensorlet::{Activation, DType};

use super::dataflow::Dataflow;
use crate::graph::{Content, FusedConvNode, Graph, MapOp, Node, Op, Value};
use crate::passes::{Relocation, tables};
use crate::schedule::kernels::Accepts;

/// A layer with no more channels than this gathers its image an element at a time, whatever the strides.
const GATHERED_CHANNELS: usize = 4;

pub(super) fn attach(graph: &mut Graph, accepts: Accepts<'_>) {
    let (mut flow, nothing) = (Dataflow::of(graph), graph.nothing());
    for index in 0..graph.nodes.len() {
        if let Some(fused) = FusedConvNode::of(&graph.nodes[index]) {
            // Even with no epilogue, so that it may work within a concatenation.
            let gathering =
                past_copy(graph, &flow, index, &fused).map(|(copy, it)| (copy, it.into_node(&nothing)));
            if let Some((copy, node)) =
                gathering.filter(|(_, node)| node.operands_are_apart() && accepts(node))
            {
                flow.absorb(copy, &[], &[]);
                graph.nodes[index] = node;
            } else if let Some(node) = Some(fused.into_node(&nothing)).filter(|node| accepts(node)) {
                graph.nodes[index] = node;
            }
        } else if graph.nodes[index].op.is_elementwise() {
            let inputs = graph.nodes[index].inputs.clone();
            let writer =
                |(position, input)| Some((flow.elementwise_source(graph, index, &inputs, input)?, position));
            let mut writers: Vec<_> = inputs.iter().enumerate().filter_map(writer).collect();
            // The later of two layers, so that the earlier's input is not kept waiting.
            writers.sort_by_key(|&(writer, _)| Reverse(writer));
            for (writer, position) in writers {
                if graph.nodes[writer].inputs.iter().all(|input| flow.stays(input, writer, index))
                    && let Some(node) =
                        followed_by(graph, writer, index, position).map(|it| it.into_node(&nothing))
                    && node.operands_are_apart()
                    && accepts(&node)
                {
                    flow.absorb(writer, &graph.nodes[writer].inputs, &inputs);
                    graph.nodes[index] = node;
                    break;
                }
            }
        }
    }
    flow.remove_absorbed(graph);
}

/// A first layer that reads its image from before the copy that put the channels last, and the index of that copy.
fn past_copy(
    graph: &Graph,
    flow: &Dataflow,
    index: usize,
    conv: &FusedConvNode,
) -> Option<(usize, FusedConvNode)> {
    let image = Some(&conv.image)
        .filter(|image| image.rank() > 2 && image.shape().last() <= Some(&GATHERED_CHANNELS))?;
    let writer = flow.sole_writer(graph, index, image)?;
    let Node { op: Op::Map(MapOp::Copy), inputs, output, .. } = &graph.nodes[writer] else { return None };
    let image = Relocation::new(graph, output, &inputs[0])?.apply(image)?;
    flow.stays(&image, writer, index).then(|| (writer, FusedConvNode { image, ..conv.clone() }))
}

/// The convolution that is node `conv`, doing the work of node `next` too, whose input at `position` is its result.
fn followed_by(graph: &mut Graph, conv: usize, next: usize, position: usize) -> Option<FusedConvNode> {
    let (mut fused, next) = (FusedConvNode::of(&graph.nodes[conv])?, graph.nodes[next].clone());
    let (result, results) = (&next.inputs[position], fused.output.clone());
    // One of the next node's operands, with the axes of the convolution's results.
    let aligned = |graph: &Graph, operand: &Value| {
        let places = Relocation::new(graph, result, operand)?.apply(&results)?;
        let channels_are_adjacent =
            |it: &Value| it.shape().last() == Some(&1) || it.strides().last() == Some(&1);
        let is_quick = channels_are_adjacent(&places) && places.long_axes().all(|(_, stride)| stride > 0);
        is_quick.then(|| operand.placed_like(&places))
    };
    let other = next.inputs.get(1 - position.min(1)).filter(|it| it.buffer != result.buffer);
    let epilogue = &mut Arc::make_mut(&mut fused.layer).fused.as_mut()?.epilogue;
    match (&next.op, epilogue.function, epilogue.residual) {
        (&Op::Map(MapOp::Math(math)), None, None) => epilogue.function = Some(Function::Math(math)),
        (Op::Map(MapOp::Binary(Binary::Add)), _, None) if result.dtype() == DType::F32 => {
            fused.residual = Some(aligned(graph, other?)?);
            epilogue.residual = Some(Residual::Float(Activation::None));
        }
        (op, _, Some(Residual::Float(Activation::None))) => {
            epilogue.residual = Some(Residual::Float(activation(op)?))
        }
        (Op::Add(add), _, None) if other.is_some_and(|other| other.elements() == result.elements()) => {
            let mut add = Some(add.op).filter(|add| position == 0 || !add.subtracts)?;
            add.terms.rotate_left(position);
            fused.residual = Some(aligned(graph, other?)?);
            epilogue.residual = Some(Residual::Quantized(add));
        }
        (_, _, None) if matches!(result.dtype(), DType::I8 | DType::U8) => {
            let (function, size) = (tables::of_one_node(graph, &next)?, next.output.dtype().size());
            let table = match &fused.table {
                None => function,
                Some(earlier) => {
                    let entry = |&byte: &u8| &function[usize::from(byte) * size..][..size];
                    graph.constant(earlier)?.iter().flat_map(entry).copied().collect::<Vec<_>>().into()
                }
            };
            fused.table =
                Some(graph.add(next.output.dtype(), &[tables::ENTRIES], None, Content::Constant(table)));
            epilogue.function = Some(Function::Table);
        }
        _ => return None,
    }
    Some(FusedConvNode { name: next.name, output: aligned(graph, &next.output)?, ..fused })
}

/// The activation that does what `op` does to a float.
fn activation(op: &Op) -> Option<Activation> {
    let limits = match *op {
        Op::Map(MapOp::Unary(Unary::Relu)) => return Some(Activation::Relu),
        Op::Map(MapOp::Math(Math::Clamp(low, high))) => (low as f32, high as f32),
        _ => return None,
    };
    [Activation::Relu, Activation::Relu6, Activation::ReluN1To1].into_iter().find(|it| it.limits() == limits)
}
