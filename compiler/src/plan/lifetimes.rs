//! Finds out how long each computed buffer and each layer's scratch is needed.
//!
//! The caller writes the inputs at time 0, layer `i` runs at time `i + 1`, and then the caller reads the outputs.
//! Unless they are reused, the inputs last until then too, so that the next run finds them as they were.
//! A repeat's body has its times once, and what one iteration leaves for another lasts through all of them.
//! The same goes for a loop that depends on the data. The arms of a branch have their times one after the other.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tensorlet::hook::Overlap;

use super::arena::Buffer;
use super::{Layer, branches};
use crate::graph::{self, Advance, BufferId, Chase, Graph, Value};

pub(super) struct Lifetimes<'g> {
    graph: &'g Graph,
    alignment: usize,
    /// Each layer's scratch, in order, and then the graph's buffers.
    pub(super) buffers: Vec<Buffer>,
    pub(super) index_of: HashMap<BufferId, usize>,
    /// A buffer's index, and a time at which it seems to be born or to die, though it lasts between iterations
    /// or another branch may still be using it.
    wraps: HashSet<(usize, usize)>,
}

/// From the start of one slot of a ring to the start of the next.
pub(super) fn slot_bytes(ring: &graph::Buffer, alignment: usize) -> usize {
    ring.bytes().next_multiple_of(alignment.max(ring.element_bytes))
}

impl<'g> Lifetimes<'g> {
    pub(super) fn new(
        graph: &'g Graph,
        layers: &[Layer<'_>],
        alignment: usize,
        reuse_inputs: bool,
        keeps_branches_apart: bool,
    ) -> Self {
        let timed = || (1..).zip(layers);
        let scratch =
            timed().map(|(time, layer)| Buffer::born(time, layer.needs().scratch_bytes(), alignment));
        let mut this = Self {
            graph,
            alignment,
            buffers: scratch.collect(),
            index_of: HashMap::new(),
            wraps: HashSet::new(),
        };

        graph.inputs.iter().for_each(|input| this.touch(&input.value, 0));
        for (time, layer) in timed() {
            layer.node.inputs.iter().chain([&layer.node.output]).for_each(|value| this.touch(value, time));
        }
        let kept_inputs = if reuse_inputs { &[][..] } else { &graph.inputs };
        graph.outputs.iter().chain(kept_inputs).for_each(|port| this.touch(&port.value, layers.len() + 1));
        graph.repeats.iter().for_each(|repeat| this.hold_between_iterations(repeat.body.clone()));
        for (index, node) in graph.nodes.iter().enumerate() {
            if let Some(test) = node.test().filter(|test| test.bound.is_some()) {
                this.hold_between_iterations(index..test.arms(index)[0].end);
            }
        }
        if keeps_branches_apart {
            this.hold_through_other_branches();
        }
        timed()
            .filter(|(_, layer)| !layer.is_opaque())
            .for_each(|(time, layer)| this.allow_overlaps(layer, time));
        for bands in &graph.bands {
            for chase in &bands.chases {
                if let Some((input, output)) = this.chased(chase, &bands.nodes) {
                    this.buffers[output].may_overlap.push((input, Overlap::Lead(chase.lead)));
                }
            }
        }
        this
    }

    /// The indices of the input and the output, if these `nodes` are the last to need one and the first to need the other.
    pub(super) fn chased(&self, chase: &Chase, nodes: &Range<usize>) -> Option<(usize, usize)> {
        let (input, output) = (self.index_of[&chase.input], self.index_of[&chase.output]);
        let (death, birth) = (*self.buffers[input].alive.end(), *self.buffers[output].alive.start());
        (death <= nodes.end && nodes.start < birth).then_some((input, output))
    }

    fn touch(&mut self, value: &Value, time: usize) {
        if self.graph.is_computed(value) {
            let index = *self.index_of.entry(value.buffer).or_insert_with(|| {
                let buffer = &self.graph[value.buffer];
                self.buffers.push(Buffer::born(
                    time,
                    slot_bytes(buffer, self.alignment)
                        .saturating_mul(buffer.slots - 1)
                        .saturating_add(buffer.bytes()),
                    self.alignment.max(buffer.element_bytes),
                ));
                self.buffers.len() - 1
            });
            let alive = &mut self.buffers[index].alive;
            *alive = *alive.start()..=time;
        }
    }

    /// Any other buffer is written in the body before it is read, at the same places in each iteration.
    fn hold_between_iterations(&mut self, body: Range<usize>) {
        let (first, last) = (body.start + 1, body.end);
        for value in self.graph.nodes[body].iter().flat_map(graph::Node::values) {
            let Some(&index) = self.index_of.get(&value.buffer) else { continue };
            let alive = &mut self.buffers[index].alive;
            if *alive.start() < first || value.advance != Advance::None {
                *alive = first.min(*alive.start())..=last.max(*alive.end());
                self.wraps.extend([(index, first), (index, last)]);
            }
        }
    }

    /// What a layer uses stays its own for as long as layers that do not depend on it follow.
    fn hold_through_other_branches(&mut self) {
        let nodes = &self.graph.nodes;
        for (layer, last) in
            branches::last_beside(nodes).into_iter().enumerate().filter(|(layer, last)| last > layer)
        {
            let tensors = nodes[layer].values().filter_map(|value| self.index_of.get(&value.buffer).copied());
            for index in tensors.chain([layer]) {
                let alive = &mut self.buffers[index].alive;
                *alive = *alive.start()..=(last + 1).max(*alive.end());
                self.wraps.insert((index, last + 1));
            }
        }
    }

    /// A kernel's rule is about where its operands start, so it holds for buffers only where they start there too.
    fn allow_overlaps(&mut self, layer: &Layer<'_>, time: usize) {
        let whole = |value: &Value| {
            let is_whole = self.graph.is_whole(value) && self.graph[value.buffer].slots == 1;
            self.index_of
                .get(&value.buffer)
                .copied()
                .filter(|&index| is_whole && !self.wraps.contains(&(index, time)))
        };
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
