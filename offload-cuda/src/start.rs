//! Starts a backend on a GPU.

use std::ffi::c_void;
use std::sync::Arc;

use crate::driver::{Context, Stream};
use crate::queue::Queue;
use crate::{Cuda, Result, TensorCores, known_answers};

impl Cuda {
    /// Starts on GPU `ordinal`, in its primary context and on a stream of its own. A Jetson's is 0.
    ///
    /// The driver compiles each module of kernels when it is first used, and keeps the result on disk.
    /// With `TENSORLET_NO_TENSOR_CORES` in the environment, tensor cores are neither checked nor used.
    ///
    /// # Errors
    /// If there is no driver or no such GPU, or either is too old.
    pub fn new(ordinal: usize) -> Result<Self> {
        Self::on(Stream::new(&Arc::new(Context::primary(ordinal)?))?)
    }

    /// As [`new`](Self::new), on a `CUstream` of yours, such as PyTorch's `current_stream().cuda_stream`.
    /// Null is the default stream.
    ///
    /// # Safety
    /// The stream outlives this backend, its clones and its tensors, and is not being captured while
    /// any of them is used or dropped. If it is the default stream, nor is any that waits for that.
    ///
    /// # Errors
    /// Also if the stream is not of that GPU's primary context.
    pub unsafe fn with_stream(ordinal: usize, stream: *mut c_void) -> Result<Self> {
        // SAFETY: the caller's promise.
        Self::on(unsafe { Stream::borrow(&Arc::new(Context::primary(ordinal)?), stream)? })
    }

    fn on(stream: Stream) -> Result<Self> {
        let queue = Arc::new(Queue::new(stream));
        let gpu =
            Self { queue, script: None, tensor_cores: TensorCores::Absent, preference: None, operator: None };
        Ok(Self { tensor_cores: known_answers::check(&gpu)?, ..gpu })
    }
}
