//! Checks a launch against its kernel.

use std::ffi::c_void;
use std::{ptr, slice};

use super::code::INVALID_VALUE;
use super::stream::{KernelWork, Work};
use super::{Driver, Function, Handle, Result, unsupported};
use crate::control::{CONTROLS, diagnose};
use crate::machine::Launch;

/// `CUDA_KERNEL_NODE_PARAMS_v1`, which is also what `cuLaunchKernel` takes.
#[repr(C)]
#[expect(missing_docs, reason = "the fields are CUDA's")]
pub struct KernelNode {
    pub function: Handle,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub separate_parameters: *const c_void,
    pub extra: *const usize,
}

impl KernelNode {
    /// # Safety
    /// Its `extra` must be as `cuLaunchKernel` takes it.
    pub(super) unsafe fn work(&self, driver: &mut Driver) -> Result<Work> {
        let Function { module, kernel, dynamic_shared_limit } =
            *driver.functions.get(self.function, driver.current()?)?;
        let ([blocks, 1, 1], [threads, 1, 1], true) =
            (self.grid, self.block, self.separate_parameters.is_null())
        else {
            return unsupported("`kernelParams`, or a launch that is not 1-D,");
        };
        // SAFETY: the caller's promise.
        let parameters = unsafe { parameter_buffer(self.extra) }?;
        let shared_bytes = self.shared_bytes as usize;
        let problem = if parameters.len() != kernel.parameter_bytes {
            format!("{} bytes of parameters, where it declares {}", parameters.len(), kernel.parameter_bytes)
        } else if !(1..=kernel.max_threads).contains(&threads) || !(1..1 << 31).contains(&blocks) {
            format!("{blocks} blocks of {threads} threads, where a block may have {}", kernel.max_threads)
        } else if shared_bytes > dynamic_shared_limit {
            format!("{shared_bytes} bytes of dynamic shared memory, where it may have {dynamic_shared_limit}")
        } else {
            let serial = CONTROLS.with_borrow_mut(|controls| {
                controls.issued += 1;
                controls.issued - 1
            });
            return Ok(Work::Kernel(KernelWork {
                module,
                serial,
                launch: Launch { kernel, blocks, threads, shared_bytes, parameters },
            }));
        };
        Err(diagnose(INVALID_VALUE, format!("{}: {problem}", kernel.name)))
    }
}

/// # Safety
/// `extra` must be as `cuLaunchKernel` takes it.
unsafe fn parameter_buffer(mut extra: *const usize) -> Result<Vec<u8>> {
    const END: usize = 0;
    const BUFFER_POINTER: usize = 1;
    const BUFFER_SIZE: usize = 2;
    let (mut buffer, mut len) = (ptr::null(), 0);
    // SAFETY: it is a list of keys and pointers that runs up to `END`, and the buffer has that size.
    unsafe {
        while !extra.is_null() && *extra != END {
            match *extra {
                BUFFER_POINTER => buffer = *extra.add(1) as *const u8,
                BUFFER_SIZE => len = *(*extra.add(1) as *const usize),
                _ => return unsupported("that key of `extra`"),
            }
            extra = extra.add(2);
        }
        Ok(if buffer.is_null() { Vec::new() } else { slice::from_raw_parts(buffer, len).to_vec() })
    }
}
