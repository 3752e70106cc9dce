//! The CUDA kernels' PTX, what they do on the simulator, and the bundle that tests them on a GPU.

pub mod counts;
pub mod gpu_bundle;
pub mod ptx;
