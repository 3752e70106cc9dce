//! Walks a graph's nodes, and keeps track of what each name holds.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::ptr;
use std::rc::Rc;

use tensorlet::DType;

use super::advice::advice;
use super::external::Folder;
use super::lowering::{self, Lower};
use super::quantized::Dequantized;
use super::stored::Stored;
use super::syntax::{Attribute, Function, Graph, Model, Name, Node, Operator, Opsets};
use crate::build::limits::{self, OPERAND_ENTRIES};
use crate::build::{Builder, Count, Refusal, Result, Term, custom_advice, damaged, unsupported};
use crate::escape;
use crate::graph::{BufferId, Bytes, Value};

/// The newest version of each domain whose meanings are known.
const NEWEST_OPSETS: [(&str, i64); 2] = [("", 29), ("ai.onnx.ml", 5)];

/// An operator's name as a static, and how it is lowered, if it is supported.
pub(crate) type Find = fn(&Operator) -> Option<(&'static str, Lower)>;

pub(crate) struct Importer<'a> {
    pub(crate) model: &'a Model,
    pub(crate) folder: Folder<'a>,
    find: Find,
    pub(crate) builder: Builder,
    /// The main graph's, and then those of the subgraphs and functions that are being lowered.
    scopes: Vec<Scope<'a>>,
    /// The value of each stored tensor that has been read, by its id.
    constants: HashMap<usize, Value>,
    /// The float32 buffers that stand for float16 tensors.
    pub(crate) halves: HashSet<BufferId>,
    /// The indices of the operators whose results those are.
    pub(crate) half_operators: HashSet<usize>,
    /// The subgraphs and functions in which unknown operators have been looked for.
    entered: HashSet<*const Graph>,
    /// The counts that `Shape` has given out as lengths.
    pub(super) counts: HashMap<Term, Count>,
}

/// One pass through a graph.
struct Scope<'a> {
    graph: &'a Graph,
    slots: HashMap<Name, Slot<'a>>,
    opsets: &'a Opsets,
    /// A function has these attributes, and sees no name from outside. Any other graph has `None`.
    arguments: Option<Vec<(&'a str, &'a Attribute)>>,
    /// The node that is being lowered.
    node: Option<&'a Node>,
}

/// What a name holds.
#[derive(Clone)]
pub(crate) enum Slot<'a> {
    /// It is contiguous.
    Value(Value),
    /// A constant that is read only when its reader has said what as.
    Stored(&'a Stored),
    Dequantized(Rc<Dequantized>),
    /// A tensor at its greatest shape, which only operators that treat each row on its own can read.
    Counted(Value, Counted),
    Sequence(Vec<Value>),
    /// An optional that is empty, or an input that a function's caller left out.
    Absent,
    /// A node before it was refused.
    Unknown,
}

/// The axis of a tensor whose length depends on the data.
#[derive(Clone, PartialEq)]
pub(crate) struct Counted {
    pub(crate) axis: usize,
    pub(crate) count: Count,
}

impl Counted {
    /// With room for no rows, the length is known after all.
    pub(crate) fn slot<'a>(self, value: Value) -> Slot<'a> {
        if self.count.most == 0 { Slot::Value(value) } else { Slot::Counted(value, self) }
    }
}

impl<'a> Importer<'a> {
    /// `path` is the model's, unless it was given as bytes.
    pub(crate) fn new(model: &'a Model, path: Option<&'a Path>, find: Find) -> Self {
        let main = Scope::new(&model.graph, &model.opsets, None);
        Self {
            model,
            folder: Folder::of(path),
            find,
            builder: Builder::default(),
            scopes: vec![main],
            constants: HashMap::new(),
            halves: HashSet::new(),
            half_operators: HashSet::new(),
            entered: HashSet::new(),
            counts: HashMap::new(),
        }
    }

