//! Every call of the CUDA driver. Each handle is released when its owner drops.

mod code;
mod context;
mod graph;
mod kernel;
mod library;
mod memory;
mod overlap;
mod stream;

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::ptr;

use cudarc::driver::sys::CUresult;

pub(crate) use self::code::{Function, LoadedModule};
pub(crate) use self::context::Context;
pub(crate) use self::graph::{Graph, Node};
pub(crate) use self::kernel::{Launch, Module};
pub(crate) use self::memory::{DeviceBytes, PinnedBytes};
pub(crate) use self::stream::{Event, Stream};
use crate::{Error, Result};

const SUCCESS: u32 = CUresult::CUDA_SUCCESS as u32;
const INVALID_VALUE: u32 = CUresult::CUDA_ERROR_INVALID_VALUE as u32;
const OUT_OF_MEMORY: u32 = CUresult::CUDA_ERROR_OUT_OF_MEMORY as u32;
const STUB_LIBRARY: u32 = CUresult::CUDA_ERROR_STUB_LIBRARY as u32;
const NO_DEVICE: u32 = CUresult::CUDA_ERROR_NO_DEVICE as u32;

/// Calls the driver, and names the call if it fails.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {{
        use $crate::driver::library;
        $crate::driver::check(stringify!($name), library::code_of!($name($($argument),*)))
    }};
}

/// As [`call`], for one whose first argument is where its result goes.
macro_rules! get {
    ($name:ident(_ $(, $argument:expr)*)) => {
        $crate::driver::written(|result| $crate::driver::call!($name(result $(, $argument)*)))
    };
}

use {call, get};

fn check(call: &'static str, code: u32) -> Result<()> {
    match code {
        SUCCESS => Ok(()),
        STUB_LIBRARY => Err(Error::StubDriver),
        OUT_OF_MEMORY => Err(Error::OutOfMemory { bytes: None }),
        _ => Err(Error::Driver { call, code, name: name_of(code).to_string_lossy().into_owned() }),
    }
}

fn name_of(code: u32) -> &'static CStr {
    type GetErrorName = unsafe extern "system" fn(u32, *mut *const c_char) -> u32;
    let mut name = ptr::null();
    // SAFETY: that is its signature. It gives a static string, or a null for a code that it does not know.
    unsafe {
        if let Some(get_error_name) = library::find::<GetErrorName>("cuGetErrorName") {
            get_error_name(code, &mut name);
        }
        if name.is_null() { c"an unknown error" } else { CStr::from_ptr(name) }
    }
}

/// # Safety
/// `call` writes its argument if it succeeds.
unsafe fn written<T>(call: impl FnOnce(*mut T) -> Result<()>) -> Result<T> {
    let mut result = MaybeUninit::uninit();
    call(result.as_mut_ptr())?;
    // SAFETY: the caller's promise.
    Ok(unsafe { result.assume_init() })
}

/// A handle of the driver's.
#[derive(Clone, Copy)]
struct Handle<T>(T);

// SAFETY: the driver's calls may come from any thread, and at once.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<*mut T> {}
