//! The part of a generated model that runs a layer at a time. Firmware that does not call it holds none of it.

use tensorlet::hook::Place;

use super::literal::Literal;
use super::running;
use crate::graph::Value;
use crate::plan::{Layer, Plan};

pub(super) fn source(plan: &Plan<'_>) -> String {
    let [borrowed, kept] = ["'_", "'m"].map(|lifetime| running::result_type(plan, lifetime));
    let layers = plan.layers().len();
    format!(
        r#"
/// How many layers a run takes.
#[allow(dead_code)]
pub const LAYERS: usize = {layers};

#[allow(dead_code, clippy::type_complexity)]
impl<'a> Model<'a> {{
    #[inline]
    fn first_step(&mut self) -> Steps<'_, 'a> {{
        self.state.begin_run(layers::INITIAL_STATE);
        self.had_fault = false;
        Steps {{ model: self, next: 0 }}
    }}

    fn observe_layers(&mut self, mut observer: impl FnMut(::tensorlet::Layer<'_>)) -> {borrowed} {{
        let mut steps = self.first_step();
        while let Some(layer) = steps.step() {{
            observer(layer);
        }}
        self.finished_run()
    }}
}}

/// A run that has begun. Dropping it partway gives the run up, and a model with state then starts afresh.
#[allow(dead_code)]
#[must_use = "no layer runs until `step` or `finish` is called"]
pub struct Steps<'m, 'a> {{
    model: &'m mut Model<'a>,
    next: usize,
}}

#[allow(dead_code, clippy::type_complexity)]
impl<'m> Steps<'m, '_> {{
    /// Runs the next layer and gives it, unless all have run. It cannot panic or allocate.
    #[inline]
    pub fn step(&mut self) -> Option<::tensorlet::Layer<'_>> {{
        let (facts, model) = (layers::FACTS.get(self.next)?, &mut *self.model);
        model.had_fault |= layers::run_one(self.next, &mut model.memory, model.state.values());
        self.next += 1;
        model.state.set_partway(self.next != LAYERS);
        Some(facts.in_memory(model.memory.as_bytes(), model.state.values().as_bytes()))
    }}

    /// Runs the layers that are left, and gives what `run` does.
    #[inline]
    pub fn finish(mut self) -> {kept} {{
        while self.step().is_some() {{}}
        self.model.finished_run()
    }}
}}
"#
    )
}

/// A layer's row in the table that observers read.
pub(super) fn facts(layer: &Layer<'_>) -> String {
    let value = &layer.node.output;
    let first = first_element(value, layer.site.output);
    format!(
        "        LayerFacts {{
            operator: {}, index: {}, name: {},
            dtype: {}, quantization: {},
            shape: &{}, strides: &{}, first: Place::{first:?},
        }},
",
        layer.operator().literal(),
        layer.index(),
        layer.output().name().literal(),
        value.dtype().literal(),
        value.quantization().literal(),
        value.shape().literal(),
        value.strides().literal(),
    )
}

/// A plan gives the place of the `lowest` address, which with a negative stride is not the first element's.
fn first_element(value: &Value, lowest: Place) -> Place {
    let skipped = (value.offset() - value.span().start) * value.dtype().size();
    match lowest {
        Place::Arena(start) => Place::Arena(start + skipped),
        Place::State(start) => Place::State(start + skipped),
        Place::Constants(start) => Place::Constants(start + skipped),
    }
}

#[cfg(test)]
mod tests {
    use tensorlet::DType;

    use super::*;
    use crate::graph::{Content, Graph};

    #[test]
    fn reversed_rows_start_at_the_last() {
        let rows = Graph::default().add(DType::I16, &[4, 5], None, Content::Computed);
        assert_eq!(first_element(&rows.stepped(0, 3, 3, -1), Place::Arena(100)), Place::Arena(120));
        assert_eq!(first_element(&rows.narrowed(0, 1, 3), Place::State(100)), Place::State(100));
    }
}
