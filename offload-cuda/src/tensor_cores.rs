//! Whether a backend uses its tensor cores.

use std::fmt;

/// Whether products run on tensor cores. Integer results are the same either way.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TensorCores {
    /// They do, and gave the known answers when the backend started.
    Used,
    /// The GPU is older than compute capability 8.0.
    Absent,
    /// The backend came from [`without_tensor_cores`](crate::Cuda::without_tensor_cores), or `TENSORLET_NO_TENSOR_CORES` is set.
    Declined,
    /// A kernel gave a wrong answer or could not start, as the text says, so the plain kernels run.
    /// Please report it.
    Failed(String),
}

impl fmt::Display for TensorCores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Used => write!(f, "tensor cores are in use"),
            Self::Absent => write!(f, "tensor cores are not used before compute capability 8.0"),
            Self::Declined => write!(f, "tensor cores are turned off"),
            Self::Failed(how) => write!(f, "the tensor-core check failed, so the plain kernels run: {how}"),
        }
    }
}
