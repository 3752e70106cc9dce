//! Starts the driver, and holds a GPU's context.

use std::ffi::CStr;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUpointer_attribute as PointerAttribute};

use super::{Handle, INVALID_VALUE, NO_DEVICE, call, get, library, overlap};
use crate::{Error, Result};

/// The first with `cuGraphInstantiateWithFlags`, which is the newest call needed.
const OLDEST_DRIVER: (u32, u32) = (11, 4);
/// The first with `cuGraphAddDependencies_v2`, by which kernels overlap.
const OLDEST_OVERLAPPING_DRIVER: (u32, u32) = (12, 3);
const OLDEST_DEVICE: (u32, u32) = (7, 2);

/// A GPU, and a hold on its primary context, which PyTorch and the CUDA runtime share.
pub(crate) struct Context {
    device: sys::CUdevice,
    pub(super) handle: Handle<sys::CUcontext>,
    pub(crate) ordinal: usize,
    pub(crate) name: String,
    pub(crate) driver_version: (u32, u32),
    pub(crate) compute_capability: (u32, u32),
    pub(crate) multiprocessors: u32,
    /// The most shared memory that a block may have.
    pub(crate) shared_bytes: u32,
}

impl Context {
    pub(crate) fn primary(ordinal: usize) -> Result<Self> {
        let (driver_version, count) = start_driver()?;
        if ordinal >= count {
            return Err(Error::NoDevice { ordinal, count });
        }
        let mut name = [0_u8; 256];
        // SAFETY: the driver has started, the device exists, and the name's length is its buffer's.
        unsafe {
            let device = get!(cuDeviceGet(_, ordinal as i32))?;
            call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device))?;
            let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
            let attribute = |which| get!(cuDeviceGetAttribute(_, which, device)).map(i32::cast_unsigned);
            let compute_capability = (
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            );
            if compute_capability < OLDEST_DEVICE {
                return Err(Error::OldDevice { name, compute_capability });
            }
            let multiprocessors = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
            let shared_bytes = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
            let handle = Handle(get!(cuDevicePrimaryCtxRetain(_, device))?);
            Ok(Self {
                device,
                handle,
                ordinal,
                name,
                driver_version,
                compute_capability,
                multiprocessors,
                shared_bytes,
            })
        }
    }

    /// Whether a graph starts each kernel while the one before it still runs.
    pub(super) fn overlaps_kernels(&self) -> bool {
        self.compute_capability >= overlap::OLDEST_DEVICE && self.driver_version >= OLDEST_OVERLAPPING_DRIVER
    }

    /// Does `work` with this context current, and then gives the thread its own back.
    ///
    /// While another library captures a graph, a thread may by default not wait, allocate or free, and spoils
    /// that graph if it tries. Nothing here belongs in such a graph, so the rule is relaxed meanwhile.
    pub(super) fn enter<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED as u32;
        // SAFETY: it holds a mode, either that one or the driver's own.
        let mut exchange_mode =
            || unsafe { call!(cuThreadExchangeStreamCaptureMode((&raw mut mode).cast())) };
        // SAFETY: the context is retained.
        unsafe { call!(cuCtxPushCurrent_v2(self.handle.0))? };
        let outcome = exchange_mode().and_then(|()| {
            let outcome = work();
            // A failure from here on changes nothing that `work` did, or made.
            _ = exchange_mode();
            outcome
        });
        // SAFETY: it was pushed above.
        _ = unsafe { get!(cuCtxPopCurrent_v2(_)) };
        outcome
    }

    /// Whether `pointer` is in memory of this GPU's, at the address that kernels use for it.
    pub(crate) fn holds(&self, pointer: u64) -> Result<bool> {
        // SAFETY: the attribute has that type.
        let ordinal =
            unsafe { self.attribute::<i32>(PointerAttribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, pointer) }?;
        Ok(ordinal == Some(self.ordinal as i32) && self.for_kernels(pointer)? == Some(pointer))
    }

    /// The address at which kernels reach `pointer`, if they can. It differs for some pinned memory.
    pub(crate) fn for_kernels(&self, pointer: u64) -> Result<Option<u64>> {
        // SAFETY: the attribute has that type.
        unsafe { self.attribute(PointerAttribute::CU_POINTER_ATTRIBUTE_DEVICE_POINTER, pointer) }
    }

    /// There is none for memory that the driver does not know.
    ///
    /// # Safety
    /// The attribute is a `T`.
    unsafe fn attribute<T: Default>(&self, which: PointerAttribute, pointer: u64) -> Result<Option<T>> {
        let mut value = T::default();
        // SAFETY: the caller's promise, and any pointer may be asked about.
        match self.enter(|| unsafe { call!(cuPointerGetAttribute((&raw mut value).cast(), which, pointer)) })
        {
            Err(Error::Driver { code: INVALID_VALUE, .. }) => Ok(None),
            asked => asked.map(|()| Some(value)),
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: it was retained once, and everything made in it holds this `Context`.
        _ = unsafe { call!(cuDevicePrimaryCtxRelease_v2(self.device)) };
    }
}

/// Gives the driver's CUDA version, and the number of GPUs.
fn start_driver() -> Result<((u32, u32), usize)> {
    library::load().ok_or(Error::NoDriver)?;
    // SAFETY: these calls have no conditions.
    unsafe {
        let version = get!(cuDriverGetVersion(_))?.cast_unsigned();
        let version = (version / 1000, version % 1000 / 10);
        match call!(cuInit(0)) {
            Err(Error::Driver { code: NO_DEVICE, .. }) => return Ok((version, 0)),
            started => started?,
        }
        if version < OLDEST_DRIVER {
            return Err(Error::OldDriver { version });
        }
        Ok((version, get!(cuDeviceGetCount(_))? as usize))
    }
}
