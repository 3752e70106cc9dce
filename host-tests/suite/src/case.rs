//! One op with its operands and their values.

use core::ops::Range;

use tensorlet::hook::{AnyWeights, Operand};
use tensorlet::op::{
    Add, Arithmetic, Conv, Convert, L2Normalize, Lookup, Lstm, Matmul, Pool, Resize, Softmax, Sum,
};
use tensorlet::{Error, MAX_RANK};

/// The most bytes in a tensor's elements, gaps aside.
pub(crate) const MAX_TENSOR_BYTES: usize = 6 * 1024;
/// The same for the wide cases of a host.
pub(crate) const TENSOR_CAPACITY: usize = if crate::sizes::ON_HOST { 32 * 1024 } else { MAX_TENSOR_BYTES };
pub(crate) const MAX_STATE_BYTES: usize = 256;
pub(crate) const MAX_WEIGHTS: usize = 10 * 1024;
/// So few that they fit as floats.
pub(crate) const MAX_WIDE_WEIGHTS: usize = MAX_WEIGHTS / 4;
pub(crate) const MAX_FILTERS: usize = 128;

/// The numbers that a [`Case`] borrows.
pub(crate) struct Values {
    pub(crate) inputs: [[u8; TENSOR_CAPACITY]; 2],
    pub(crate) state: [[u8; MAX_STATE_BYTES]; 2],
    pub(crate) filter: [i8; MAX_WEIGHTS],
    pub(crate) scales: [f32; MAX_FILTERS],
    pub(crate) bias: [i32; MAX_FILTERS],
    pub(crate) wide_bias: [i64; MAX_FILTERS],
    /// The filter again, where it is not int8.
    pub(crate) stored_filter: [f32; MAX_WIDE_WEIGHTS],
}

impl Values {
    pub(crate) const fn new() -> Self {
        Self {
            inputs: [[0; _]; _],
            state: [[0; _]; _],
            filter: [0; _],
            scales: [0.0; _],
            bias: [0; _],
            wide_bias: [0; _],
            stored_filter: [0.0; _],
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Op<'a> {
    Conv {
        conv: Conv,
        weights: AnyWeights<'a>,
        has_dead_channel: bool,
    },
    Pool(Pool),
    Add(Add),
    Softmax(Softmax),
    L2Normalize(L2Normalize),
    Matmul(Matmul),
    /// The state is the hidden and the cell state's first elements, in row-major order.
    Lstm {
        lstm: Lstm,
        state: &'a [[u8; MAX_STATE_BYTES]; 2],
    },
    Resize(Resize),
    Sum(Sum),
    Convert(Convert),
    Arithmetic(Arithmetic),
    Lookup(Lookup),
    /// Of `i8` or `i32`.
    Copy,
}

pub(crate) struct Case<'a> {
    pub(crate) op: Op<'a>,
    pub(crate) operands: Operands,
    /// Each input's elements, in row-major order.
    pub(crate) inputs: &'a [[u8; TENSOR_CAPACITY]; 2],
    /// The codes that the output saturates at, unless it holds floats.
    pub(crate) limits: Option<[u8; 2]>,
}

impl Case<'_> {
    /// The elements of each operand that is [`read`](Operands::read).
    pub(crate) fn values(&self) -> impl Iterator<Item = &[u8]> {
        let state = if let Op::Lstm { state, .. } = self.op { state.as_slice() } else { &[] };
        self.inputs.iter().map(|bytes| &bytes[..]).chain(state.iter().map(|bytes| &bytes[..]))
    }

    /// Those of the output's elements, and of the state's after them.
    pub(crate) fn output_bytes(&self) -> usize {
        self.operands.written().map(|operand| operand.layout().len() * operand.dtype().size()).sum()
    }
}

pub(crate) struct Operands {
    /// An op with one input ignores the second.
    pub(crate) inputs: [Operand; 2],
    /// Two more inputs, which the op updates.
    pub(crate) state: Option<[Operand; 2]>,
    pub(crate) output: Operand,
}

impl Operands {
    pub(crate) fn unary(input: Operand, output: Operand) -> Self {
        Self { inputs: [input; 2], state: None, output }
    }

    /// The inputs, then the state.
    pub(crate) fn read(&self) -> impl Iterator<Item = &Operand> {
        self.inputs.iter().chain(self.state.iter().flatten())
    }

    /// The output, then the state.
    pub(crate) fn written(&self) -> impl Iterator<Item = &Operand> {
        [&self.output].into_iter().chain(self.state.iter().flatten())
    }

    /// The same shapes in row-major order. The reference gets these, so that it cannot share a
    /// mistake about strides.
    pub(crate) fn contiguous(&self) -> Result<Self, Error> {
        let plain = |operand: &Operand| {
            Operand::contiguous(operand.dtype(), &operand.layout().dims()[MAX_RANK - operand.rank()..])
        };
        let both = |[a, b]: &[Operand; 2]| Ok::<_, Error>([plain(a)?, plain(b)?]);
        let state = self.state.as_ref().map(both).transpose()?;
        Ok(Self { inputs: both(&self.inputs)?, state, output: plain(&self.output)? })
    }
}

/// Visits adjacent elements: their bytes in row-major order, and where they start in the operand.
pub(crate) fn for_each_run(operand: &Operand, visit: &mut dyn FnMut(Range<usize>, usize)) {
    let (layout, size) = (operand.layout(), operand.dtype().size());
    if layout.is_contiguous() {
        return visit(0..layout.len() * size, 0);
    }
    let (dims, strides) = (layout.dims(), layout.strides());
    let (mut index, mut offset) = ([0; MAX_RANK], layout.offset() as isize);
    for element in 0..layout.len() {
        visit(element * size..(element + 1) * size, offset as usize * size);
        for axis in (0..MAX_RANK).rev() {
            index[axis] += 1;
            offset = offset.wrapping_add(strides[axis]);
            if index[axis] < dims[axis] {
                break;
            }
            index[axis] = 0;
            offset = offset.wrapping_sub(strides[axis].wrapping_mul(dims[axis] as isize));
        }
    }
}
