//! Finds out how long each computed buffer and each layer's scratch is needed.
//!
//! The caller writes the inputs at time 0, layer `i` runs at time `i + 1`, and then the caller reads the outputs.
//! Unless they are reused, the inputs last until then too, so that the next run finds them as they were.

use std::collections::HashMap;

use super::Layer;
use super::arena::Buffer;
use crate::graph::{BufferId, Graph, Value};

pub(super) struct Lifetimes<'g> {
    graph: &'g Graph,
    alignment: usize,
    /// Each layer's scratch, in order, and then the graph's buffers.
    pub(super) buffers: Vec<Buffer>,
    pub(super) index_of: HashMap<BufferId, usize>,
}

impl<'g> Lifetimes<'g> {
    pub(super) fn new(graph: &'g Graph, layers: &[Layer<'_>], alignment: usize, reuse_inputs: bool) -> Self {
        let timed = || (1..).zip(layers);
        let scratch =
            timed().map(|(time, layer)| Buffer::born(time, layer.needs().scratch_bytes(), alignment));
        let mut this = Self { graph, alignment, buffers: scratch.collect(), index_of: HashMap::new() };

        graph.inputs.iter().for_each(|input| this.touch(&input.value, 0));
        for (time, layer) in timed() {
            layer.node.inputs.iter().chain([&layer.node.output]).for_each(|value| this.touch(value, time));
        }
        let kept_inputs = if reuse_inputs { &[][..] } else { &graph.inputs };
        graph.outputs.iter().chain(kept_inputs).for_each(|port| this.touch(&port.value, layers.len() + 1));
        timed().for_each(|(time, layer)| this.allow_overlaps(layer, time));
        this
    }

    fn touch(&mut self, value: &Value, time: usize) {
        if self.graph.is_computed(value) {
            let index = *self.index_of.entry(value.buffer).or_insert_with(|| {
                let buffer = &self.graph[value.buffer];
                self.buffers.push(Buffer::born(
                    time,
                    buffer.bytes(),
                    self.alignment.max(buffer.element_bytes),
                ));
                self.buffers.len() - 1
            });
            let alive = &mut self.buffers[index].alive;
            *alive = *alive.start()..=time;
        }
    }

    /// A kernel's rule is about where its operands start, so it holds for buffers only where they start there too.
    fn allow_overlaps(&mut self, layer: &Layer<'_>, time: usize) {
        let whole =
            |value: &Value| self.index_of.get(&value.buffer).copied().filter(|_| self.graph.is_whole(value));
        let Some(output) = whole(&layer.node.output) else { return };
        let uses: Vec<_> = layer.node.inputs.iter().zip(layer.bound.overlaps()).collect();
        for &(value, rule) in &uses {
            // An op may read one buffer as two inputs, and then both uses must agree.
            let agrees = |&(other, other_rule): &(&Value, _)| {
                other.buffer != value.buffer || (other_rule == rule && whole(other).is_some())
            };
            if let Some(input) = whole(value)
                && uses.iter().all(agrees)
                && [*self.buffers[input].alive.end(), *self.buffers[output].alive.start()] == [time; 2]
            {
                self.buffers[output].may_overlap.push((input, rule));
            }
        }
    }
}

impl Buffer {
    fn born(time: usize, bytes: usize, alignment: usize) -> Self {
        Self { bytes, alignment, alive: time..=time, may_overlap: Vec::new() }
    }
}
