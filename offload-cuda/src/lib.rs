//! Tensorlet's ops on NVIDIA GPUs, with the same integers as on a microcontroller.
//!
//! Turn on the feature `cuda`. It builds with no toolkit, and needs only the driver where it runs:
//! CUDA 11.4 or later, on a Jetson Xavier or anything newer.
//!
//! ```no_run
//! use tensorlet::{Array, Backend};
//! use tensorlet_cuda::Cuda;
//!
//! let mut gpu = Cuda::new(0)?;
//! let x = gpu.to_device(&Array::new([[1_i8, 2], [3, 4]]))?;
//! let mut y = gpu.zeros::<i32, 2>([2, 2])?;
//! gpu.matmul(&x, &x.transpose(), &mut y)?;
//! assert_eq!(gpu.to_vec(&y)?, [5, 11, 11, 25]);
//! # Ok::<(), tensorlet_cuda::Error>(())
//! ```

#![cfg(feature = "cuda")]
#![cfg_attr(not(test), warn(clippy::panic, clippy::unwrap_used, clippy::expect_used))]

mod backend;
mod dlpack;
mod driver;
mod error;
mod execute;
mod faults;
mod foreign;
mod known_answers;
mod launch;
mod memory;
mod ops;
mod overflow;
mod queue;
mod replay;
mod script;
mod start;
mod tensor;
mod tensor_cores;
mod workspace;

pub use backend::Cuda;
pub use dlpack::DlPack;
pub use error::Error;
pub use memory::Device;
pub use tensor::{Buffer, DeviceTensor, Mapped, MappedTensor, ReadOnly, ReadOnlyTensor};
pub use tensor_cores::TensorCores;

type Result<T> = std::result::Result<T, Error>;
