//! What a kernel asks of the memory around it.

/// The memory that a prepared op takes from its caller, beside its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Needs {
    packed_bytes: usize,
    scratch_bytes: usize,
}

impl Needs {
    /// Both kinds of memory start at a multiple of this many bytes, as an [`Arena`](crate::Arena) does.
    pub const ALIGNMENT: usize = 4;

    #[doc(hidden)]
    #[inline]
    pub const fn new(packed_bytes: usize, scratch_bytes: usize) -> Self {
        Self { packed_bytes, scratch_bytes }
    }

    /// Bytes for the repacked weights, kept as long as the prepared op.
    pub const fn packed_bytes(self) -> usize {
        self.packed_bytes
    }

    /// Bytes used only while the op runs, which ops can share.
    #[inline]
    pub const fn scratch_bytes(self) -> usize {
        self.scratch_bytes
    }
}

/// How an op's output may share memory with one of its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    /// It may not.
    Never,
    /// Both may start at the same address. Every backend must allow this: an element is read
    /// only for its own result or, in a softmax, for its own row's, before that is written.
    InPlace,
    /// The output may start at least this many bytes before the input. Only a kernel that works
    /// through pixels in order offers this.
    Lead(usize),
    /// Their elements may lie [between each other](super::Operand::interleaves), but no byte is in both.
    Interleaved,
    /// The op writes this input too, so nothing else of the op may share its memory.
    Updated,
}

impl Overlap {
    /// Whether operands that share bytes may start at these offsets.
    pub const fn allows(self, input: usize, output: usize) -> bool {
        match self {
            Self::Never | Self::Interleaved | Self::Updated => false,
            Self::InPlace => input == output,
            Self::Lead(bytes) => output <= input && input - output >= bytes,
        }
    }
}
