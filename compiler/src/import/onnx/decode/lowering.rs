//! One node on its way into the graph, and the function that lowers it.

use std::cell::Cell;
use std::collections::HashMap;

use tensorlet::DType;

use super::counted;
use super::importer::{Importer, Slot};
use super::syntax::{Attribute, Node};
use crate::build::{Builder, Result, unsupported};
use crate::graph::{Origin, Value};

pub(crate) struct Lowering<'i, 'a> {
    pub(crate) importer: &'i mut Importer<'a>,
    pub(crate) origin: Origin,
    pub(crate) node: &'a Node,
    /// The version of the operator's domain, which decides what its attributes mean.
    pub(crate) opset: i64,
    /// Each with its name, and whether it has been read.
    pub(super) attributes: Vec<(&'a str, &'a Attribute, Cell<bool>)>,
    /// Whether each input has been read.
    pub(super) read_inputs: Vec<bool>,
    /// Within [`with_inputs`](Self::with_inputs), what stands for the node's own inputs.
    pub(super) substitutes: Option<Vec<(usize, Slot<'a>)>>,
    /// What some inputs are read as, by position, where the node has counted ones.
    pub(super) stand_ins: HashMap<usize, Value>,
}

/// The function that lowers an operator. It may leave out trailing outputs, and the node is refused if they are read.
#[derive(Clone, Copy)]
pub(crate) enum Lower {
    /// It returns the operator's first output.
    Single(fn(&mut Lowering<'_, '_>) -> Result<Value>),
    /// It returns the operator's outputs.
    Multiple(fn(&mut Lowering<'_, '_>) -> Result<Vec<Value>>),
    /// It returns outputs that need not be values.
    Slots(for<'a> fn(&mut Lowering<'_, 'a>) -> Result<Vec<Slot<'a>>>),
}

/// Gives what each of the node's outputs holds.
pub(super) fn lower<'a>(
    importer: &mut Importer<'a>,
    origin: Origin,
    node: &'a Node,
    opset: i64,
    lower: Lower,
) -> Result<Vec<Slot<'a>>> {
    let started = importer.builder.start_operator(origin);
    let attributes = importer.attributes(node).map(|(name, value)| (name, value, Cell::new(false))).collect();
    let read_inputs = vec![false; node.inputs.len()];
    let results = Lowering {
        importer,
        origin,
        node,
        opset,
        attributes,
        read_inputs,
        substitutes: None,
        stand_ins: HashMap::new(),
    }
    .run(lower);
    let mut names = HashMap::new();
    for (name, slot) in node.outputs.iter().zip(results.iter().flatten()) {
        if let (Some(name), Slot::Value(value) | Slot::Counted(value, _)) = (name, slot) {
            names.insert(value.buffer, importer.model.text(*name).clone());
        }
    }
    let (outcome, results) = match results {
        Ok(results) => (Ok(names), results),
        Err(refusal) => (Err(refusal), Vec::new()),
    };
    importer.builder.finish_operator(started, outcome).map(|()| results)
}

impl<'a> Lowering<'_, 'a> {
    fn run(&mut self, lower: Lower) -> Result<Vec<Slot<'a>>> {
        let counted = counted::prepare(self)?;
        let mut results = self.results(lower)?;
        if let Some(counted) = counted {
            let count = |slot| counted::result(self.importer.value(&slot)?, counted.clone());
            results = results.into_iter().map(count).collect::<Result<_>>()?;
        }
        if let Some((name, ..)) = self.attributes.iter().find(|(.., was_read)| !was_read.get()) {
            return Err(unsupported!("its attribute {name:?} is not supported"));
        }
        if let Some(position) =
            (0..self.input_count()).find(|&it| !self.read_inputs[it] && self.has_input(it))
        {
            return Err(unsupported!("its input {position} is not supported"));
        }
        match (results.len()..self.node.outputs.len()).find(|&position| self.wants(position)) {
            Some(position) => Err(unsupported!("its output {position} is not supported")),
            None => Ok(results),
        }
    }

    fn results(&mut self, lower: Lower) -> Result<Vec<Slot<'a>>> {
        Ok(match lower {
            Lower::Single(function) => function(self).map(|result| self.typed(vec![result]))?,
            Lower::Multiple(function) => function(self).map(|results| self.typed(results))?,
            Lower::Slots(function) => function(self)?,
        })
    }

    /// The results of another operator, with this node's attributes. Each of its `inputs` comes with the position of the
    /// node's own input that a refusal names it by.
    pub(crate) fn with_inputs(
        &mut self,
        inputs: Vec<(usize, Slot<'a>)>,
        lower: Lower,
    ) -> Result<Vec<Slot<'a>>> {
        self.substitutes = Some(inputs);
        let results = self.results(lower);
        self.substitutes = None;
        results
    }

    /// An operator's float results have the type of its first float input.
    fn typed(&mut self, results: Vec<Value>) -> Vec<Slot<'a>> {
        let is_half = |&name| match self.importer.slot(name).ok()? {
            Slot::Value(value) if value.dtype() == DType::F32 => {
                Some(self.importer.halves.contains(&value.buffer))
            }
            Slot::Stored(stored) if stored.element_type.computed()? == DType::F32 => {
                Some(stored.dtype().ok()? == DType::F16)
            }
            _ => None,
        };
        if self.node.inputs.iter().flatten().find_map(is_half) == Some(true) {
            self.importer.half_operators.insert(self.origin.1);
            self.importer
                .halves
                .extend(results.iter().filter(|it| it.dtype() == DType::F32).map(|it| it.buffer));
        }
        results.into_iter().map(Slot::Value).collect()
    }

    pub(crate) fn builder(&mut self) -> &mut Builder {
        &mut self.importer.builder
    }

    /// Whether anything reads the output at `position`.
    pub(crate) fn wants(&self, position: usize) -> bool {
        self.node.outputs.get(position).is_some_and(Option::is_some)
    }
}
