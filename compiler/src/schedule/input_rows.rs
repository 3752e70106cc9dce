//! Has the model's input arrive through a function of the user's, so that it need not be whole if it is read in bands.

use crate::error::Cause;
use crate::graph::{Custom, Graph, Opaque};

/// Puts a call of the function in the place of the only input.
pub(crate) fn take_input_by_rows(graph: &mut Graph) -> Result<(), Cause> {
    let refusal = |why: &str| Err(Cause::Usage(format!("the input cannot arrive by rows, since {why}")));
    if !graph.streamed_inputs.is_empty() {
        return refusal("it streams");
    }
    let [input] = &graph.inputs[..] else {
        return refusal(&format!("the model has {} inputs, and not one", graph.inputs.len()));
    };
    let whole = input.value.with_quantization(input.info.quantization());
    if whole.elements() == 0 {
        return refusal("it is empty");
    }
    // Bands are of consecutive nodes, so the call comes just before the first reader.
    let reader = graph.nodes.iter().position(|node| node.values().any(|value| value.buffer == whole.buffer));
    let (later, operator) = (graph.nodes.split_off(reader.unwrap_or(0)), Custom::giving_rows(&whole));
    let origin = ("INPUT", later.first().map_or(0, |node| node.origin.1));
    graph.add_opaque(origin, Opaque::Custom(operator.into()), Vec::new(), &[whole]);
    graph.nodes.extend(later);
    graph.inputs.clear();
    Ok(())
}
