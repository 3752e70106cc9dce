//! The order in which a plan's layers run. A step is one run of one layer.

use crate::graph::{Graph, Repeat};

/// Every layer in order, as the graph's repeats and the stretches between them, which have one iteration.
#[derive(Clone, Debug)]
pub(crate) struct Order(Vec<Repeat>);

#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub(crate) layer: usize,
    pub(crate) iteration: usize,
}

impl Order {
    pub(super) fn of(graph: &Graph) -> Self {
        let (mut sections, mut end) = (Vec::new(), 0);
        for repeat in &graph.repeats {
            sections.extend([Repeat { body: end..repeat.body.start, iterations: 1 }, repeat.clone()]);
            end = repeat.body.end;
        }
        sections.push(Repeat { body: end..graph.nodes.len(), iterations: 1 });
        sections.retain(|section| !section.body.is_empty());
        Self(sections)
    }

    pub(crate) fn sections(&self) -> &[Repeat] {
        &self.0
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = Step> {
        self.0.iter().flat_map(|Repeat { body, iterations }| {
            (0..*iterations).flat_map(|iteration| body.clone().map(move |layer| Step { layer, iteration }))
        })
    }
}
