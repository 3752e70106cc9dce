//! Puts the nodes of branches and loops among the others, each after its [`Test`], so that all share one arena.
//! It also gives a custom operator its outputs.
//!
//! A subgraph works directly on the tensors around it wherever their layouts and lives allow, and else on copies.
//! An element may then be written any number of times, so no pass can follow.

use std::collections::{HashMap, HashSet};
use std::mem;
use std::sync::Arc;

use tensorlet::Error;

use crate::graph::{
    BufferId, Content, Custom, Flow, Graph, Node, Op, Opaque, Origin, Repeat, Subgraph, TensorInfo, Test,
    Value,
};

pub(crate) fn inline_subgraphs(graph: &mut Graph) -> Result<(), Error> {
    if !graph.nodes.iter().any(Node::is_opaque) {
        return Ok(());
    }
    let mut repeats = mem::take(&mut graph.repeats).into_iter().peekable();
    let mut nodes = mem::take(&mut graph.nodes).into_iter().enumerate().peekable();
    // By token.
    let mut results: HashMap<BufferId, Vec<Value>> = HashMap::new();
    while let Some((index, node)) = nodes.next() {
        // No rolled loop holds an opaque node, since none is like another.
        if let Some(Repeat { body, .. }) = repeats.peek_mut().filter(|repeat| repeat.body.start == index) {
            *body = graph.nodes.len()..graph.nodes.len() + body.len();
            graph.repeats.extend(repeats.next());
        }
        let Op::Opaque(opaque) = node.op else {
            graph.nodes.push(node);
            continue;
        };
        let Node { origin, inputs, output, .. } = node;
        let mut inliner = Inliner { graph, origin, inputs, destinations: HashMap::new() };
        let is_own_result = |(_, next): &(usize, Node)| {
            matches!(next.op, Op::Opaque(Opaque::Result { .. })) && next.inputs[0].buffer == output.buffer
        };
        let mut takers: Vec<_> = std::iter::from_fn(|| nodes.next_if(is_own_result)).map(|it| it.1).collect();
        inliner.offer_destinations(&takers);
        let values = match opaque {
            Opaque::Control(control) => match Arc::unwrap_or_clone(control).flow {
                Flow::Branch(arms) => inliner.branch(*arms)?,
                Flow::Loop { body, bound } => inliner.while_loop(*body, bound)?,
            },
            Opaque::Custom(custom) => inliner.custom(custom, &takers)?,
            // A pass has put other nodes between it and its token's.
            Opaque::Result { index, .. } => {
                inliner.copy(&results[&inliner.inputs[0].buffer][index], &output)?;
                continue;
            }
            Opaque::Test(_) => unreachable!("a graph is inlined once"),
        };
        for Node { op, output, .. } in takers.drain(..) {
            let Op::Opaque(Opaque::Result { index, .. }) = op else { continue };
            inliner.copy(&values[index], &output)?;
        }
        results.insert(output.buffer, values);
    }
    Ok(())
}

/// Replaces one opaque node.
struct Inliner<'g> {
    graph: &'g mut Graph,
    origin: Origin,
    inputs: Vec<Value>,
    /// The results that can be computed right where they are wanted, by index.
    destinations: HashMap<usize, Value>,
}

/// For a subgraph's buffer, the contiguous value around it that takes its place.
type Homes = HashMap<BufferId, Value>;

