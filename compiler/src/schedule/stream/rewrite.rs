//! Gives each series a buffer for the rows that a run reads, and state for those that the next run reads again.

use std::collections::HashMap;
use std::ops::Range;

use super::blame;
use super::demand::{Demand, Rows};
use super::sliding::{Role, Sliding};
use crate::graph::{BufferId, Content, Graph, Node, Origin, TensorInfo, Value};
use crate::interpreter::Interpreter;
use crate::schedule::rows::RowAxis;

/// For the copies of a model that has no node.
pub(super) const NO_OPERATOR: Origin = ("INPUT", 0);

/// The rows of a series that a run has.
struct Held {
    axis: RowAxis,
    rows: Range<isize>,
    /// As `[blocks, rows, pitch]`.
    buffer: Value,
    /// It has the rows that are not fresh, if there are any.
    state: Option<Value>,
}

impl Held {
    /// `history` has the series for the window that comes before the first frame.
    fn new(graph: &mut Graph, like: &Value, axis: RowAxis, rows: &Rows, history: &[u8]) -> Self {
        let (held, fresh) = (rows.held.clone(), rows.fresh().len());
        let mut add = |rows, content| {
            graph.add(like.dtype(), &[axis.blocks, rows, axis.pitch], like.quantization(), content)
        };
        let row_bytes = axis.pitch * like.dtype().size();
        let kept = (held.start.cast_unsigned() + fresh) * row_bytes..held.end.cast_unsigned() * row_bytes;
        let first_values = history.chunks(axis.rows * row_bytes).flat_map(|block| &block[kept.clone()]);
        let first_values = Content::State(Vec::from_iter(first_values.copied()).into());
        let state = (held.len() > fresh).then(|| add(held.len() - fresh, first_values));
        Self { axis, buffer: add(held.len(), Content::Computed), rows: held, state }
    }

    fn place(&self, value: &Value) -> Value {
        self.axis.moved(value, self.buffer.buffer, &self.rows)
    }

    /// The copies that follow the fresh rows: of the older ones from the state, and of the newest back to it.
    fn exchange(&self, origin: Origin) -> impl Iterator<Item = Node> {
        self.state.iter().flat_map(move |state| {
            let kept = state.shape()[1];
            let [oldest, newest] =
                [0, self.rows.len() - kept].map(|first| self.buffer.narrowed(1, first, kept));
            [Node::copy(origin, state.clone(), oldest), Node::copy(origin, newest, state.clone())]
        })
    }
}

/// `graph` starts as a copy of the one that `sliding` is of.
pub(super) fn rewrite(
    graph: &mut Graph,
    sliding: &Sliding<'_>,
    demand: &Demand,
    frames: usize,
) -> Result<(), String> {
    let (whole, history) = (sliding.graph, history(sliding)?);
    let (mut nodes, mut held) = (Vec::new(), HashMap::<BufferId, Held>::new());
    let hold = |graph: &mut Graph, value: &Value| {
        let id = &value.buffer;
        Held::new(graph, value, sliding.series[id].axis, &demand.0[id], &history.0[id])
    };
    for input in &sliding.inputs {
        let (info, window) = (&whole.inputs[input.index].info, &whole.inputs[input.index].value);
        let rows = hold(graph, window);
        let newest = rows.place(&window.narrowed(input.axis, input.window - frames, frames));
        let reads = |node: &&Node| node.inputs.iter().any(|it| it.buffer == window.buffer);
        let origin = whole.nodes.iter().find(reads).map_or(NO_OPERATOR, |node| node.origin);
        let value = if rows.state.is_some() { graph.add_like(&newest) } else { newest.clone() };
        nodes.extend(rows.state.is_some().then(|| Node::copy(origin, value.clone(), newest)));
        nodes.extend(rows.exchange(origin));
        let port = &mut graph.inputs[input.index];
        port.info = TensorInfo::of(&value, info.name().to_owned());
        port.info.set_quantization(info.quantization());
        port.value = value;
        held.insert(window.buffer, rows);
    }

    let slides = whole.nodes.iter().zip(&sliding.roles).enumerate();
    let slides = slides.filter(|(_, (_, role))| matches!(role, Role::Slides(_)));
    let last_writers: HashMap<_, _> = slides.map(|(index, (node, _))| (node.output.buffer, index)).collect();
    let place = |held: &HashMap<_, Held>, value: Value| match held.get(&value.buffer) {
        Some(rows) if value.elements() > 0 => rows.place(&value),
        _ => value,
    };
    for (index, (node, role)) in whole.nodes.iter().zip(&sliding.roles).enumerate() {
        let output = node.output.buffer;
        match (role, demand.0.get(&output)) {
            (Role::Head, _) => {
                let inputs = node.inputs.iter().map(|input| place(&held, input.clone())).collect();
                nodes.push(Node { inputs, ..node.clone() });
            }
            (Role::Slides(slide), Some(rows)) => {
                held.entry(output).or_insert_with(|| hold(graph, &node.output));
                let part =
                    slide.cuttable.part(slide.axis, slide.indices(rows.fresh()), |_, it| place(&held, it));
                nodes.push(part.ok_or_else(|| format!("{} cannot run on only some frames", blame(node)))?);
                if last_writers[&output] == index {
                    nodes.extend(held[&output].exchange(node.origin));
                }
            }
            _ => {}
        }
    }
    graph.outputs.iter_mut().for_each(|port| port.value = place(&held, port.value.clone()));
    graph.nodes = nodes;
    Ok(())
}

/// Every series, for a window whose frames all stand for zero.
fn history(sliding: &Sliding<'_>) -> Result<Interpreter, String> {
    let (graph, mut interpreter) = (sliding.graph, Interpreter::default());
    for input in &sliding.inputs {
        let port = &graph.inputs[input.index];
        let zero = i64::from(port.info.quantization().map_or(0, |params| params.zero_point())).to_le_bytes();
        interpreter
            .0
            .insert(port.value.buffer, zero[..port.value.dtype().size()].repeat(port.value.elements()));
    }
    for (node, _) in graph.nodes.iter().zip(&sliding.roles).filter(|(_, role)| !matches!(role, Role::Head)) {
        interpreter.run(graph, node).map_err(|error| {
            format!("{} fails on the zeros that come before the first frame: {error}", blame(node))
        })?;
    }
    Ok(interpreter)
}
