//! Tells an open batch from a first axis of time, such as that of a waveform. The file marks both alike.

use std::collections::BTreeSet;

use super::importer::Importer;
use super::refusal::Result;
use super::{ports, read};
use crate::Options;
use crate::graph::{AnyBound, Bytes, Graph, Node, Op};

/// Whether the open first axes of the inputs may be taken for a batch. Stored shapes may be placeholders, so this
/// reads the model at two lengths, and sees whether each slice stays apart from the others.
pub(super) fn is_batched(file: &Bytes, options: &Options) -> Result<bool> {
    let inputs = ports::declared_inputs(&Importer::new(file, options)?, options, true)?;
    let open: Vec<_> = inputs.iter().map(|(_, input)| input).filter(|input| input.has_open_batch).collect();
    if options.batch.is_some() || open.is_empty() {
        return Ok(true);
    }
    let behaviour_at = |first: usize| {
        let mut options = options.clone();
        for (position, (_, input)) in inputs.iter().enumerate() {
            let mut shape = options
                .input_shapes
                .remove(&position)
                .filter(|given| input.allows(given))
                .unwrap_or_else(|| input.shape.clone());
            if input.has_open_batch {
                shape[0] = first;
            }
            options.input_shapes.insert(position, shape);
        }
        read(file, &options, true).ok().map(|graph| Behaviour::of(&graph))
    };
    // Lowering treats a length of 1 specially.
    let Some((two, three)) = behaviour_at(2).and_then(|two| Some((two, behaviour_at(3)?))) else {
        // A batch may be fixed at 1 within the model, but a waveform is simply too short.
        return Ok(open.iter().any(|input| input.shape.len() > 1));
    };
    let mut growths =
        two.output_sizes.iter().zip(&three.output_sizes).filter(|(two, three)| two != three).peekable();
    Ok(two.reaches == three.reaches
        && growths.peek().is_some()
        && growths.all(|(two, three)| 3 * two == 2 * three))
}

/// What changes with an axis, or stays the same, if that axis is a batch.
struct Behaviour {
    /// Each grows in proportion, unless it is a constant.
    output_sizes: Vec<usize>,
    /// Each operator's index and [`reach`]. None grows.
    reaches: BTreeSet<(usize, usize)>,
}

impl Behaviour {
    fn of(graph: &Graph) -> Self {
        Self {
            output_sizes: graph.outputs.iter().map(|output| output.info.elements()).collect(),
            reaches: graph.nodes.iter().filter_map(|node| Some((node.origin.1, reach(node)?))).collect(),
        }
    }
}

/// The extent of the axes along which a node mixes its input's elements.
fn reach(node: &Node) -> Option<usize> {
    let input = node.inputs.first()?;
    let windows = match (&node.op, node.bind().ok()?) {
        (Op::Reduce(..) | Op::Find(..) | Op::Sum(_), _) => {
            return input.elements().checked_div(node.output.elements());
        }
        (Op::Softmax(_) | Op::FloatSoftmax | Op::L2Normalize(_) | Op::Matmul | Op::QuantizedMatmul(_), _) => {
            return input.shape().last().copied();
        }
        // The steps: its third input is the hidden state.
        (Op::Lstm(_), _) => return node.output.elements().checked_div(node.inputs.get(2)?.elements()),
        (_, AnyBound::Conv(conv)) => conv.op().axes,
        (_, AnyBound::Pool(pool)) => pool.op().axes,
        _ => return None,
    };
    Some(windows.iter().filter(|axis| axis.size > 1).map(|axis| axis.len).product())
}