    fn scope(&mut self) -> &mut Scope<'a> {
        self.scopes.last_mut().expect("the main graph's scope stays")
    }

    pub(crate) fn assign(&mut self, name: Name, slot: Slot<'a>) {
        self.scope().slots.insert(name, slot);
    }

    pub(crate) fn slot(&self, name: Name) -> Result<Slot<'a>> {
        for scope in self.scopes.iter().rev() {
            let stored = || scope.graph.initializers.get(&name).map(Slot::Stored);
            match scope.slots.get(&name).cloned().or_else(stored) {
                Some(Slot::Sequence(values)) => {
                    self.builder.meters.entries.add(values.len() * OPERAND_ENTRIES)?;
                    return Ok(Slot::Sequence(values));
                }
                Some(slot) => return Ok(slot),
                None if scope.arguments.is_some() => break,
                None => {}
            }
        }
        Err(damaged!("tensor {:?} is read, and nothing writes it", self.model.text(name)))
    }

    /// The tensor that `slot` holds.
    pub(crate) fn value(&mut self, slot: &Slot<'a>) -> Result<Value> {
        match slot {
            Slot::Value(value) => Ok(value.clone()),
            Slot::Stored(stored) => self.constant(stored),
            Slot::Dequantized(constant) => constant.floats(&mut self.builder),
            Slot::Counted(..) => Err(super::counted::refusal()),
            Slot::Sequence(_) => Err(unsupported!("it is given a sequence where it needs a tensor")),
            Slot::Absent | Slot::Unknown => Err(unsupported!("it is given nothing where it needs a tensor")),
        }
    }

    pub(crate) fn constant(&mut self, stored: &Stored) -> Result<Value> {
        if let Some(value) = self.constants.get(&stored.id) {
            return Ok(value.clone());
        }
        let (dtype, bytes) = stored.computed(&mut self.folder, &self.builder.meters)?;
        let value = self.builder.constant_bytes(dtype, &stored.shape, bytes);
        self.builder.meters.weights.add(value.elements())?;
        self.halves.extend((stored.dtype()? == DType::F16).then_some(value.buffer));
        self.constants.insert(stored.id, value.clone());
        Ok(value)
    }

    /// The elements as the file stores them.
    pub(crate) fn bytes(&mut self, stored: &Stored) -> Result<Bytes> {
        stored.bytes(&mut self.folder, &self.builder.meters)
    }

    /// The node's attributes. In a function, one that refers to an attribute which the caller left out is left out too.
    pub(super) fn attributes(&self, node: &'a Node) -> impl Iterator<Item = (&'a str, &'a Attribute)> {
        let arguments = self.scopes.iter().rev().find_map(|scope| scope.arguments.as_ref());
        node.attributes.iter().filter_map(move |(name, attribute)| match attribute {
            Attribute::Reference(to) => {
                Some((&name[..], arguments?.iter().find(|(known, _)| known == to)?.1))
            }
            _ => Some((&name[..], attribute)),
        })
    }

    /// Lowers the nodes of the innermost graph.
    pub(crate) fn add_nodes(&mut self) -> Result<()> {
        for node in &self.scope().graph.nodes {
            self.scope().node = Some(node);
            self.builder.count_step()?;
            let operands = node.reads().count() + node.outputs.len() + node.attributes.len();
            self.builder.meters.entries.add(operands * OPERAND_ENTRIES)?;
            let results = self.add_node(node).or_else(|refusal| self.note(refusal).map(|()| Vec::new()))?;
            let mut results = results.into_iter();
            for output in &node.outputs {
                let slot = results.next().unwrap_or(Slot::Unknown);
                output.iter().for_each(|&name| self.assign(name, slot.clone()));
            }
            // A subgraph that could not be entered may hold unknown operators too.
            if self.builder.refusals() > 0 {
                node.subgraphs().try_for_each(|graph| self.survey(graph))?;
            }
        }
        Ok(())
    }

    /// Gives the node's results, or none if its inputs are unknown.
    fn add_node(&mut self, node: &'a Node) -> Result<Vec<Slot<'a>>> {
        let slots = node.reads().map(|name| self.slot(name)).collect::<Result<Vec<_>>>()?;
        let is_unsure = slots.iter().any(|slot| matches!(slot, Slot::Unknown));
        let position = self.scopes[0].node.map_or(0, |outermost| outermost.position);
        let known = match self.builder.custom_outputs(&node.operator.full_name(), position) {
            Some(_) => Some(("CUSTOM", Lower::Multiple(super::custom::lower))),
            None => (self.find)(&node.operator),
        };
        if let (None, Some(function)) = (known, self.model.functions.get(&node.operator)) {
            let is_surveyed = is_unsure && self.entered.contains(&ptr::from_ref(&function.body));
            return if is_surveyed { Ok(Vec::new()) } else { self.call_function(node, function) };
        }
        let (name, lower) = known.ok_or_else(|| {
            let shapes = node.outputs.iter().map(|_| "SHAPE".to_owned());
            let own = custom_advice(&node.operator.full_name(), shapes);
            unsupported!("not supported; {}. Or, {own}", advice(&node.operator))
        })?;
        let (domain, opset) = (&node.operator.domain, self.opset(node));
        let opset =
            opset.ok_or_else(|| damaged!("it uses the domain {domain:?}, and imports no opset of it"))?;
        if NEWEST_OPSETS.iter().any(|&(known, newest)| known == domain && opset > newest) {
            return Err(unsupported!("its opset is newer than this release; export with an earlier one"));
        }
        if is_unsure {
            return Ok(Vec::new());
        }
        lowering::lower(self, (name, position), node, opset, lower)
    }

    fn opset(&self, node: &Node) -> Option<i64> {
        self.scopes.iter().rev().find_map(|scope| scope.opsets.get(&node.operator.domain)).copied()
    }

    /// Records why the current node is unsupported. Any other refusal is passed on.
    fn note(&mut self, refusal: Refusal) -> Result<()> {
        let label = |node: &Node| {
            let operator = escape::line(&node.operator.full_name());
            let called = match node.outputs.iter().flatten().next() {
                Some(&output) if node.name.is_empty() => format!("it makes {:?}", self.model.text(output)),
                _ => format!("named {:?}", node.name),
            };
            let opset = self.opset(node).map(|opset| format!("opset {opset}, ")).unwrap_or_default();
            format!("node {}, {operator} ({opset}{called})", node.position)
        };
        let part =
            self.scopes.iter().filter_map(|scope| scope.node).map(label).collect::<Vec<_>>().join(", has ");
        match refusal {
            Refusal::PastLimit(reason) if self.scopes.len() == 1 => {
                Err(Refusal::PastLimit(format!("{part}: {reason}")))
            }
            other => self.builder.note(Err(other), || crate::build::brief(part)),
        }
    }

    /// Lowers a subgraph on these arguments, and gives its results. One is unknown if a node before it was refused.
    pub(crate) fn call(&mut self, graph: &'a Graph, arguments: Vec<Slot<'a>>) -> Result<Vec<Slot<'a>>> {
        if arguments.len() != graph.inputs.len() {
            return Err(damaged!(
                "a subgraph takes {} inputs, and is given {}",
                graph.inputs.len(),
                arguments.len()
            ));
        }
        let opsets = self.scope().opsets;
        self.enter(Scope::new(graph, opsets, None), arguments)
    }

    fn call_function(&mut self, node: &'a Node, function: &'a Function) -> Result<Vec<Slot<'a>>> {
        if node.inputs.len() > function.body.inputs.len() || node.outputs.len() > function.body.outputs.len()
        {
            return Err(damaged!("node {} has more operands than its function", node.position));
        }
        let argument = |position| {
            node.inputs.get(position).copied().flatten().map_or(Ok(Slot::Absent), |it| self.slot(it))
        };
        let arguments = (0..function.body.inputs.len()).map(argument).collect::<Result<_>>()?;
        let defaults = function.defaults.iter().map(|(name, value)| (&name[..], value));
        let attributes = self.attributes(node).chain(defaults).collect();
        self.enter(Scope::new(&function.body, &function.opsets, Some(attributes)), arguments)
    }

    fn enter(&mut self, mut scope: Scope<'a>, arguments: Vec<Slot<'a>>) -> Result<Vec<Slot<'a>>> {
        let graph = scope.graph;
        self.builder.count_step()?;
        limits::CALLS.check(self.scopes.len())?;
        self.builder.meters.entries.add((graph.inputs.len() + graph.outputs.len()) * OPERAND_ENTRIES)?;
        self.entered.insert(graph);
        scope.slots.extend(graph.inputs.iter().map(|port| port.name).zip(arguments));
        self.scopes.push(scope);
        let results =
            self.add_nodes().and_then(|()| graph.outputs.iter().map(|port| self.slot(port.name)).collect());
        self.scopes.pop();
        results
    }

    /// Names the unknown operators of a subgraph that has not been entered.
    fn survey(&mut self, graph: &'a Graph) -> Result<()> {
        if self.entered.contains(&ptr::from_ref(graph)) {
            return Ok(());
        }
        let mut scope = Scope::new(graph, self.scope().opsets, None);
        let names = graph.captured.iter().chain(graph.initializers.keys());
        scope.slots.extend(names.map(|&name| (name, Slot::Unknown)));
        self.enter(scope, vec![Slot::Unknown; graph.inputs.len()]).map(drop)
    }
}

impl<'a> Scope<'a> {
    fn new(graph: &'a Graph, opsets: &'a Opsets, arguments: Option<Vec<(&'a str, &'a Attribute)>>) -> Self {
        Self { graph, slots: HashMap::new(), opsets, arguments, node: None }
    }
}
