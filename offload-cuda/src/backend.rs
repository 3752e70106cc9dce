//! The backend itself.

use std::ffi::c_void;
use std::fmt;
use std::sync::{Arc, Mutex};

use crate::TensorCores;
use crate::overflow::Operator;
use crate::queue::Queue;
use crate::script::Script;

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

/// What a check asks for in place of the fastest tiling, so that a small product can reach any kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Preference {
    /// Its place among those that can take a product, counting round and round.
    pub(crate) tile: usize,
    pub(crate) splits: u32,
}

impl Preference {
    pub(crate) const UNSPLIT: Self = Self { tile: 0, splits: 1 };
}

impl Cuda {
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
