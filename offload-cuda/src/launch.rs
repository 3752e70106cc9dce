//! Starts kernels.

mod parameters;

use std::sync::atomic::Ordering;

use bytemuck::Pod;
use tensorlet::hook::{Call, Operand};

pub(crate) use self::parameters::{
    Axis, Divisor, Multiplier, OutputRange, Strided, byte_stride, code_of, narrow, type_code,
};
use crate::driver::Node;
pub(crate) use crate::driver::{Launch, Module};
use crate::queue::lock;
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
        // SAFETY: a call borrows the tensors that its addresses come from.
        unsafe {
            self.using(at.inputs.into_iter().chain([at.output, at.packed, at.scratch]), || work(pointers))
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
    /// [`with_pointers`](Self::with_pointers) is lending, as C1 to C3 allow.
    pub(crate) unsafe fn launch<P: Pod>(&self, launch: Launch, parameters: &P) -> Result<()> {
        if launch.blocks == 0 {
            return Ok(());
        }
        let (function, parameters) = (self.queue.function(launch)?, bytemuck::bytes_of(parameters));
        self.queue.issued.fetch_add(1, Ordering::Relaxed);
        if let Some(script) = &self.script {
            lock(script).push(Node { function, launch, parameters: parameters.to_vec() });
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.queue.stream.launch(function, launch, parameters) }
    }
}
