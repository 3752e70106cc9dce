//! The CUDA kernels' PTX, and the bundle that tests them on a GPU.

pub mod gpu_bundle;
pub mod ptx;
