//! Starts kernels.

mod parameters;

use std::sync::atomic::Ordering;

use bytemuck::Pod;
use tensorlet::hook::{Call, Operand, Overlap};

pub(crate) use self::parameters::{
    Axis, Divisor, Multiplier, OutputRange, Strided, byte_stride, code_of, narrow, type_code,
};
pub(crate) use crate::driver::{Launch, Module};
use crate::queue::lock;
use crate::script::Access;
use crate::{Cuda, Device, Result};

/// The [`Module`] made from `kernels/NAME.cu`.
macro_rules! module {
    ($name:literal) => {
        $crate::launch::Module {
            name: $name,
            ptx: concat!(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/ptx/", $name, ".ptx")), "\0"),
        }
    };
}

pub(crate) use module;

/// Where a call's parts are on the device. Each operand's is that of its element with index zero.
pub(crate) struct Pointers<const N: usize> {
    pub(crate) inputs: [u64; N],
    pub(crate) output: u64,
    pub(crate) packed: u64,
    pub(crate) scratch: u64,
}

impl Cuda {
    /// Checks that the call's memory is this backend's. Kernels on it may be started in `work` only.
    pub(crate) fn with_pointers<O: Copy, const N: usize, const R: usize>(
        &self,
        call: &Call<'_, O, N, R, Device>,
        work: impl FnOnce(Pointers<N>) -> Result<()>,
    ) -> Result<()> {
        let (bound, at) = (call.bound(), call.addresses());
        let first = |pointer: u64, operand: &Operand<R>| {
            pointer.wrapping_add(operand.layout().offset().wrapping_mul(operand.dtype().size()) as u64)
        };
        let pointers = Pointers {
            inputs: std::array::from_fn(|i| first(at.inputs[i].pointer(), &bound.inputs()[i])),
            output: first(at.output.pointer(), bound.output()),
            packed: at.packed.pointer(),
            scratch: at.scratch.pointer(),
        };
        let work = || {
            let Some(script) = &self.script else { return work(pointers) };
            lock(script).begin_op();
            let outcome = self.lend_operands(call).and_then(|()| work(pointers));
            lock(script).end_op();
            outcome
        };
        // SAFETY: a call borrows the tensors that its addresses come from.
        unsafe { self.using(at.inputs.into_iter().chain([at.output, at.packed, at.scratch]), work) }
    }

    /// Nothing writes the packed weights, so they order nothing.
    fn lend_operands<O: Copy, const N: usize, const R: usize>(
        &self,
        call: &Call<'_, O, N, R, Device>,
    ) -> Result<()> {
        let (bound, at) = (call.bound(), call.addresses());
        for ((input, at), overlap) in bound.inputs().iter().zip(at.inputs).zip(bound.overlaps()) {
            self.lend(Access::of_operand(at.pointer(), input, overlap == Overlap::Updated)?);
        }
        self.lend(Access::of_operand(at.output.pointer(), bound.output(), true)?);
        self.lend_workspace(at.scratch.pointer(), bound.needs().scratch_bytes())
    }

    /// Tells a graph that kernels read and write these bytes, from now until [`with_pointers`](Self::with_pointers)
    /// returns, so that it orders them with others that do. An op must call it for any of the queue's own memory.
    pub(crate) fn lend_workspace(&self, start: u64, bytes: usize) -> Result<()> {
        Access::of_workspace(start, bytes).map(|access| self.lend(access))
    }

    fn lend(&self, access: Access) {
        if let Some(script) = &self.script {
            lock(script).lent.push(access);
        }
    }

    /// How many kernels have been queued or recorded so far. A profiler learns from it which step a kernel is of.
    #[doc(hidden)]
    pub fn kernels_issued(&self) -> usize {
        self.queue.issued.load(Ordering::Relaxed)
    }

    /// Queues a kernel whose one parameter is `parameters`.
    ///
    /// # Safety
    /// The kernel must declare the same struct, and with these values reach only memory that
    /// [`with_pointers`](Self::with_pointers) or [`lend_workspace`](Self::lend_workspace) is lending, as
    /// C1 to C3 allow.
    pub(crate) unsafe fn launch<P: Pod>(&self, launch: Launch, parameters: &P) -> Result<()> {
        if launch.blocks == 0 {
            return Ok(());
        }
        let (function, parameters) = (self.queue.function(launch)?, bytemuck::bytes_of(parameters));
        self.queue.issued.fetch_add(1, Ordering::Relaxed);
        if let Some(script) = &self.script {
            lock(script).push(function, launch, parameters);
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.queue.stream.launch(function, launch, parameters) }
    }
}
