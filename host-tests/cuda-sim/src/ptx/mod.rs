//! Turns PTX text into the instructions that the machine runs. What it does not know, it refuses.

mod convert;
mod decode;
mod float;
mod integer;
mod lanes;
mod parse;
mod scope;
mod temporaries;

use std::ops::Range;

pub(crate) use convert::from_f16;
pub(crate) use lanes::{Lanewise, Row, WARP, vectorised};
pub(crate) use parse::Module;

pub(crate) type Result<T = ()> = std::result::Result<T, String>;

/// A row of a warp's registers. Constants and special registers have rows too.
pub(crate) type Register = usize;

/// The rows that every kernel has, in order. Results that nobody wants go to `_`.
pub(crate) const SPECIAL: [&str; 6] = ["%tid.x", "%laneid", "%ntid.x", "%ctaid.x", "%nctaid.x", "_"];

pub(crate) struct Kernel {
    pub(crate) name: &'static str,
    pub(crate) code: Vec<Instruction>,
    pub(crate) registers: usize,
    pub(crate) constants: Vec<(Register, u64)>,
    pub(crate) max_threads: u32,
    pub(crate) parameter_bytes: usize,
    pub(crate) local_bytes: usize,
    /// The static variables, with gaps between them so that an overrun hits nothing.
    pub(crate) shared: Vec<Range<usize>>,
    pub(crate) dynamic_shared_start: usize,
    /// The `.global` and `.const` variables that it names, end to end.
    pub(crate) tables: Vec<u8>,
}

impl Kernel {
    pub(crate) fn static_shared_bytes(&self) -> usize {
        self.shared.iter().map(Range::len).sum()
    }
}

pub(crate) struct Instruction {
    pub(crate) op: Op,
    /// A predicate, and the value that lets a lane take part.
    pub(crate) guard: Option<(Register, bool)>,
    pub(crate) line: usize,
    pub(crate) text: &'static str,
}

pub(crate) enum Op {
    Compute {
        function: Lanewise,
        to: Register,
        from: [Register; 4],
    },
    Unpack {
        to: Vec<Register>,
        from: Register,
        bits: usize,
    },
    Load {
        to: Vec<Register>,
        at: Address,
        size: usize,
        signed: bool,
    },
    Store {
        from: Vec<Register>,
        at: Address,
        size: usize,
    },
    /// The function takes the old value, and then the operands.
    Atomic {
        function: Lanewise,
        to: Register,
        at: Address,
        from: [Register; 2],
        size: usize,
    },
    AsyncCopy {
        to: Address,
        from: Address,
        size: usize,
        source_size: Register,
    },
    CommitGroup,
    WaitGroup {
        pending: usize,
    },
    Branch {
        target: usize,
    },
    Exit,
    Trap,
    Barrier,
    /// Orders a thread's accesses as other blocks see them.
    Fence,
    /// Waits for the kernel that this one overlaps.
    AwaitEarlierKernel,
    /// It waits for all the lanes in `members`.
    Collective {
        op: Collective,
        members: Register,
    },
}

pub(crate) enum Collective {
    Sync,
    Shuffle { mode: Shuffle, to: Register, in_range: Register, from: [Register; 3] },
    LoadMatrix { to: Vec<Register>, at: Address, transposed: bool },
    Mma { float: bool, d: [Register; 4], a: [Register; 4], b: [Register; 2], c: [Register; 4] },
}

#[derive(Clone, Copy)]
pub(crate) enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(crate) space: Space,
    pub(crate) base: Register,
    pub(crate) offset: u64,
    pub(crate) is_volatile: bool,
}

/// The top byte of a generic address says which it is in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Space {
    Generic,
    Global,
    Shared,
    Local,
    Parameter,
    Table,
}

impl Space {
    pub(crate) const WINDOW_BITS: u32 = 56;

    /// The generic address of its first byte.
    pub(crate) const fn window(self) -> u64 {
        (self as u64) << Self::WINDOW_BITS
    }
}
