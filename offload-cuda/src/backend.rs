//! The backend itself.

use std::ffi::c_void;
use std::fmt;
use std::sync::{Arc, Mutex};

use crate::driver::{Context, Stream};
use crate::ops::Preference;
use crate::overflow::Operator;
use crate::queue::Queue;
use crate::script::Script;
use crate::{Result, TensorCores};

/// Runs ops on one GPU, in the order that they are given. It is a [`Backend`](tensorlet::Backend).
///
/// Clones share the stream and may use each other's tensors, from any thread. Tensors of another
/// `Cuda` are refused, since nothing orders the work of two streams.
#[derive(Clone)]
pub struct Cuda {
    pub(crate) queue: Arc<Queue>,
    /// Where kernels go instead of the stream, while a graph is recorded.
    pub(crate) script: Option<Arc<Mutex<Script>>>,
    pub(crate) tensor_cores: TensorCores,
    /// How a check wants products tiled, whatever their size.
    pub(crate) preference: Option<Preference>,
    /// The operator that is to blame if a result is too large for `f16`.
    pub(crate) operator: Option<Operator>,
}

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
        Ok(Self { tensor_cores: TensorCores::check(&gpu)?, ..gpu })
    }

    /// A clone that runs only the plain kernels.
    #[must_use]
    pub fn without_tensor_cores(&self) -> Self {
        Self { tensor_cores: TensorCores::Declined, ..self.clone() }
    }

    /// Whether products run on tensor cores, and if not, why.
    pub fn tensor_cores(&self) -> &TensorCores {
        &self.tensor_cores
    }

    /// The GPU's name, such as `Orin`.
    pub fn name_of_device(&self) -> &str {
        &self.queue.stream.context.name
    }

    /// The GPU's major and minor architecture: `(8, 7)` for an Orin.
    pub fn compute_capability(&self) -> (u32, u32) {
        self.queue.stream.context.compute_capability
    }

    /// The GPU's streaming multiprocessors: 16 for an AGX Orin.
    pub fn multiprocessors(&self) -> u32 {
        self.queue.stream.context.multiprocessors
    }

    /// The major and minor CUDA version of the driver.
    pub fn driver_version(&self) -> (u32, u32) {
        self.queue.stream.context.driver_version
    }

    /// The `CUstream` that all work goes on. It is never null: the default stream is `CU_STREAM_LEGACY`.
    pub fn stream(&self) -> *mut c_void {
        self.queue.stream.raw()
    }
}

impl fmt::Debug for Cuda {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cuda")
            .field("device", &self.name_of_device())
            .field("tensor_cores", &self.tensor_cores)
            .finish_non_exhaustive()
    }
}
