//! Finds whether consecutive nodes can run in bands, and how their rows depend on each other.

use std::ops::Range;

use crate::graph::{BufferId, Graph, Node, Value};
use crate::schedule::rows::{Cuttable, Reach, RowAxis, Track};

/// Every node of a graph that has no subgraphs, as far as it can run on some rows at a time.
pub(crate) struct Stages<'g> {
    graph: &'g Graph,
    stages: Vec<Option<Stage<'g>>>,
    /// For each buffer, the nodes from the first that uses it to the last. A port is used for ever.
    lives: Vec<Range<usize>>,
}

/// A node that is cut along the axis on which its output is outermost in memory.
pub(super) struct Stage<'g> {
    pub(super) cuttable: Cuttable<'g>,
    pub(super) axis: usize,
    pub(super) reach: Reach,
    rows: RowAxis,
    /// The row of its buffer that the output starts with.
    pub(super) first_row: usize,
}

/// Consecutive nodes that can run in bands.
#[derive(Clone)]
pub(crate) struct Stretch<'g> {
    pub(super) graph: &'g Graph,
    pub(super) nodes: Range<usize>,
    pub(super) links: Vec<Link<'g>>,
    /// What the nodes write, in the order of their last writers.
    pub(super) tensors: Vec<Written>,
}

/// A node of a stretch.
#[derive(Clone)]
pub(super) struct Link<'g> {
    pub(super) stage: &'g Stage<'g>,
    /// For each input that is cut: which of the stretch's tensors it reads and how, unless it is whole beforehand.
    pub(super) reads: Vec<Option<(usize, Track)>>,
    /// Which of those tensors it writes.
    pub(super) writes: usize,
}

#[derive(Clone)]
pub(super) struct Written {
    pub(super) buffer: BufferId,
    pub(super) axis: RowAxis,
    /// Whether nothing outside the stretch uses it, so that it need not be whole.
    pub(super) is_inner: bool,
}

impl<'g> Stages<'g> {
    pub(crate) fn of(graph: &'g Graph) -> Self {
        let mut stages: Vec<_> = graph.nodes.iter().map(|node| Stage::of(graph, node)).collect();
        let tests = graph.nodes.iter().enumerate().filter_map(|(index, node)| Some(node.test()?.arms(index)));
        let mut cleared = 0;
        for nodes in tests.flatten() {
            stages[nodes.start.max(cleared).min(nodes.end)..nodes.end].fill_with(|| None);
            cleared = cleared.max(nodes.end);
        }
        graph.repeats.iter().for_each(|repeat| stages[repeat.body.clone()].fill_with(|| None));

        let mut lives = vec![0..0; graph.buffers.len()];
        for (index, node) in graph.nodes.iter().enumerate() {
            for value in node.values() {
                let life = &mut lives[value.buffer.0];
                *life = if life.end == 0 { index } else { life.start }..index + 1;
            }
        }
        graph.inputs.iter().chain(&graph.outputs).for_each(|port| lives[port.value.buffer.0] = 0..usize::MAX);
        Self { graph, stages, lives }
    }

    /// Whether a stretch may have this node.
    pub(crate) fn has(&self, node: usize) -> bool {
        self.stages[node].is_some()
    }

    pub(crate) fn stretch(&'g self, nodes: Range<usize>) -> Option<Stretch<'g>> {
        let stages = self.stages[nodes.clone()].iter().map(Option::as_ref).collect::<Option<Vec<_>>>()?;
        let buffer_of = |stage: &Stage<'_>| stage.cuttable.output().buffer;
        let (mut tensors, mut last_writers) = (Vec::new(), Vec::new());
        for (position, stage) in stages.iter().enumerate() {
            let buffer = buffer_of(stage);
            if stages[position + 1..].iter().all(|later| buffer_of(later) != buffer) {
                let life = &self.lives[buffer.0];
                let is_inner = nodes.start <= life.start && life.end <= nodes.end && stage.rows.blocks == 1;
                tensors.push(Written { buffer, axis: stage.rows, is_inner });
                last_writers.push(position);
            }
        }
        let tensor_of = |value: &Value| tensors.iter().position(|it| it.buffer == value.buffer);
        let link = |(position, stage): (usize, &&'g Stage<'g>)| {
            let read = |input: &Value| {
                let Some(tensor) = tensor_of(input) else { return Some(None) };
                let track = tensors[tensor].axis.track(input)?;
                (last_writers[tensor] < position && track.axis == stage.axis).then_some(Some((tensor, track)))
            };
            let reads = stage.cuttable.inputs().iter().map(read).collect::<Option<_>>()?;
            let writes = tensor_of(stage.cuttable.output()).filter(|&it| tensors[it].axis == stage.rows)?;
            let is_ready = stage.cuttable.uncut_inputs().iter().all(|input| tensor_of(input).is_none());
            // A function of the user's cannot be lent a place that moves.
            let has_place = !stage.cuttable.node.is_opaque() || tensors[writes].is_inner;
            (is_ready && has_place).then_some(Link { stage, reads, writes })
        };
        let links = stages.iter().enumerate().map(link).collect::<Option<_>>()?;
        Some(Stretch { graph: self.graph, nodes, links, tensors })
    }
}

impl<'g> Stage<'g> {
    fn of(graph: &Graph, node: &'g Node) -> Option<Self> {
        if !graph.is_computed(&node.output) || node.values().any(|value| graph[value.buffer].slots > 1) {
            return None;
        }
        let cuttable = Cuttable::of(node)?;
        let output = cuttable.output();
        let long_axes = (0..output.rank()).filter(|&axis| output.shape()[axis] > 1);
        let axis = long_axes.max_by_key(|&axis| output.strides()[axis])?;
        let (reach, (rows, first_row)) = (cuttable.reach(axis)?, RowAxis::written_by(graph, output, axis)?);
        Some(Self { cuttable, axis, reach, rows, first_row })
    }

    /// The output's length along the axis.
    pub(super) fn len(&self) -> isize {
        self.cuttable.output().shape()[self.axis].cast_signed()
    }
}

impl Stretch<'_> {
    /// The rows of the last node's output.
    pub(crate) fn rows(&self) -> usize {
        self.tensors[self.tensors.len() - 1].axis.rows
    }

    /// The buffers that would never be whole.
    pub(crate) fn inner_buffers(&self) -> impl Iterator<Item = BufferId> {
        self.tensors.iter().filter(|tensor| tensor.is_inner).map(|tensor| tensor.buffer)
    }
}
