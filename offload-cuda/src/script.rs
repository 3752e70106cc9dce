//! The kernels of a graph as they are recorded, and which of them must wait for which.
//!
//! A kernel waits for an earlier one if either writes a byte that the other uses. Ops that share nothing, such as the
//! branches of an Inception block, then run at once, and fill multiprocessors that each alone would leave idle.

use tensorlet::DType;
use tensorlet::hook::Operand;

use crate::Result;
use crate::driver::{Function, Launch, Node};

/// A bit for each kernel of a group.
type Set = u128;

/// Kernels are compared only within a group of this many, so recording takes linear time. A group's first kernel
/// waits for all of the group before, and the rest wait for that kernel.
const GROUP: usize = Set::BITS as usize;

/// Memory that a kernel may read, and perhaps write.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    start: u64,
    end: u64,
    elements: Operand,
    writes: bool,
}

impl Access {
    pub(crate) fn of_operand<const R: usize>(start: u64, operand: &Operand<R>, writes: bool) -> Result<Self> {
        let elements = Operand::new(operand.dtype(), operand.layout())?;
        Ok(Self { start, end: start.saturating_add(elements.bytes() as u64), elements, writes })
    }

    /// Of bytes that are both read and written.
    pub(crate) fn of_workspace(start: u64, bytes: usize) -> Result<Self> {
        Self::of_operand(start, &Operand::contiguous(DType::U8, &[bytes])?, true)
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        let start = self.start.min(other.start);
        (self.writes || other.writes)
            && self.start.max(other.start) < self.end.min(other.end)
            && !self
                .elements
                .interleaves(&other.elements, [self, other].map(|it| (it.start - start) as usize))
    }
}

#[derive(Default)]
pub(crate) struct Script {
    pub(crate) nodes: Vec<Node>,
    /// What the kernels of the op that is being recorded may touch.
    pub(crate) lent: Vec<Access>,
    /// An op may run others as its steps.
    open_ops: usize,
    order: Order,
}

impl Script {
    pub(crate) fn begin_op(&mut self) {
        self.open_ops += 1;
    }

    pub(crate) fn end_op(&mut self) {
        self.open_ops -= 1;
        if self.open_ops == 0 {
            self.lent.clear();
        }
    }

    pub(crate) fn push(&mut self, function: Function, launch: Launch, parameters: &[u8]) {
        let after = self.order.push(&self.lent);
        self.nodes.push(Node { function, launch, parameters: parameters.to_vec(), after });
    }
}

#[derive(Default)]
struct Order {
    /// How many kernels came before the group.
    first: usize,
    group: Vec<Member>,
}

struct Member {
    accesses: Vec<Access>,
    /// Those of its group that are sure to end before it starts.
    ancestors: Set,
}

impl Order {
    /// Gives the kernels that the next must wait for, without any that the others imply.
    fn push(&mut self, accesses: &[Access]) -> Vec<usize> {
        let (starts_group, mut ancestors, mut after) = (self.group.len() == GROUP, 0, Vec::new());
        for (index, earlier) in self.group.iter().enumerate().rev() {
            let is_needed = || {
                let conflicts = |access: &Access| earlier.accesses.iter().any(|it| it.conflicts_with(access));
                starts_group || (index == 0 && self.first > 0) || accesses.iter().any(conflicts)
            };
            if ancestors >> index & 1 == 0 && is_needed() {
                ancestors |= 1 << index | earlier.ancestors;
                after.push(self.first + index);
            }
        }
        if starts_group {
            self.group.clear();
            (self.first, ancestors) = (self.first + GROUP, 0);
        }
        self.group.push(Member { accesses: accesses.to_vec(), ancestors });
        after
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `channels` of the 12 bytes in each of 5 pixels.
    fn part(start: u64, channels: usize, writes: bool) -> Access {
        Access::of_operand(start, &Operand::strided(DType::I8, &[5, channels], &[12, 1]).unwrap(), writes)
            .unwrap()
    }

    fn edges(kernels: impl IntoIterator<Item = [Access; 2]>) -> Vec<Vec<usize>> {
        let mut order = Order::default();
        kernels.into_iter().map(|accesses| order.push(&accesses)).collect()
    }

    fn copy(from: u64, to: u64) -> [Access; 2] {
        [part(100 * from, 12, false), part(100 * to, 12, true)]
    }

    #[test]
    fn a_kernel_waits_for_what_it_reads_and_for_what_it_overwrites() {
        let kernels = [copy(0, 1), copy(1, 2), copy(1, 3), copy(4, 1), copy(5, 2), copy(1, 0)];
        assert_eq!(edges(kernels), [&[][..], &[0], &[0], &[2, 1], &[1], &[3]]);
    }

    #[test]
    fn the_parts_of_a_concatenation_are_written_at_once() {
        let write = |start, channels| [part(0, 12, false), part(start, channels, true)];
        let kernels = [write(100, 4), write(104, 8), write(103, 2), copy(1, 2)];
        assert_eq!(edges(kernels), [&[][..], &[], &[1, 0], &[2]]);
    }

    #[test]
    fn nothing_overtakes_an_earlier_group() {
        let edges = edges((1..=GROUP as u64 + 3).map(|to| copy(0, to)));
        assert!(edges[..GROUP].iter().all(Vec::is_empty));
        assert_eq!(edges[GROUP..], [(0..GROUP).rev().collect(), vec![GROUP], vec![GROUP]]);
    }
}
