//! Turns a convolution down an image one pixel wide into one along a row, which kernels take in long
//! row segments. That changes the order of neither its taps nor its pixels.

use std::sync::Arc;

use tensorlet::op::{Conv, Padding, Window};

use crate::graph::{AnyBound, ConvLayer, FilterLayout, Graph, Node, Op};

pub(super) fn turn_into_rows(graph: &mut Graph) {
    for node in &mut graph.nodes {
        if let Some(turned) = turned(node) {
            *node = turned;
        }
    }
}

fn turned(node: &Node) -> Option<Node> {
    let (Op::Conv(layer), Ok(AnyBound::Conv(bound))) = (&node.op, node.bind()) else { return None };
    let [rows, columns] = bound.op().axes;
    let is_column = [columns.len, columns.size, columns.positions] == [1; 3] && rows.positions > 1;
    if !is_column || node.inputs[0].rank() != 4 || node.output.rank() != 4 {
        return None;
    }

    let swapped = |[down, across]: [usize; 2]| [across, down];
    let (filters, window, groups) = layer.conv.parts();
    let (size, stride, dilation, padding) = window.parts();
    let padding = match padding {
        Padding::Explicit { before, after } => {
            Padding::Explicit { before: swapped(before), after: swapped(after) }
        }
        other => other,
    };
    let window =
        Window::new(swapped(size)).stride(swapped(stride)).dilation(swapped(dilation)).padding(padding);
    let layout = match layer.layout {
        FilterLayout::Conv([filters, height, width, channels]) => {
            FilterLayout::Conv([filters, width, height, channels])
        }
        FilterLayout::Depthwise([height, width, filters]) => {
            FilterLayout::Depthwise([width, height, filters])
        }
        matrix @ FilterLayout::FullyConnected(_) => matrix,
    };
    let layer =
        ConvLayer { conv: Conv::new(filters, window).groups(groups), layout, ..ConvLayer::clone(layer) };
    Some(Node {
        op: Op::Conv(Arc::new(layer)),
        inputs: vec![node.inputs[0].permuted(&[0, 2, 1, 3])],
        output: node.output.permuted(&[0, 2, 1, 3]),
        ..node.clone()
    })
}
