//! Streaming: a model that slides along time takes only its newest frames, and keeps what it needs of the rest as state.
//!
//! When the window moves on, each row of a layer's output is one that the last run had further on, provided that no
//! padding reaches either. So a layer that *slides* computes only its newest rows. The rest of the model, its *head*,
//! runs as before on buffers that hold the old rows and the new.

mod demand;
mod rewrite;
mod sliding;

use self::demand::Demand;
use self::sliding::Sliding;
use crate::error::Cause;
use crate::graph::{Graph, Node, StreamedInput};
use crate::passes::uses::written;

/// Has `graph` take `frames` at a time along `axis`, or else along the first that a convolution or a pool slides on.
pub(crate) fn stream(graph: &mut Graph, frames: usize, axis: Option<usize>) -> Result<(), Cause> {
    detach_inputs(graph);
    let whole = graph.clone();
    let mut attempts = time_axes(&whole, axis).map(|inputs| Sliding::of(&whole, inputs));
    let Some(first) = attempts.next() else {
        let place = axis.map_or("past its batch".to_owned(), |axis| format!("on axis {axis}"));
        return Err(Cause::Usage(format!(
            "this model cannot stream, since no input has several frames {place}"
        )));
    };
    let sliding = if first.slides_a_window() { None } else { attempts.find(Sliding::slides_a_window) };
    let sliding = sliding.unwrap_or(first);
    let StreamedInput { index, axis, window } = sliding.inputs[0];
    let refusal = |reason| {
        let input = &whole.inputs[index].info;
        let others = (1..input.shape().len()).filter(|&it| it != axis && input.shape()[it] > 1).count();
        let advice = match others {
            0 => "",
            _ => "\nIf time is another axis, name it with --stream-axis, or Options::stream_axis.",
        };
        Cause::Usage(format!(
            "this model cannot stream exactly along axis {axis} of input {index}, {input}: {reason}{advice}"
        ))
    };
    if !(1..=window).contains(&frames) {
        return Err(refusal(format!("a run can take 1 to {window} frames, and not {frames}")));
    }
    let demand = Demand::of(&sliding, frames).map_err(refusal)?;
    rewrite::rewrite(graph, &sliding, &demand, frames).map_err(refusal)?;
    graph.streamed_inputs = sliding.inputs;
    Ok(())
}

/// The inputs that would stream, for each axis that may be time. Inputs go together if they agree on its length.
fn time_axes(graph: &Graph, given: Option<usize>) -> impl Iterator<Item = Vec<StreamedInput>> {
    let shapes = || graph.inputs.iter().map(|port| port.value.shape()).enumerate();
    let mut axes = Vec::new();
    for (_, shape) in shapes().filter(|(_, shape)| !shape.contains(&0)) {
        let is_batch = |axis| axis == 0 && shape.len() > 2;
        for (axis, &window) in shape.iter().enumerate().filter(|&(_, &len)| len > 1) {
            let time = (shape.len(), axis, window);
            if given.map_or(!is_batch(axis), |given| axis == given) && !axes.contains(&time) {
                axes.push(time);
            }
        }
    }
    // Each costs a pass over the graph.
    const MAX_AXES: usize = 16;
    axes.into_iter().take(MAX_AXES).map(move |(rank, axis, window)| {
        let agrees = |shape: &[usize]| shape.len() == rank && shape[axis] == window && !shape.contains(&0);
        shapes()
            .filter(|(_, shape)| agrees(shape))
            .map(|(index, _)| StreamedInput { index, axis, window })
            .collect()
    })
}

/// Gives a buffer of its own to each input that is part of a concatenation, or that a node updates.
fn detach_inputs(graph: &mut Graph) {
    let mut is_written = vec![false; graph.buffers.len()];
    graph.nodes.iter().flat_map(written).for_each(|value| is_written[value.buffer.0] = true);
    let mut copies = Vec::new();
    for index in 0..graph.inputs.len() {
        let shared = graph.inputs[index].value.clone();
        if shared.elements() > 0 && (is_written[shared.buffer.0] || !graph.is_whole(&shared)) {
            let own = graph.add_like(&shared);
            let origin = graph.nodes.first().map_or(rewrite::NO_OPERATOR, |node| node.origin);
            copies.push(Node::copy(origin, own.clone(), shared));
            graph.inputs[index].value = own;
        }
    }
    graph.nodes.splice(..0, copies);
}

/// How a refusal starts.
fn blame(node: &Node) -> String {
    format!("operator {} ({}, to {})", node.origin.1, node.origin.0, node.output)
}
