//! Streams, and what is put on them: copies, kernels, events and graphs.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys;

use super::code::as_extra;
use super::{Context, Function, Graph, Handle, Launch, call, get};
use crate::{Error, Result};

pub(crate) struct Stream {
    pub(crate) context: Arc<Context>,
    handle: Handle<sys::CUstream>,
    is_ours: bool,
}

impl Stream {
    /// One that does not wait for the default stream.
    pub(crate) fn new(context: &Arc<Context>) -> Result<Self> {
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: it has no conditions.
        let handle = context.enter(|| unsafe { get!(cuStreamCreate(_, flags)) })?;
        Ok(Self { context: Arc::clone(context), handle: Handle(handle), is_ours: true })
    }

    /// # Safety
    /// `raw` is a `CUstream` that outlives the result.
    pub(crate) unsafe fn borrow(context: &Arc<Context>, raw: *mut c_void) -> Result<Self> {
        const LEGACY: usize = 1;
        const PER_THREAD: usize = 2;
        let raw = match raw.addr() {
            // It is the same stream, by the only name that `__dlpack__` takes.
            0 => ptr::without_provenance_mut(LEGACY),
            PER_THREAD => {
                return Err(Error::Foreign {
                    why: "the per-thread stream does not order work between threads",
                });
            }
            _ => raw,
        };
        let mut owner = ptr::null_mut();
        // SAFETY: the caller's promise.
        context.enter(|| unsafe { call!(cuStreamGetCtx(raw.cast(), &mut owner)) })?;
        if owner != context.handle.0 {
            return Err(Error::OtherContext);
        }
        Ok(Self { context: Arc::clone(context), handle: Handle(raw.cast()), is_ours: false })
    }

    pub(crate) fn raw(&self) -> *mut c_void {
        self.handle.0.cast()
    }

    /// A copy's borrow ends after this, even if it fails. So a failure is followed by a second wait,
    /// which fails only if a fault has ended all the context's work.
    pub(crate) fn wait(&self) -> Result<()> {
        self.wait_once().inspect_err(|_| _ = self.wait_once())
    }

    /// Waits, and tells whether the work is known to be over. If not, what it uses must never be released.
    #[must_use]
    pub(crate) fn drain(&self) -> bool {
        self.wait_once().or_else(|_| self.wait_once()).is_ok()
    }

    fn wait_once(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        self.context.enter(|| unsafe { call!(cuStreamSynchronize(self.handle.0)) })
    }

    /// # Safety
    /// The bytes at `to` may be written, and stay allocated until the stream has been waited for.
    pub(crate) unsafe fn zero(&self, to: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.context.enter(|| unsafe { call!(cuMemsetD8Async(to, 0, bytes, self.handle.0)) })
    }

    /// It waits, since the driver reads `from` later if that is pinned.
    ///
    /// # Safety
    /// As many bytes at `to` may be written.
    pub(crate) unsafe fn upload(&self, to: u64, from: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise, and the copy is over before the borrow is.
        self.context.enter(|| unsafe {
            call!(cuMemcpyHtoDAsync_v2(to, from.as_ptr().cast(), from.len(), self.handle.0))
        })?;
        self.wait()
    }

    /// # Safety
    /// As many bytes at `from` may be read.
    pub(crate) unsafe fn download(&self, from: u64, to: &mut [u8]) -> Result<()> {
        // SAFETY: as for an upload.
        self.context.enter(|| unsafe {
            call!(cuMemcpyDtoHAsync_v2(to.as_mut_ptr().cast(), from, to.len(), self.handle.0))
        })?;
        self.wait()
    }

    /// # Safety
    /// The kernel's module is loaded, and the kernel is sound with these parameters and threads.
    pub(crate) unsafe fn launch(&self, function: Function, launch: Launch, parameters: &[u8]) -> Result<()> {
        let Launch { blocks, threads, shared_bytes: shared, .. } = launch;
        let (function, stream, none) = (function.0.0, self.handle.0, ptr::null_mut());
        // SAFETY: the caller's promise. The driver copies the parameters before it returns.
        self.context.enter(|| unsafe {
            as_extra(parameters, |extra| {
                call!(cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared, stream, none, extra))
            })
        })
    }

    /// # Safety
    /// Launching each of its kernels now would be sound.
    pub(crate) unsafe fn launch_graph(&self, graph: &mut Graph) -> Result<()> {
        // SAFETY: the caller's promise.
        self.context.enter(|| unsafe { call!(cuGraphLaunch(graph.handle.0, self.handle.0)) })
    }

    /// Makes `event` stand for all the work so far.
    pub(crate) fn record(&self, event: &Event) -> Result<()> {
        // SAFETY: both are alive.
        self.context.enter(|| unsafe { call!(cuEventRecord(event.handle.0, self.handle.0)) })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.is_ours {
            // SAFETY: the driver lets its work finish first.
            _ = self.context.enter(|| unsafe { call!(cuStreamDestroy_v2(self.handle.0)) });
        }
    }
}

pub(crate) struct Event {
    context: Arc<Context>,
    handle: Handle<sys::CUevent>,
}

impl Event {
    pub(crate) fn new(context: &Arc<Context>) -> Result<Self> {
        let flags = sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: it has no conditions.
        let handle = context.enter(|| unsafe { get!(cuEventCreate(_, flags)) })?;
        Ok(Self { context: Arc::clone(context), handle: Handle(handle) })
    }

    /// It returns at once if the event was never recorded.
    pub(crate) fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        self.context.enter(|| unsafe { call!(cuEventSynchronize(self.handle.0)) })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the driver keeps it until it has happened.
        _ = self.context.enter(|| unsafe { call!(cuEventDestroy_v2(self.handle.0)) });
    }
}
