//! Gather and scatter, and the indices that they take.

use bytemuck::{Pod, Zeroable};
use tensorlet::hook::{Addresses, AlongCall, Call, Operand, RavelCall, Run, bind_map};
use tensorlet::op::{self, Combine};
use tensorlet::{DType, MAX_RANK};

use super::walk::{Loop, Nest, PACKET_BYTES, Walk, addresses};
use crate::faults::Indexing;
use crate::launch::{Launch, Module, byte_stride, module, narrow, type_code};
use crate::{Cuda, Device, Error, Result};

static INDEX: Module = module!("along_index");

const THREADS: u32 = 128;
/// Every block of a gather checks up to this many indices itself, which saves a launch.
const FEW_INDICES: u32 = 4 * THREADS;
/// With more blocks than this, checking the indices in each would cost more than that launch.
const FEW_BLOCKS: u32 = 512;
/// A scatter with fewer blocks than this shares its lines among more.
const BUSY_BLOCKS: u32 = 64;
/// Each block that shares a line reads all its indices, so it should have this many updates to make.
const MIN_UPDATES: u32 = 32;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Indices {
    fault: u64,
    dtype: u32,
    len: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Check {
    walk: Walk<1>,
    address: u64,
    indices: Indices,
    op: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Gather {
    walk: Walk<3>,
    addresses: [u64; 3],
    /// It has no indices if they are checked beforehand.
    check: Check,
    stride: i64,
    size: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Scatter {
    lines: Walk<3>,
    addresses: [u64; 3],
    indices: Indices,
    strides: [i64; 3],
    updates: u32,
    part_bits: u32,
    element: u32,
    combine: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Ravel {
    walk: Walk<2>,
    addresses: [u64; 2],
    stride: i64,
    lens: [u32; MAX_RANK],
    rank: u32,
    dtype: u32,
}

impl Run<op::Ravel> for Cuda {
    fn run(&mut self, call: RavelCall<'_, Device>) -> Result<()> {
        let (bound, [tuples]) = (call.bound(), call.bound().inputs());
        let walk = Nest::by_output(Loop::over(bound, bound.output())).walk("ravel")?;
        let (stride, rank) = (byte_stride(tuples, MAX_RANK - 1), tuples.layout().dims()[MAX_RANK - 1] as u32);
        let (lens, dtype) = (bound.op().lens().map(|len| len as u32), type_code("ravel", tuples.dtype())?);
        self.with_pointers(&call, |pointers| {
            let ravel = Ravel { walk, addresses: addresses(&pointers), stride, lens, rank, dtype };
            // SAFETY: the loops are the output's own, and binding gave each of its elements a tuple.
            unsafe { self.launch(Launch::covering(&INDEX, "ravel", walk.count, THREADS), &ravel) }
        })
    }
}

/// Gathers and scatters have one type of call, and differ in which operand is indexed. The two others are
/// walked together, and that one beside them on every other axis.
fn expect_dims(op: &'static str, axis: usize, walked: [&Operand; 2], indexed: &Operand) -> Result<()> {
    let ([dims, other], mut indexed) = (walked.map(|it| it.layout().dims()), indexed.layout().dims());
    indexed[axis] = dims[axis];
    if dims == other && dims == indexed { Ok(()) } else { Err(Error::wrong_kernel(op)) }
}

/// Its name, and what it takes as `element`.
fn scatter_kernel(combine: Option<Combine>, dtype: DType) -> Result<(&'static str, u32)> {
    match combine {
        None => Ok(("scatter", dtype.size() as u32)),
        Some(Combine::Add) => Ok(("scatter_combining", type_code("scatter_add", dtype)?)),
        Some(_) => Ok(("scatter_combining", type_code("scatter", dtype)?)),
    }
}

impl Cuda {
    pub(crate) fn launch_gather(&self, call: &AlongCall<'_, 2, Device>) -> Result<()> {
        let (bound, axis) = (call.bound(), call.bound().op().0);
        let [values, indices] = bound.inputs();
        expect_dims("gather", axis, [bound.output(), indices], values)?;
        let mut loops = Loop::over(bound, bound.output());
        let stride = std::mem::take(&mut loops[axis].strides[1]);
        let mut nest = Nest::by_output(loops);
        narrow("gather", "the number of elements", nest.count())?;
        self.with_pointers(call, |pointers| {
            let addresses = addresses(&pointers);
            let alignment = 1 << (stride | PACKET_BYTES as i64).trailing_zeros();
            let size = nest.widen(addresses, bound.output().dtype().size(), alignment) as u64;
            let walk = nest.walk("gather")?;
            let launch = Launch::covering(&INDEX, "gather", walk.count, THREADS);
            let mut check = self.index_check(Indexing::Gather, call, addresses[2])?;
            if check.walk.count > FEW_INDICES || !(1..=FEW_BLOCKS).contains(&launch.blocks) {
                // SAFETY: that is where the call's indices are.
                unsafe { self.check_indices(&check) }?;
                check.walk.count = 0;
            }
            // SAFETY: the loops are the operands' own, and the kernel does nothing after a bad index.
            unsafe { self.launch(launch, &Gather { walk, addresses, check, stride, size }) }
        })
    }

    pub(crate) fn launch_scatter_onto(
        &self,
        combine: Option<Combine>,
        call: &AlongCall<'_, 3, Device>,
    ) -> Result<()> {
        let (bound, at) = (call.bound(), call.addresses());
        let copy = bind_map("scatter", [&bound.inputs()[2]], bound.output())?;
        // A call that is refused must not have copied.
        scatter_kernel(combine, bound.output().dtype())?;
        type_code("scatter", bound.inputs()[1].dtype())?;
        if at.inputs[2].pointer() != at.output.pointer() {
            let addresses = Addresses {
                inputs: [at.inputs[2]],
                output: at.output,
                packed: at.packed,
                scratch: at.scratch,
            };
            // SAFETY: they are two of the call's operands, which overlap only where they start together.
            self.launch_copy(&unsafe { Call::new(&copy, addresses) })?;
        }
        self.launch_scatter(combine, call)
    }

    /// The first two inputs are the updates and the indices.
    pub(crate) fn launch_scatter<const N: usize>(
        &self,
        combine: Option<Combine>,
        call: &AlongCall<'_, N, Device>,
    ) -> Result<()> {
        let bound = call.bound();
        let operands = [bound.output(), &bound.inputs()[0], &bound.inputs()[1]];
        let (kernel, element) = scatter_kernel(combine, bound.output().dtype())?;
        let combine = combine.map_or(0, |combine| combine as u32);
        expect_dims("scatter", bound.op().0, [operands[1], operands[2]], bound.output())?;
        narrow("scatter", "the number of elements", bound.inputs()[0].layout().len())?;
        let mut loops = Loop::of(operands, operands[1]);
        let Loop { len, strides } = std::mem::replace(&mut loops[bound.op().0], Loop::ONCE);
        let (lines, updates) = (Nest::by_output(loops).walk("scatter")?, len as u32);
        let blocks = lines.count.div_ceil(THREADS);
        let part_bits = (BUSY_BLOCKS / blocks.max(1)).min(updates / MIN_UPDATES).max(1).ilog2();
        let launch =
            Launch { module: &INDEX, kernel, blocks: blocks << part_bits, threads: THREADS, shared_bytes: 0 };
        self.with_pointers(call, |pointers| {
            let addresses = addresses(&pointers);
            let check @ Check { indices, .. } = self.index_check(Indexing::Scatter, call, addresses[2])?;
            // SAFETY: that is where the call's indices are.
            unsafe { self.check_indices(&check) }?;
            let scatter =
                Scatter { lines, addresses, indices, strides, updates, part_bits, element, combine };
            // SAFETY: the loops are the operands' own, and the kernel does nothing after a bad index.
            unsafe { self.launch(launch, &scatter) }
        })
    }

    /// Queues the kernel that records the first bad index.
    ///
    /// # Safety
    /// The check's indices are being lent.
    unsafe fn check_indices(&self, check: &Check) -> Result<()> {
        // SAFETY: it reads the indices as their own type, and writes only the backend's fault.
        unsafe { self.launch(Launch::covering(&INDEX, "check_indices", check.walk.count, THREADS), check) }
    }

    /// The check of a call's indices, which start at `address`.
    fn index_check<const N: usize>(
        &self,
        op: Indexing,
        call: &AlongCall<'_, N, Device>,
        address: u64,
    ) -> Result<Check> {
        let [values, operand] = [0, 1].map(|input| &call.bound().inputs()[input]);
        let (name, indexed): (_, &Operand) = match op {
            Indexing::Gather => ("gather", values),
            Indexing::Scatter => ("scatter", call.bound().output()),
        };
        let len = narrow(name, "the indexed axis", indexed.layout().dims()[call.bound().op().0])?;
        let indices =
            Indices { dtype: type_code(name, operand.dtype())?, fault: self.lend_index_fault()?, len };
        let loops = std::array::from_fn(|axis| {
            let (len, stride) = (operand.layout().dims()[axis], byte_stride(operand, axis));
            // An index that is repeated needs only one check.
            Loop { len: if stride == 0 { len.min(1) } else { len }, strides: [stride] }
        });
        let walk = Nest::new(loops, |_| 0).walk(name)?;
        Ok(Check { walk, address, indices, op: op as u64 })
    }
}
