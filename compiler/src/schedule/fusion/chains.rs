//! Joins elementwise ops on floats into chains, which store only their last result.

use tensorlet::DType;
use tensorlet::hook::{Chain, Link, Term};

use super::dataflow::Dataflow;
use crate::graph::{Graph, MapOp, Node, Op, Recipe, Value};
use crate::passes::Relocation;
use crate::schedule::kernels::Accepts;

/// A chain whose links and inputs may be too many. It starts with a load, and no two inputs are equal.
#[derive(Clone)]
pub(in crate::schedule) struct Draft {
    links: Vec<Link>,
    inputs: Vec<Value>,
}

pub(super) fn join(graph: &mut Graph, accepts: Accepts<'_>) {
    let (mut flow, mut drafts) = (Dataflow::of(graph), Vec::<Option<Draft>>::new());
    for index in 0..graph.nodes.len() {
        let mut draft = Draft::of(graph, &graph.nodes[index]);
        while let Some(own) = &mut draft
            && let Some((writer, longer, node)) = (0..own.inputs.len()).find_map(|position| {
                let input = &own.inputs[position];
                let writer = flow.elementwise_source(graph, index, &own.inputs, input)?;
                let earlier = drafts[writer].as_ref().filter(|_| input.dtype() == DType::F32)?;
                earlier.inputs.iter().all(|it| flow.stays(it, writer, index)).then_some(())?;
                let longer =
                    own.after(&earlier.viewed_as(graph, &graph.nodes[writer].output, input)?, position)?;
                let node = longer
                    .replacing(&graph.nodes[index])
                    .filter(|node| node.operands_are_apart() && accepts(node))?;
                Some((writer, longer, node))
            })
        {
            flow.absorb(writer, &drafts[writer].take().map(|it| it.inputs).unwrap_or_default(), &own.inputs);
            (*own, graph.nodes[index]) = (longer, node);
        }
        drafts.push(draft);
    }
    flow.remove_absorbed(graph);
}

impl Draft {
    /// The chain that does what `node` does. A copy is left alone, since a backend transposes better than a chain.
    pub(in crate::schedule) fn of(graph: &Graph, node: &Node) -> Option<Self> {
        let (&Op::Map(op), output) = (&node.op, node.output.dtype()) else { return None };
        let gives_floats = output == DType::F32 || (output == DType::F16 && op == MapOp::Cast);
        (gives_floats && node.inputs.iter().all(|input| Chain::reads(input.dtype()))).then_some(())?;
        let mut draft = Self { links: Vec::new(), inputs: Vec::new() };
        // In a loop, a constant may differ between iterations that are otherwise alike.
        let has_variable = node.inputs.iter().any(|input| !graph.is_constant(input));
        let mut term = |input: &Value| match scalar(graph, input) {
            Some(value) if has_variable && node.unrolled.is_none() => Term::Constant(value),
            _ => draft.input(input),
        };
        let terms: Vec<_> = node.inputs.iter().map(&mut term).collect();
        let rest = match (op, &terms[1..]) {
            (MapOp::Cast, []) => None,
            (MapOp::Unary(op), []) => Some(Link::Unary(op)),
            (MapOp::Math(op), []) => Some(Link::Math(op)),
            (MapOp::Binary(op), &[other]) => Some(Link::Binary(op, other)),
            (MapOp::Select, &[then, otherwise]) => Some(Link::Select(then, otherwise)),
            _ => return None,
        };
        draft.links = [Link::Load(terms[0])].into_iter().chain(rest).collect();
        Some(draft)
    }

    /// The chain that only casts `input`.
    pub(in crate::schedule) fn cast(input: &Value) -> Self {
        Self { links: vec![Link::Load(Term::Input(0))], inputs: vec![input.clone()] }
    }

    /// `node` with this as its op, unless it is too long.
    pub(in crate::schedule) fn replacing(&self, node: &Node) -> Option<Node> {
        let op = Op::Chain(Recipe::at_run_time(Chain::new(&self.links)?));
        let inputs =
            (0..Chain::INPUTS).map(|index| self.inputs.get(index).unwrap_or(&self.inputs[0]).clone());
        Some(Node { op, inputs: inputs.collect(), ..node.clone() })
    }

    fn input(&mut self, value: &Value) -> Term {
        let index = self.inputs.iter().position(|input| input == value).unwrap_or_else(|| {
            self.inputs.push(value.clone());
            self.inputs.len() - 1
        });
        Term::Input(index as u8)
    }

    /// This chain writes `output`. Gives the one whose results are `view`, which has the same elements.
    fn viewed_as(&self, graph: &Graph, output: &Value, view: &Value) -> Option<Self> {
        let (mut moved, mut terms) = (Self { links: Vec::new(), inputs: Vec::new() }, Vec::new());
        // Two inputs may become one.
        for input in &self.inputs {
            let places = Relocation::new(graph, output, input)?.apply(view)?;
            terms.push(moved.input(&input.placed_like(&places)));
        }
        let renumbered = |term| if let Term::Input(index) = term { terms[usize::from(index)] } else { term };
        moved.links = self.links.iter().map(|link| link.map_terms(renumbered)).collect();
        Some(moved)
    }

    /// This chain, with `earlier` computing its input at `position`.
    fn after(&self, earlier: &Self, position: usize) -> Option<Self> {
        let joint = Term::Input(position as u8);
        let reads_joint = |link: &Link| link.terms().any(|term| term == joint);
        let rest = match self.links[..] {
            [Link::Load(first), ref rest @ ..] if first == joint && !rest.iter().any(reads_joint) => {
                rest.to_vec()
            }
            [Link::Load(first), Link::Binary(op, second), ref rest @ ..]
                if first != joint && second == joint && !rest.iter().any(reads_joint) =>
            {
                [&[Link::Reversed(op, first)], rest].concat()
            }
            _ if self.links.contains(&Link::Keep) => return None,
            _ => [&[Link::Keep], &self.links[..]].concat(),
        };
        let mut joined = earlier.clone();
        for link in rest {
            let link = link.map_terms(|term| match term {
                _ if term == joint => Term::Kept,
                Term::Input(index) => joined.input(&self.inputs[usize::from(index)]),
                Term::Constant(_) | Term::Kept => term,
            });
            joined.links.push(link);
        }
        Some(joined)
    }
}

/// The one `f32` that a constant holds everywhere.
fn scalar(graph: &Graph, value: &Value) -> Option<f32> {
    let is_scalar = value.dtype() == DType::F32 && value.span().len() == 1;
    let bytes = graph.constant(&value.with_axes([], value.offset())).filter(|_| is_scalar)?;
    Some(bytemuck::pod_read_unaligned(&bytes))
}
