//! Nodes that run several times over.

use std::ops::Range;

use super::BufferId;

/// The repeat node: a body of nodes that runs a constant number of times. Each of the body's values is given for
/// iteration 0, and says how it [advances](Advance). Repeats do not nest.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Repeat {
    /// Indices of the graph's nodes.
    pub(crate) body: Range<usize>,
    pub(crate) iterations: usize,
}

/// Nodes that are parts of a few layers, which take turns on bands of rows. The turns in the middle may be a repeat.
#[derive(Clone, Debug)]
pub(crate) struct Bands {
    pub(crate) nodes: Range<usize>,
    /// The rows that the last layer writes in a turn, and in all.
    pub(crate) height: usize,
    pub(crate) rows: usize,
    pub(crate) chases: Vec<Chase>,
}

/// An `output` that starts at least `lead` bytes before an `input` only overwrites rows that no later turn reads.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Chase {
    pub(crate) input: BufferId,
    pub(crate) output: BufferId,
    pub(crate) lead: usize,
}

/// What a value of a repeat's body does from one iteration to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Advance {
    /// It stays, as every value outside a repeat does.
    None,
    /// It moves this far within its buffer.
    Elements(isize),
    /// It moves to the next slot of its buffer, which is a ring.
    Slot,
}

/// Which iteration of which loop a node was unrolled from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Unrolled {
    pub(crate) loop_id: usize,
    pub(crate) iteration: usize,
}
