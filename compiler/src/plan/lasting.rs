//! Lays out what outlasts a run: the constants, each stored once, and the state.

use std::collections::{BTreeMap, HashMap};

use tensorlet::hook::Place;

use super::Layer;
use crate::graph::{BufferId, Bytes, Content, Graph, Node, Op};

/// A region that only grows.
#[derive(Debug, Default)]
pub(crate) struct Region {
    pub(super) bytes: usize,
    /// What it starts with, by offset. Packed weights are not among these.
    parts: Vec<(usize, Bytes)>,
}

impl Region {
    fn reserve(&mut self, bytes: usize, alignment: usize) -> usize {
        let start = self.bytes.next_multiple_of(alignment);
        self.bytes = start + bytes;
        start
    }

    fn store(&mut self, bytes: &Bytes, alignment: usize) -> usize {
        let start = self.reserve(bytes.len(), alignment);
        self.parts.push((start, bytes.clone()));
        start
    }

    pub(crate) fn parts(&self) -> &[(usize, Bytes)] {
        &self.parts
    }

    /// The first `bytes` of the region, with zeros between its parts.
    pub(crate) fn image(&self, bytes: usize) -> Vec<u8> {
        let mut image = vec![0; bytes];
        self.write(&mut image);
        image
    }

    pub(crate) fn write(&self, image: &mut [u8]) {
        self.parts.iter().for_each(|(start, part)| image[*start..][..part.len()].copy_from_slice(part));
    }
}

#[derive(Default)]
pub(super) struct Lasting<'m> {
    pub(super) constants: Region,
    pub(super) state: Region,
    pub(super) starts: HashMap<BufferId, Place>,
    // These are ordered, since comparing stops at the first difference, where hashing reads every byte.
    by_content: BTreeMap<(&'m [u8], usize), usize>,
    /// By everything that packing may depend on: the layer's constants, and the rest as text. Or else by
    /// the number of the packed bytes, where those are known.
    packed: BTreeMap<(String, [&'m [u8]; 3]), usize>,
}

impl<'m> Lasting<'m> {
    /// Tells each layer where its packed weights are, and what it adds to the constants.
    pub(super) fn of(graph: &'m Graph, layers: &mut [Layer<'_>], alignment: usize) -> Self {
        let mut lasting = Self::default();
        for (layer, node) in layers.iter_mut().zip(&graph.nodes) {
            let before = lasting.constants.bytes;
            for value in node.inputs.iter().chain([&node.output]) {
                lasting.add_buffer(graph, value.buffer, alignment);
            }
            lasting.add_weights(node, layer, alignment);
            layer.constant_bytes = lasting.constants.bytes - before;
        }
        lasting
    }

    /// Gives a buffer its place, unless it has one or is computed.
    fn add_buffer(&mut self, graph: &'m Graph, id: BufferId, alignment: usize) {
        if self.starts.contains_key(&id) {
            return;
        }
        let alignment = alignment.max(graph[id].element_bytes);
        let start = match &graph[id].content {
            Content::Computed => return,
            Content::State(initial) => Place::State(self.state.store(initial, alignment)),
            Content::Constant(bytes) => Place::Constants(
                *self
                    .by_content
                    .entry((bytes, alignment))
                    .or_insert_with(|| self.constants.store(bytes, alignment)),
            ),
        };
        self.starts.insert(id, start);
    }

    fn add_weights(&mut self, node: &'m Node, layer: &mut Layer<'_>, alignment: usize) {
        let Op::Conv(conv) = &node.op else { return };
        let operands =
            [&node.inputs[0], &node.output].map(|value| (value.arrangement(), value.quantization()));
        let key = match layer.packing {
            Some(number) => (number.to_string(), Default::default()),
            None => (format!("{:?} {operands:?} {}", layer.kernel(), conv.settings()), conv.constants()),
        };
        layer.shares_weights = self.packed.contains_key(&key);
        let reserve = || self.constants.reserve(layer.needs().packed_bytes(), alignment);
        layer.site.packed = *self.packed.entry(key).or_insert_with(reserve);
    }
}
