//! The driver's own calls, for the measurements that go past the backend.

use std::ptr;

use anyhow::Result;
use tensorlet::Backend;
use tensorlet_cuda::Cuda;

macro_rules! call {
    ($name:ident($($argument:expr),*)) => {{
        use $crate::library;
        let code = library::code_of!($name($($argument),*));
        anyhow::ensure!(code == 0, "{} failed with CUresult {code}", stringify!($name));
    }};
}

pub(crate) use call;

/// Runs `work` with the backend's context current.
pub(crate) fn in_context<T>(cuda: &Cuda, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let mut context = ptr::null_mut();
    // SAFETY: `cuda` keeps the stream and its context alive, and `context` may be written.
    unsafe {
        call!(cuStreamGetCtx(cuda.stream().cast(), &raw mut context));
        call!(cuCtxPushCurrent_v2(context));
    }
    let outcome = work();
    // SAFETY: it undoes the push above, and `context` may be written.
    unsafe { call!(cuCtxPopCurrent_v2(&raw mut context)) };
    outcome
}

/// As [`in_context`], and lends `work` the address of `bytes` that each hold `byte`.
pub(crate) fn with_memory<T>(
    cuda: &Cuda,
    bytes: usize,
    byte: u8,
    work: impl FnOnce(u64) -> Result<T>,
) -> Result<T> {
    let mut start = 0;
    // SAFETY: the memory is freed once, and only after a wait for the stream: an error leaks it.
    in_context(cuda, || unsafe {
        call!(cuMemAlloc_v2(&raw mut start, bytes));
        call!(cuMemsetD8Async(start, byte, bytes, cuda.stream().cast()));
        let outcome = work(start)?;
        cuda.clone().sync()?;
        call!(cuMemFree_v2(start));
        Ok(outcome)
    })
}
