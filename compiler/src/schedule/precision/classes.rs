//! Decides which buffers hold `f16`. Those that ops tie together are a class, which has one type.

use tensorlet::DType;

use super::roles::Role;
use crate::graph::{Content, Graph, Node, Value};

/// For each buffer, whether it is to change from `f32` to `f16`. No constant does, since its readers may differ.
pub(super) fn halved_buffers(graph: &Graph, roles: &[Vec<Role>]) -> Vec<bool> {
    let kinds = graph.buffers.iter().map(|buffer| match buffer.content {
        Content::Computed => Kind::Undecided,
        Content::Constant(_) | Content::State(_) => Kind::Fixed,
    });
    let mut classes = Classes { parents: (0..graph.buffers.len()).collect(), kinds: kinds.collect() };
    graph.inputs.iter().chain(&graph.outputs).for_each(|port| classes.raise(&port.value, Kind::Fixed));
    let operands = || {
        let nodes = graph.nodes.iter().zip(roles);
        nodes.flat_map(|(node, roles): (&Node, _)| {
            node.values().zip(roles).map(move |(it, &role)| (node, it, role))
        })
    };
    for (node, value, role) in operands() {
        match role {
            Role::Tied if graph.is_constant(value) => {}
            Role::Tied => classes.join(value, &node.output),
            Role::Preferred => classes.raise(value, Kind::Preferred),
            Role::Half | Role::Image => classes.raise(value, Kind::Half),
            Role::Fixed => classes.raise(value, Kind::Fixed),
            Role::Any | Role::Follows | Role::Copied => {}
        }
    }
    // Backwards, so that what is only copied or added to an output keeps its digits.
    for (Node { inputs, output, .. }, roles) in graph.nodes.iter().zip(roles).rev() {
        for (input, role) in inputs.iter().zip(roles).filter(|(input, _)| !graph.is_constant(input)) {
            let kinds = [classes.kind(input), classes.kind(output)];
            match role {
                Role::Copied if !(kinds.contains(&Kind::Fixed) && kinds.contains(&Kind::Half)) => {
                    classes.join(input, output)
                }
                Role::Follows if kinds[1].is_halved() => classes.raise(input, Kind::Preferred),
                _ => {}
            }
        }
    }
    let mut is_halved = vec![false; graph.buffers.len()];
    for (_, value, _) in operands() {
        is_halved[value.buffer.0] = value.dtype() == DType::F32 && classes.kind(value).is_halved();
    }
    is_halved
}

/// Each overrides those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Undecided,
    Preferred,
    Half,
    Fixed,
}

impl Kind {
    fn is_halved(self) -> bool {
        matches!(self, Self::Preferred | Self::Half)
    }
}

/// Disjoint sets of buffers. A set's kind is that of its root.
struct Classes {
    parents: Vec<usize>,
    kinds: Vec<Kind>,
}

impl Classes {
    fn root(&mut self, value: &Value) -> usize {
        let mut buffer = value.buffer.0;
        while self.parents[buffer] != buffer {
            self.parents[buffer] = self.parents[self.parents[buffer]];
            buffer = self.parents[buffer];
        }
        buffer
    }

    fn kind(&mut self, value: &Value) -> Kind {
        let root = self.root(value);
        self.kinds[root]
    }

    fn raise(&mut self, value: &Value, kind: Kind) {
        let root = self.root(value);
        self.kinds[root] = self.kinds[root].max(kind);
    }

    fn join(&mut self, a: &Value, b: &Value) {
        let (kind, root) = (self.kind(a), self.root(a));
        self.parents[root] = self.root(b);
        self.raise(b, kind);
    }
}
