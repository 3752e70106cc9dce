//! Which models can meet an index out of range or a zero divisor as they run.

use tensorlet::hook::Formula;

use super::Plan;
use crate::graph::{Graph, Node, Op, Value};

impl Plan<'_> {
    /// Whether some inputs may make a run fail. If so, generated code gives a result or a status.
    pub(crate) fn can_fault(&self) -> bool {
        self.graph.nodes.iter().any(|node| can_fault(&self.graph, node))
    }
}

fn can_fault(graph: &Graph, node: &Node) -> bool {
    match (&node.op, &node.inputs[..]) {
        // Constant indices were checked as the model was read.
        (Op::Gather(_), [_, indices]) => !graph.is_constant(indices),
        (Op::Arithmetic(arithmetic), [_, divisor]) => {
            matches!(arithmetic.op.formula, Formula::Quotient(_) | Formula::CheckedDivision(_))
                && may_hold(graph, divisor, arithmetic.op.zero_points[1].into())
        }
        _ => false,
    }
}

/// Whether the integers of `value` may include `number`.
fn may_hold(graph: &Graph, value: &Value, number: i64) -> bool {
    let (size, span) = (value.dtype().size(), value.span());
    let spanned = graph.constant(&value.with_axes([(span.len(), 1)], span.start));
    spanned.is_none_or(|bytes| bytes.chunks(size).any(|element| *element == number.to_le_bytes()[..size]))
}
