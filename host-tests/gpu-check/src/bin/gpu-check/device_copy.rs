//! The driver's own copy, which shows how fast the GPU's memory is.

use std::time::Duration;

use anyhow::Result;
use tensorlet_cuda::Cuda;

use crate::driver::{self, call};
use crate::timing::Timer;

/// The time of a `cuMemcpyDtoDAsync` that reads and writes `traffic` bytes in all.
pub(crate) fn time(cuda: &Cuda, timer: Timer, traffic: usize) -> Result<Duration> {
    let half = traffic / 2;
    driver::with_memory(cuda, traffic, 0x5a, |start| {
        timer.of_op(cuda, &mut |_| {
            // SAFETY: both halves are within the lent memory.
            unsafe { call!(cuMemcpyDtoDAsync_v2(start + half as u64, start, half, cuda.stream().cast())) };
            Ok(())
        })
    })
}
