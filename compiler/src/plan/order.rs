//! The order in which a plan's layers run. A step is one run of one layer.
//!
//! Steps are numbered as if each layer of a branch, or of a loop that depends on the data, ran once. A run then skips
//! some steps, and goes back to others.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use crate::graph::{Graph, Node, Repeat};

/// Every layer in order, as the graph's repeats and the stretches between them, which have one iteration. A test is a
/// section of its own, and so its arms are whole sections.
#[derive(Clone, Debug)]
pub(crate) struct Order {
    sections: Vec<Repeat>,
    /// One for each section.
    exits: Vec<Exit>,
    /// The number of each section's first step, and then the number of steps.
    first_steps: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub(crate) layer: usize,
    pub(crate) iteration: usize,
}

/// The section that a run goes on to. The one past the last ends it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Exit {
    To(usize),
    /// As a test's condition holds or not.
    Either {
        then: usize,
        otherwise: usize,
        counter: Option<Counter>,
    },
}

/// Counts the iterations of a loop that depends on the data.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Counter {
    /// How many such loops are around it. Loops at one depth take turns with one count.
    pub(crate) depth: usize,
    pub(crate) bound: u32,
}

impl Order {
    pub(super) fn of(graph: &Graph) -> Self {
        let mut cuts = BTreeSet::from([0, graph.nodes.len()]);
        cuts.extend(graph.repeats.iter().flat_map(|repeat| [repeat.body.start, repeat.body.end]));
        // Only the repeat of some bands has an opaque node, which gives the input's rows.
        let is_repeated = |index: &usize| {
            let later = graph.repeats.partition_point(|repeat| repeat.body.end <= *index);
            graph.repeats.get(later).is_some_and(|repeat| repeat.body.contains(index))
        };
        for (index, node) in
            graph.nodes.iter().enumerate().filter(|(at, it)| it.is_opaque() && !is_repeated(at))
        {
            cuts.extend([index, index + 1]);
            cuts.extend(node.test().into_iter().flat_map(|test| test.arms(index)).map(|arm| arm.end));
        }
        let cuts = Vec::from_iter(cuts);
        let repeats: HashMap<_, _> = graph.repeats.iter().map(|repeat| (repeat.body.start, repeat)).collect();
        let section = |ends: &[usize]| match repeats.get(&ends[0]) {
            Some(&repeat) => repeat.clone(),
            None => Repeat { body: ends[0]..ends[1], iterations: 1 },
        };
        let sections: Vec<_> = cuts.windows(2).map(section).collect();
        let mut first_steps = vec![0];
        for Repeat { body, iterations } in &sections {
            first_steps.push(first_steps[first_steps.len() - 1] + body.len() * iterations);
        }
        let mut order = Self { exits: vec![Exit::To(0); sections.len()], sections, first_steps };
        order.link(&graph.nodes, 0..order.sections.len(), order.sections.len(), 0);
        order
    }

    /// Sets the exits of some sections, after which a run goes on to `then`. Gives the section that they begin with.
    fn link(&mut self, nodes: &[Node], sections: Range<usize>, then: usize, depth: usize) -> usize {
        let or_then = |section: usize| if section < sections.end { section } else { then };
        let mut section = sections.start;
        while section < sections.end {
            let layer = self.sections[section].body.start;
            let Some(test) = nodes[layer].test() else {
                self.exits[section] = Exit::To(or_then(section + 1));
                section += 1;
                continue;
            };
            let [first, second] =
                test.arms(layer).map(|arm| self.section_at(arm.start)..self.section_at(arm.end));
            let (end, counter) = (second.end, test.bound.map(|bound| Counter { depth, bound }));
            let then = match counter {
                Some(_) => self.link(nodes, first, section, depth + 1),
                None => self.link(nodes, first, or_then(end), depth),
            };
            let otherwise = self.link(nodes, second, or_then(end), depth);
            self.exits[section] = Exit::Either { then, otherwise, counter };
            section = end;
        }
        or_then(sections.start)
    }

    /// The first section that starts at `layer` or later.
    pub(crate) fn section_at(&self, layer: usize) -> usize {
        self.sections.partition_point(|section| section.body.start < layer)
    }

    pub(crate) fn sections(&self) -> &[Repeat] {
        &self.sections
    }

    pub(crate) fn exits(&self) -> &[Exit] {
        &self.exits
    }

    pub(crate) fn first_step(&self, section: usize) -> usize {
        self.first_steps[section]
    }

    /// How many counts a run keeps at once.
    pub(crate) fn counters(&self) -> usize {
        let depths = self.exits.iter().filter_map(|exit| match exit {
            Exit::Either { counter: Some(counter), .. } => Some(counter.depth + 1),
            _ => None,
        });
        depths.max().unwrap_or(0)
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = Step> {
        self.steps_of(0..self.sections.len())
    }

    pub(crate) fn steps_of(&self, sections: Range<usize>) -> impl Iterator<Item = Step> {
        self.sections[sections].iter().flat_map(|Repeat { body, iterations }| {
            (0..*iterations).flat_map(|iteration| body.clone().map(move |layer| Step { layer, iteration }))
        })
    }
}