impl Inliner<'_> {
    /// `takers` are the `Result` nodes that follow at once.
    fn offer_destinations(&mut self, takers: &[Node]) {
        let read: HashSet<_> = self.inputs.iter().map(|input| input.buffer).collect();
        for Node { op, output, .. } in takers {
            if let &Op::Opaque(Opaque::Result { index, .. }) = op
                && output.is_contiguous()
                && self.graph.is_computed(output)
                && !read.contains(&output.buffer)
            {
                self.destinations.insert(index, output.clone());
            }
        }
    }

    /// A contiguous place for each result, which is like one of `values`.
    fn results<'v>(&mut self, values: impl Iterator<Item = &'v Value>) -> Vec<Value> {
        let place = |(index, like): (usize, &Value)| {
            self.destinations.remove(&index).unwrap_or_else(|| self.graph.add_like(like))
        };
        values.enumerate().map(place).collect()
    }

    fn copy(&mut self, from: &Value, to: &Value) -> Result<(), Error> {
        let place = |value: &Value| (value.buffer, value.slot, value.offset());
        if place(from) == place(to) && from.is_contiguous() && to.is_contiguous() {
            return Ok(());
        }
        self.graph.copy(self.origin, from, to)
    }

    fn copied(&mut self, value: &Value) -> Result<Value, Error> {
        let copy = self.graph.add_like(value);
        self.copy(value, &copy).map(|()| copy)
    }

    fn branch(&mut self, [then, otherwise]: [Subgraph; 2]) -> Result<Vec<Value>, Error> {
        let results = self.results(then.graph.outputs.iter().map(|port| &port.value));
        let mut condition = self.inputs[0].clone();
        // A test reads the arena.
        if !self.graph.is_computed(&condition) {
            condition = self.copied(&condition)?;
        }
        let test = self.push_test(condition);
        let (then, otherwise) = (self.splice(then, &results)?, self.splice(otherwise, &results)?);
        self.graph.nodes[test].op = Op::Opaque(Opaque::Test(Test { then, otherwise, bound: None }));
        Ok(results)
    }

    fn while_loop(&mut self, body: Subgraph, bound: u32) -> Result<Vec<Value>, Error> {
        let carried = self.results(body.graph.outputs.iter().map(|port| &port.value));
        for (position, value) in carried.iter().enumerate() {
            let first = mem::replace(&mut self.inputs[position], value.clone());
            self.copy(&first, value)?;
        }
        let test = self.push_test(carried[0].clone());
        let then = self.splice(body, &carried)?;
        self.graph.nodes[test].op = Op::Opaque(Opaque::Test(Test { then, otherwise: 0, bound: Some(bound) }));
        Ok(carried)
    }

    /// The user's function takes only contiguous tensors.
    fn custom(&mut self, custom: Arc<Custom>, takers: &[Node]) -> Result<Vec<Value>, Error> {
        let like =
            |it: &TensorInfo| self.graph.add(it.dtype(), it.shape(), it.quantization(), Content::Computed);
        let likes: Vec<_> = custom.outputs.iter().map(like).collect();
        let (results, mut inputs) = (self.results(likes.iter()), mem::take(&mut self.inputs));
        for input in inputs.iter_mut().filter(|input| !input.is_contiguous()) {
            *input = self.copied(input)?;
        }
        inputs.extend_from_slice(&results[1..]);
        let first = takers.iter().find(|it| matches!(it.op, Op::Opaque(Opaque::Result { index: 0, .. })));
        self.graph.nodes.push(Node {
            origin: self.origin,
            name: first.and_then(|it| it.name.clone()),
            unrolled: None,
            op: Op::Opaque(Opaque::Custom(custom)),
            inputs,
            output: results[0].clone(),
        });
        Ok(results)
    }

    /// Gives the index of a test whose arms are still empty.
    fn push_test(&mut self, condition: Value) -> usize {
        self.graph.nodes.push(Node {
            origin: self.origin,
            name: None,
            unrolled: None,
            op: Op::Opaque(Opaque::Test(Test { then: 0, otherwise: 0, bound: None })),
            inputs: vec![condition.clone()],
            output: condition,
        });
        self.graph.nodes.len() - 1
    }

    /// Adds the nodes that leave a subgraph's outputs in `results`, and gives their number.
    fn splice(&mut self, subgraph: Subgraph, results: &[Value]) -> Result<usize, Error> {
        let Subgraph { graph: mut inner, sources, states } = subgraph;
        inline_subgraphs(&mut inner)?;
        let (start, first_buffer) = (self.graph.nodes.len(), self.graph.buffers.len());
        let homes = self.homes(&inner, &sources, &states, results);
        let rehome = |value: &mut Value| match homes.get(&value.buffer) {
            Some(home) => {
                *value = value.shifted(home.offset().cast_signed());
                (value.buffer, value.slot) = (home.buffer, home.slot);
            }
            None => value.buffer.0 += first_buffer,
        };
        inner.values_mut().for_each(rehome);
        self.graph.buffers.append(&mut inner.buffers);

        for (port, &source) in inner.inputs.iter().zip(&sources) {
            self.copy(&self.inputs[source].clone(), &port.value)?;
        }
        let first_node = self.graph.nodes.len();
        inner
            .repeats
            .iter_mut()
            .for_each(|it| it.body = it.body.start + first_node..it.body.end + first_node);
        self.graph.repeats.append(&mut inner.repeats);
        self.graph.nodes.append(&mut inner.nodes);

        // A loop may swap what it carries, so an output that lies in a result is saved before any is replaced.
        let replaced: HashSet<_> = results.iter().map(|result| result.buffer).collect();
        let mut outputs: Vec<_> = inner.outputs.into_iter().map(|port| port.value).collect();
        for (output, result) in outputs.iter_mut().zip(results) {
            let is_in_place =
                (output.buffer, output.slot, output.span()) == (result.buffer, result.slot, result.span());
            if replaced.contains(&output.buffer) && !is_in_place {
                *output = self.copied(output)?;
            }
        }
        outputs.iter().zip(results).try_for_each(|(output, result)| self.copy(output, result))?;
        Ok(self.graph.nodes.len() - start)
    }

    fn homes(
        &self,
        inner: &Graph,
        sources: &[usize],
        states: &[(BufferId, usize)],
        results: &[Value],
    ) -> Homes {
        let stands_alone = |value: &Value| {
            inner.is_computed(value) && inner.is_whole(value) && inner[value.buffer].slots == 1
        };
        let mut homes: Homes =
            states.iter().map(|&(id, position)| (id, self.inputs[position].clone())).collect();
        // By result, the input that a loop keeps there.
        let mut tenants = HashMap::new();
        for (port, &source) in inner.inputs.iter().zip(sources) {
            if stands_alone(&port.value) && self.inputs[source].is_contiguous() {
                homes.insert(port.value.buffer, self.inputs[source].clone());
                if results.get(source) == Some(&self.inputs[source]) {
                    tenants.insert(source, port.value.buffer);
                }
            }
        }
        let lives = Lives::of(inner);
        for (index, (port, result)) in inner.outputs.iter().zip(results).enumerate() {
            let output = port.value.buffer;
            let is_free = tenants.get(&index).is_none_or(|&input| lives.can_replace(input, output));
            if stands_alone(&port.value) && !lives.is_input(output) && is_free {
                homes.entry(output).or_insert_with(|| result.clone());
            }
        }
        homes
    }
}

