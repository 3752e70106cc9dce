//! PTX that the driver has compiled, and its kernels.

use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys;

use super::{Context, Handle, Module, call, get, overlap};
use crate::Result;

pub(crate) struct LoadedModule {
    context: Arc<Context>,
    handle: Handle<sys::CUmodule>,
}

/// A kernel, which lasts as long as its module.
#[derive(Clone, Copy)]
pub(crate) struct Function(pub(super) Handle<sys::CUfunction>);

impl LoadedModule {
    pub(crate) fn new(context: &Arc<Context>, module: &Module) -> Result<Self> {
        let waiting = context.overlaps_kernels().then(|| overlap::with_waits(module.ptx));
        let ptx = waiting.as_deref().unwrap_or(module.ptx);
        // SAFETY: a module's text ends with a zero byte.
        let handle = context.enter(|| unsafe { get!(cuModuleLoadData(_, ptx.as_ptr().cast())) })?;
        Ok(Self { context: Arc::clone(context), handle: Handle(handle) })
    }

    /// The kernel `name`, which from now on may be launched with `shared_bytes`.
    pub(crate) fn function(&self, name: &str, shared_bytes: u32) -> Result<Function> {
        const ALWAYS_ALLOWED: u32 = 48 * 1024;
        const LIMIT: sys::CUfunction_attribute =
            sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        const SHARED_PERCENT: sys::CUfunction_attribute =
            sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT;

        let name = CString::new(name).unwrap_or_default();
        // SAFETY: the module is loaded.
        self.context.enter(|| unsafe {
            let function = get!(cuModuleGetFunction(_, self.handle.0, name.as_ptr()))?;
            // Kernels overlap best if all split a multiprocessor's cache and shared memory alike.
            if self.context.overlaps_kernels() {
                call!(cuFuncSetAttribute(function, SHARED_PERCENT, 100))?;
            }
            if shared_bytes > ALWAYS_ALLOWED {
                call!(cuFuncSetAttribute(function, LIMIT, shared_bytes as i32))?;
            }
            Ok(Function(Handle(function)))
        })
    }
}

impl Drop for LoadedModule {
    fn drop(&mut self) {
        // SAFETY: its queue has waited for every kernel, and outlives every graph.
        _ = self.context.enter(|| unsafe { call!(cuModuleUnload(self.handle.0)) });
    }
}

/// Lends a kernel's parameters as the `extra` of a launch. As one buffer, the driver can check their size.
pub(super) fn as_extra<T>(parameters: &[u8], launch: impl FnOnce(*mut *mut c_void) -> T) -> T {
    let mut len = parameters.len();
    // `CU_LAUNCH_PARAM_END`, `_BUFFER_POINTER` and `_BUFFER_SIZE`, which cudarc lacks before 11.7.
    let [end, pointer, size] = [0, 1, 2].map(ptr::without_provenance_mut::<c_void>);
    let mut extra = [pointer, parameters.as_ptr().cast_mut().cast(), size, (&raw mut len).cast(), end];
    launch(extra.as_mut_ptr())
}
