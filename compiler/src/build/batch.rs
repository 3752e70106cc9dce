//! Tells an open batch from an open first axis of time, such as a waveform's. A model marks both alike.

use std::collections::BTreeSet;

use crate::graph::{AnyBound, Graph, Node, Op};

/// Whether an open axis is a batch: whether each of its slices stays apart from the others. `graph_at` imports
/// the model with that axis at some length. `None` if it fails to.
pub(crate) fn is_batch(graph_at: impl Fn(usize) -> Option<Graph>) -> Option<bool> {
    // A length of 1 would not do, since many operators treat it specially.
    let two = Behaviour::of(&graph_at(2)?);
    let three = Behaviour::of(&graph_at(3)?);
    let mut growths =
        two.output_sizes.iter().zip(&three.output_sizes).filter(|(two, three)| two != three).peekable();
    Some(
        two.reaches == three.reaches
            && growths.peek().is_some()
            && growths.all(|(two, three)| 3 * two == 2 * three),
    )
}

/// What is compared between two lengths of the axis.
struct Behaviour {
    /// Each grows in proportion to a batch, unless the output is a constant.
    output_sizes: Vec<usize>,
    /// Each operator's index and [`reach`]. No reach grows with a batch.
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
