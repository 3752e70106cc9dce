//! The backend's error type.

use std::fmt;

use tensorlet::{DType, ErrorKind};

/// Why the GPU could not do something. Each message says what to do about it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's line covers its fields")]
pub enum Error {
    /// The driver's library was not found.
    NoDriver,
    /// The library that was found is the toolkit's stub, which is only for linking.
    StubDriver,
    /// The driver is of this CUDA version, which is before 11.4.
    OldDriver { version: (u32, u32) },
    /// There are only `count` GPUs.
    NoDevice { ordinal: usize, count: usize },
    /// The GPU's compute capability is below 7.2.
    OldDevice { name: String, compute_capability: (u32, u32) },
    /// That many bytes could not be allocated. They are not known for the driver's own needs.
    OutOfMemory { bytes: Option<usize> },
    /// A tensor belongs to another [`Cuda`](crate::Cuda), or a stream to another context.
    OtherContext,
    /// The GPU has no kernel for this op on this type.
    Unsupported { op: &'static str, dtype: DType },
    /// A count is past what kernels hold.
    TooLarge { op: &'static str, what: &'static str },
    /// In a model that runs in half precision, an activation of the operator with this name and index is too large.
    HalfOverflow { operator: &'static str, index: usize },
    /// Memory or a stream of another library cannot be used.
    Foreign { why: &'static str },
    /// The operands do not suit the op, on any backend.
    Invalid(tensorlet::Error),
    /// The check of the tensor cores faulted in this way, which ends all work in the process.
    TensorCoreFault(Box<Error>),
    /// Any other failure of the driver, with its `CUresult`.
    Driver { call: &'static str, code: u32, name: String },
}

impl Error {
    /// Safe code can pair a call with the wrong method or kernel.
    pub(crate) fn wrong_kernel(op: &'static str) -> Self {
        Self::Invalid(tensorlet::Error::new(op, ErrorKind::WrongKernel))
    }
}

impl From<tensorlet::Error> for Error {
    fn from(error: tensorlet::Error) -> Self {
        Self::Invalid(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoDriver => write!(
                f,
                "no NVIDIA driver was found: install it (JetPack, on a Jetson), start a container with \
                 `--runtime nvidia`, or use the CPU backend"
            ),
            Self::StubDriver => write!(
                f,
                "the CUDA library that was found is the toolkit's stub: take its `stubs` folder off \
                 LD_LIBRARY_PATH, and install the NVIDIA driver"
            ),
            Self::OldDriver { version: (major, minor) } => write!(
                f,
                "the NVIDIA driver is for CUDA {major}.{minor}: update it to one for 11.4 or later \
                 (JetPack 5), or use the CPU backend"
            ),
            Self::NoDevice { ordinal, count } => write!(
                f,
                "there is no GPU {ordinal}, as the driver sees {count}: check CUDA_VISIBLE_DEVICES and, \
                 on a Jetson, that you are in the `video` group"
            ),
            Self::OldDevice { name, compute_capability: (major, minor) } => write!(
                f,
                "{name} has compute capability {major}.{minor}, and 7.2 is needed: use the CPU backend"
            ),
            Self::OutOfMemory { bytes } => {
                let wanted = bytes.map(|bytes| format!(" for {bytes} bytes")).unwrap_or_default();
                write!(
                    f,
                    "the GPU is out of memory{wanted}: drop other tensors, or stop other programs on it"
                )
            }
            Self::OtherContext => write!(
                f,
                "a tensor or a stream belongs to another context or `Cuda`: use clones of one `Cuda`, or \
                 copy the tensor through the host"
            ),
            Self::Unsupported { op, dtype } => {
                write!(
                    f,
                    "{op}: the GPU has no kernel for {dtype}: convert the tensor, or use the CPU backend"
                )
            }
            Self::TooLarge { op, what } => {
                write!(f, "{op}: {what} is past the GPU's limit of 2^31 - 1: work on slices of the tensor")
            }
            Self::HalfOverflow { operator, index } => write!(
                f,
                "an activation of operator {index} ({operator}), or of one that is fused with it, is beyond float16's \
                 range of 65504, so the results are wrong: check the inputs' scale, or run the model with precision f32"
            ),
            Self::Foreign { why } => write!(f, "another library's memory or stream cannot be used: {why}"),
            Self::TensorCoreFault(error) => write!(
                f,
                "the tensor-core check faulted: please report it, and start again with \
                 TENSORLET_NO_TENSOR_CORES=1 ({error})"
            ),
            Self::Invalid(error) => error.fmt(f),
            Self::Driver { call, code, name } => write!(
                f,
                "{call} failed with {name} ({code}): see NVIDIA's list of CUresult values; after a \
                 kernel's fault, the process must start again"
            ),
        }
    }
}

impl std::error::Error for Error {}
