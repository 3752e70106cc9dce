//! Puts each buffer of a case at one edge of a slot of its own, and runs the op there.

use core::ops::Range;

use tensorlet::hook::{Addresses, Bound, Call, CopyOp, Overlap, Run, RunGeneric, bind_map};
use tensorlet::{Backend, DType, Error, Host};

use crate::Failure;
use crate::case::{Case, Op, for_each_run};
use crate::failure::ensure;

const PACKED: usize = 0;
const SCRATCH: usize = 1;
const OUTPUT: usize = 2;
const INPUTS: usize = 3;

/// The most buffers that an op has.
pub const SLOTS: usize = INPUTS + 4;

/// Each starts and ends at memory that can be neither read nor written, on a multiple of 8 bytes.
pub type Slots<'m> = [&'m mut [u8]; SLOTS];

/// What an output holds before the run.
const UNWRITTEN: u8 = 0xa5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Edge {
    Start,
    End,
}

impl Edge {
    pub(crate) const BOTH: [Self; 2] = [Self::End, Self::Start];

    /// Where `len` things lie among `room`.
    pub(crate) fn place(self, len: usize, room: usize) -> Range<usize> {
        match self {
            Self::Start => 0..len,
            Self::End => room - len..room,
        }
    }
}

pub(super) struct Placed<'a, 'm> {
    slots: &'a mut Slots<'m>,
    edge: Edge,
}

impl<'a, 'm> Placed<'a, 'm> {
    pub(super) fn new(slots: &'a mut Slots<'m>, edge: Edge) -> Self {
        Self { slots, edge }
    }

    /// The most bytes that a buffer can have.
    pub(super) fn room(&self) -> usize {
        self.slots.iter().map(|slot| slot.len()).min().unwrap_or(0)
    }

    pub(super) fn packed(&mut self, bytes: usize) -> Result<&mut [u8], Failure> {
        self.buffer(PACKED, bytes)
    }

    /// Puts the result in `output`, in row-major order.
    #[inline(never)]
    pub(super) fn run(
        mut self,
        backend: &mut impl Backend<Memory = Host, Error = Error>,
        case: &Case<'_>,
        output: &mut [u8],
    ) -> Result<(), Failure> {
        let ([x, other], y) = (&case.operands.inputs, &case.operands.output);
        macro_rules! unprepared {
            ($op:ident, $bound:expr) => {
                self.call(&$bound?, case, false, |call| Run::<tensorlet::op::$op>::run(backend, call))??
            };
        }
        match case.op {
            Op::Conv { conv, weights, .. } => {
                let conv = conv.bind(x, y)?;
                let weights = weights.check(&conv)?;
                let (kernel, conv) = backend.choose_conv(&conv, &weights);
                backend.pack_conv(
                    &kernel,
                    &conv,
                    &weights,
                    self.packed(conv.needs().packed_bytes())?.into(),
                )?;
                self.call(&conv, case, false, |call| backend.run_conv(&kernel, call))??;
            }
            Op::Pool(pool) => unprepared!(Pool, pool.bind(x, y)),
            Op::Add(add) => unprepared!(Add, add.bind(x, other, y)),
            Op::Softmax(softmax) => unprepared!(Softmax, softmax.bind(x, y)),
            Op::L2Normalize(normalize) => unprepared!(L2Normalize, normalize.bind(x, y)),
            Op::Matmul(matmul) => unprepared!(Matmul, matmul.bind(x, other, y)),
            Op::Lstm { lstm, .. } => {
                let Some([hidden, cell]) = &case.operands.state else {
                    return Err(Failure::new(format_args!("no state")));
                };
                unprepared!(Lstm, lstm.bind(x, other, hidden, cell, y));
            }
            Op::Resize(resize) => unprepared!(Resize, resize.bind(x, y)),
            Op::Sum(sum) => unprepared!(Sum, sum.bind(x, y)),
            Op::Convert(convert) => unprepared!(Convert, convert.bind(x, y)),
            Op::Arithmetic(op) => unprepared!(Arithmetic, op.bind(x, other, y)),
            Op::Lookup(lookup) => unprepared!(Lookup, lookup.bind(x, other, y)),
            Op::Copy => self.call(&bind_map("copy", [x], y)?, case, false, |call| match y.dtype() {
                DType::I8 => RunGeneric::<CopyOp>::run_generic::<i8>(backend, CopyOp, call),
                _ => RunGeneric::<CopyOp>::run_generic::<i32>(backend, CopyOp, call),
            })??,
        }
        self.collect(case, output)
    }

