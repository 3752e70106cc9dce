//! A stand-in for `libcuda.so` that runs PTX on a checking interpreter. Tests load and steer it through
//! `host_tests::cuda_sim`.
//!
//! It cannot see an overrun inside one allocation, a race in global memory within one kernel, a read of an unset register
//! or of unset local or mapped memory, the error of an `approx` instruction, or speed.

pub mod control;
pub mod driver;
mod machine;
mod ptx;
