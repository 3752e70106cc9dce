//! What names a kernel to the driver.

/// Committed PTX. It is loaded when one of its kernels first runs.
pub(crate) struct Module {
    pub(crate) name: &'static str,
    /// It ends with a zero byte.
    pub(crate) ptx: &'static str,
}

/// A kernel, and how many threads run it.
#[derive(Clone, Copy)]
pub(crate) struct Launch {
    pub(crate) module: &'static Module,
    pub(crate) kernel: &'static str,
    /// With none, nothing is started.
    pub(crate) blocks: u32,
    pub(crate) threads: u32,
    /// Beside what the kernel declares.
    pub(crate) shared_bytes: u32,
}

impl Launch {
    /// Blocks of `threads`, enough for `total` threads.
    pub(crate) fn covering(module: &'static Module, kernel: &'static str, total: u32, threads: u32) -> Self {
        Self { module, kernel, blocks: total.div_ceil(threads), threads, shared_bytes: 0 }
    }
}