    /// Fills all but the packed weights, and gives what `work` made of the call. With `in_place`, the
    /// output starts where the first input does.
    pub(super) fn call<O: Copy, const N: usize, const R: usize>(
        &mut self,
        bound: &Bound<O, N, R>,
        case: &Case<'_>,
        in_place: bool,
        work: impl FnOnce(Call<'_, O, N, R, Host>) -> Result<(), Error>,
    ) -> Result<Result<(), Error>, Failure> {
        ensure!(!in_place || bound.overlaps()[0] == Overlap::InPlace, "the op does not work in place");
        let mut sizes = [0; SLOTS];
        (sizes[PACKED], sizes[SCRATCH]) = (bound.needs().packed_bytes(), bound.needs().scratch_bytes());
        sizes[OUTPUT] = bound.output().bytes();
        sizes[INPUTS..].iter_mut().zip(bound.inputs()).for_each(|(size, input)| *size = input.bytes());
        if in_place {
            sizes[INPUTS] = sizes[INPUTS].max(sizes[OUTPUT]);
        }
        let starts = self.load(case, &sizes, N)?;
        let addresses = Addresses {
            inputs: core::array::from_fn(|index| starts[INPUTS + index]),
            output: starts[if in_place { INPUTS } else { OUTPUT }],
            packed: starts[PACKED],
            scratch: starts[SCRATCH],
        };
        // SAFETY: each buffer has its operand's or its need's bytes (C1, C3) at an edge of a slot, which aligns
        // whole elements. The slots are borrowed apart, and the one overlap was checked above (C2).
        Ok(work(unsafe { Call::new(bound, addresses) }))
    }

    #[inline(never)]
    fn load(
        &mut self,
        case: &Case<'_>,
        sizes: &[usize; SLOTS],
        inputs: usize,
    ) -> Result<[*mut u8; SLOTS], Failure> {
        for (slot, (operand, values)) in
            (INPUTS..INPUTS + inputs).zip(case.operands.read().zip(case.values()))
        {
            let buffer = self.buffer(slot, sizes[slot])?;
            for_each_run(operand, &mut |dense, at| {
                buffer[at..][..dense.len()].copy_from_slice(&values[dense])
            });
        }
        self.buffer(OUTPUT, sizes[OUTPUT])?.fill(UNWRITTEN);
        let mut starts = [core::ptr::null_mut(); SLOTS];
        for (slot, start) in starts.iter_mut().enumerate() {
            *start = self.buffer(slot, sizes[slot])?.as_mut_ptr();
        }
        Ok(starts)
    }

    /// Takes the elements of the output and the state, and checks the output's gaps.
    fn collect(&mut self, case: &Case<'_>, mut output: &mut [u8]) -> Result<(), Failure> {
        for (operand, slot) in case.operands.written().zip([OUTPUT, INPUTS + 2, INPUTS + 3]) {
            let buffer = self.buffer(slot, operand.bytes())?;
            for_each_run(operand, &mut |dense, at| {
                output[dense.clone()].copy_from_slice(&buffer[at..][..dense.len()])
            });
            output = &mut output[operand.layout().len() * operand.dtype().size()..];
        }
        self.check_gaps(case)
    }

    /// Fails if anything between the output's elements was written.
    pub(super) fn check_gaps(&mut self, case: &Case<'_>) -> Result<(), Failure> {
        let output = &case.operands.output;
        if output.layout().is_contiguous() {
            return Ok(());
        }
        let buffer = self.buffer(OUTPUT, output.bytes())?;
        for_each_run(output, &mut |dense, at| buffer[at..][..dense.len()].fill(UNWRITTEN));
        let stray = buffer.iter().position(|&byte| byte != UNWRITTEN);
        ensure!(stray.is_none(), "byte {stray:?} of the output is in a gap, and was written");
        Ok(())
    }

    fn buffer(&mut self, slot: usize, bytes: usize) -> Result<&mut [u8], Failure> {
        let slot = &mut *self.slots[slot];
        ensure!(bytes <= slot.len(), "a buffer needs {bytes} bytes");
        let place = self.edge.place(bytes, slot.len());
        Ok(&mut slot[place])
    }
}