/// The first and last use of each buffer of a subgraph. Node `i` runs at time `i + 1`.
struct Lives<'g> {
    graph: &'g Graph,
    times: Vec<[usize; 2]>,
    /// Whether the nodes run once each, in order.
    is_straight: bool,
}

impl<'g> Lives<'g> {
    fn of(graph: &'g Graph) -> Self {
        let mut times = vec![[usize::MAX, 0]; graph.buffers.len()];
        let inputs = graph.inputs.iter().map(|port| (0, &port.value));
        let nodes = (1..).zip(&graph.nodes).flat_map(|(time, node)| node.values().map(move |it| (time, it)));
        for (time, value) in inputs.chain(nodes).chain(graph.outputs.iter().map(|it| (usize::MAX, &it.value)))
        {
            times[value.buffer.0] = [times[value.buffer.0][0].min(time), time];
        }
        let is_straight = graph.repeats.is_empty() && !graph.nodes.iter().any(Node::is_opaque);
        Self { graph, times, is_straight }
    }

    fn is_input(&self, buffer: BufferId) -> bool {
        self.times[buffer.0][0] == 0
    }

    /// Whether `new` can be written over `old`.
    fn can_replace(&self, old: BufferId, new: BufferId) -> bool {
        let (death, birth) = (self.times[old.0][1], self.times[new.0][0]);
        let node = self.graph.nodes.get(birth.wrapping_sub(1));
        self.is_straight
            && (death < birth || (death == birth && node.is_some_and(|it| it.works_in_place(old, new))))
    }
}
