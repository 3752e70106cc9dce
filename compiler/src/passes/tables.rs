//! Turns any elementwise function from 8 bits to 8 bits into one lookup, however many nodes it takes.

use std::collections::HashMap;

use tensorlet::DType;
use tensorlet::op::Lookup;

use crate::graph::{BufferId, Bytes, Content, Graph, MapOp, Node, Op, Value, recipe};
use crate::interpreter::Interpreter;

pub(crate) const ENTRIES: usize = 256;

/// A buffer whose every element is a function of the quantised value at the same index of `root`.
#[derive(Clone)]
struct Function {
    root: Value,
    /// The result for each byte in turn.
    table: Bytes,
}

pub(super) fn tabulate(graph: &mut Graph) {
    let mut functions = HashMap::new();
    for index in 0..graph.nodes.len() {
        let node = graph.nodes[index].clone();
        let is_whole = graph.is_computed(&node.output) && graph.is_whole(&node.output);
        let Some(function) = is_whole.then(|| function_of(graph, &functions, &node)).flatten() else {
            continue;
        };
        let Node { origin, name, unrolled, op, inputs, output } = node;
        let is_one_already = inputs.contains(&function.root)
            && matches!(op, Op::Lookup(_) | Op::Convert(_) | Op::Map(MapOp::Copy));
        if let Some(root) = function.root.reshaped(output.shape()).filter(|_| is_8_bit(&output)) {
            let (op, inputs) = match function.table.iter().copied().eq(0..=u8::MAX) {
                true => (Op::Map(MapOp::Copy), vec![root]),
                false if is_one_already => (op, inputs),
                false => {
                    let table = graph.add(
                        output.dtype(),
                        &[ENTRIES],
                        None,
                        Content::Constant(function.table.clone()),
                    );
                    (Op::Lookup(recipe!(Lookup::bytes())), vec![root, table])
                }
            };
            graph.nodes[index] = Node { origin, name, unrolled, op, inputs, output: output.clone() };
        }
        functions.insert(output.buffer, function);
    }
}

/// The result for each byte in turn, of a node that is a function of one 8-bit input.
pub(crate) fn of_one_node(graph: &Graph, node: &Node) -> Option<Bytes> {
    function_of(graph, &HashMap::new(), node).map(|function| function.table)
}

fn is_8_bit(value: &Value) -> bool {
    matches!(value.dtype(), DType::I8 | DType::U8)
}

/// Runs the node on every quantised value, if all its inputs are functions of one root, or single constants.
fn function_of(graph: &Graph, functions: &HashMap<BufferId, Function>, node: &Node) -> Option<Function> {
    if !node.op.is_elementwise() {
        return None;
    }
    let (mut trial, mut root) = (Graph::default(), None::<Value>);
    let mut inputs = Vec::new();
    for (position, input) in node.inputs.iter().enumerate() {
        let is_table = matches!(node.op, Op::Lookup(_)) && position == 1;
        let (shape, bytes) = if is_table {
            (input.shape().to_vec(), graph.constant(input)?)
        } else if graph.is_constant(input) && input.span().len() == 1 {
            (vec![1], graph.constant(&input.with_axes([], input.offset()))?)
        } else {
            let function =
                known(graph, functions, input).filter(|_| input.elements() == node.output.elements())?;
            if *root.get_or_insert_with(|| function.root.clone()) != function.root {
                return None;
            }
            (vec![ENTRIES], function.table)
        };
        inputs.push(trial.add(input.dtype(), &shape, None, Content::Constant(bytes)));
    }
    let (root, output) = (root?, trial.add(node.output.dtype(), &[ENTRIES], None, Content::Computed));
    let mut interpreter = Interpreter::default();
    interpreter.run(&trial, &Node { inputs, output: output.clone(), ..node.clone() }).ok()?;
    Some(Function { root, table: interpreter.0.remove(&output.buffer)?.into() })
}

/// Quantised values that are no function of others are their own root. State is none, since it may change.
fn known(graph: &Graph, functions: &HashMap<BufferId, Function>, value: &Value) -> Option<Function> {
    let own = || Function { root: value.clone(), table: (0..=u8::MAX).collect::<Vec<_>>().into() };
    let function = functions.get(&value.buffer).filter(|_| graph.is_whole(value)).cloned();
    function.or_else(|| (is_8_bit(value) && graph.is_computed(value)).then(own))
}
