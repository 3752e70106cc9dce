//! Cuts one layer out of a plan, so that its code and stack can be measured alone.

use tensorlet::DType;

use crate::graph::{Advance, Content, Graph, Port, TensorInfo, Value};
use crate::model::Model;
use crate::plan::Plan;

impl Plan<'_> {
    /// A model that only runs layer `number`, `copies` times, on whatever its arena holds.
    #[doc(hidden)]
    pub fn probe(&self, number: usize, copies: usize) -> Model {
        let mut node = self.graph.nodes[number].clone();
        node.values_mut().for_each(|value| value.advance = Advance::None);
        let nodes = vec![node; copies];
        let mut graph = Graph { buffers: self.graph.buffers.clone(), nodes, ..Graph::default() };
        // State would bring the code that resets it, which is no part of the layer's.
        for buffer in graph.buffers.iter_mut().filter(|buffer| matches!(buffer.content, Content::State(_))) {
            buffer.content = Content::Computed;
        }
        let port = |value: Value| Port { info: TensorInfo::of(&value, String::new()), value };
        // An input that is kept cannot be the layer's output too, which would leave a copy nothing to do.
        let read =
            self.graph.nodes[number].inputs.iter().filter(|input| copies > 0 && graph.is_computed(input));
        graph.inputs = read.take(1).map(|input| port(input.with_axes([], input.offset()))).collect();
        // Generated code needs an output.
        let unwritten = graph.add(DType::I8, &[1], None, Content::Computed);
        graph.outputs.push(port(unwritten));
        Model { graph, settings: Default::default() }
    }
}
