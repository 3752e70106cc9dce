//! Exchanges tensors with PyTorch, CuPy and JAX, with no copy.

use std::ffi::c_void;
use std::ptr::{self, NonNull};

use dlpark::DlpackFlags;
use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType, DLPackVersion, DLTensor};
use dlpark::ffi::{DLManagedTensor, DLManagedTensorVersioned};
use tensorlet::{Backend, DType, Element, ErrorKind, Layout, Storage};

use crate::foreign::Foreign;
use crate::{Cuda, DeviceTensor, Error, ReadOnlyTensor, Result};

const NAME: &str = "dlpack";
const VERSION: DLPackVersion = DLPackVersion { major: 1, minor: 1 };

/// A pointer to a DLPack tensor, as a Python capsule holds it. Whoever has it must call its deleter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DlPack {
    /// A `DLManagedTensor`, from a capsule named `dltensor`. PyTorch before 2.9 knows only this.
    Unversioned(NonNull<c_void>),
    /// A `DLManagedTensorVersioned`, from a capsule named `dltensor_versioned`.
    Versioned(NonNull<c_void>),
}

/// Calls the deleter when it drops.
struct Imported(DlPack);

// SAFETY: the importer promised that any thread may call the deleter, and nothing else is done with the pointer.
unsafe impl Send for Imported {}
// SAFETY: as above.
unsafe impl Sync for Imported {}

impl Drop for Imported {
    fn drop(&mut self) {
        macro_rules! delete {
            ($raw:ident as $type:ty) => {{
                let raw = $raw.cast::<$type>().as_ptr();
                (*raw).deleter.map(|deleter| deleter(raw))
            }};
        }
        // SAFETY: the importer promised a valid tensor, and gave it up.
        _ = unsafe {
            match self.0 {
                DlPack::Unversioned(raw) => delete!(raw as DLManagedTensor),
                DlPack::Versioned(raw) => delete!(raw as DLManagedTensorVersioned),
            }
        };
    }
}

/// What an exported tensor's `manager_ctx` points to.
struct Exported<T: Element, const R: usize> {
    _tensor: DeviceTensor<T, R>,
    shape: [i64; R],
    strides: [i64; R],
}

impl Cuda {
    /// Takes over a DLPack tensor, to read. Dropping the result waits for the queued work, and then
    /// calls the deleter. It may be in this GPU's memory, in managed memory, or in pinned host memory.
    ///
    /// # Safety
    /// The pointer is valid and yours to give, and any thread may call its deleter. Ask the producer
    /// for it with `__dlpack__(stream=...)` and [`stream`](Self::stream), so that its work comes first.
    /// Pinned memory has no stream, so any copy into it has ended.
    /// Nothing writes the elements until the result has been dropped. Where the GPU lacks
    /// `concurrentManagedAccess`, as a Jetson does, the host touches no managed memory while a kernel runs.
    ///
    /// # Errors
    /// If it is on another device, or has another type or rank. It then stays yours.
    pub unsafe fn import<T: Element, const R: usize>(&self, tensor: DlPack) -> Result<ReadOnlyTensor<T, R>> {
        // SAFETY: the caller's promise.
        unsafe { Ok(self.describe::<T, R>(tensor, false)?.read_only(self, Imported(tensor))) }
    }

    /// As [`import`](Self::import), to write.
    ///
    /// # Safety
    /// As for `import`, and nothing reads the elements either, but for work on the same stream.
    ///
    /// # Errors
    /// Also if it is marked read-only, or two indices might share an element.
    pub unsafe fn import_mut<T: Element, const R: usize>(
        &self,
        tensor: DlPack,
    ) -> Result<DeviceTensor<T, R>> {
        // SAFETY: the caller's promise.
        unsafe { self.describe::<T, R>(tensor, true)?.writable(self, || Imported(tensor)) }
    }

    /// Waits for the work on `tensor`, and gives it up as a `DLManagedTensorVersioned`.
    ///
    /// Any thread may call its deleter. That waits for this backend's stream, and knows of no other.
    /// A tensor that runs backwards along an axis is copied first, since a negative stride aborts PyTorch.
    ///
    /// # Errors
    /// If that work failed. The tensor is then dropped.
    pub fn export<T: Element, const R: usize>(&self, tensor: DeviceTensor<T, R>) -> Result<NonNull<c_void>> {
        let (dl_tensor, manager_ctx) = self.give_up(tensor)?;
        unsafe extern "C" fn delete<T: Element, const R: usize>(raw: *mut DLManagedTensorVersioned) {
            // SAFETY: both were boxed below, and a deleter is called once.
            drop(unsafe { Box::from_raw(Box::from_raw(raw).manager_ctx.cast::<Exported<T, R>>()) });
        }
        let (deleter, flags) = (Some(delete::<T, R> as _), DlpackFlags::empty());
        let managed = DLManagedTensorVersioned { version: VERSION, manager_ctx, deleter, flags, dl_tensor };
        Ok(NonNull::from(Box::leak(Box::new(managed))).cast())
    }

    /// As [`export`](Self::export), as a `DLManagedTensor`.
    pub fn export_unversioned<T: Element, const R: usize>(
        &self,
        tensor: DeviceTensor<T, R>,
    ) -> Result<NonNull<c_void>> {
        let (dl_tensor, manager_ctx) = self.give_up(tensor)?;
        unsafe extern "C" fn delete<T: Element, const R: usize>(raw: *mut DLManagedTensor) {
            // SAFETY: both were boxed below, and a deleter is called once.
            drop(unsafe { Box::from_raw(Box::from_raw(raw).manager_ctx.cast::<Exported<T, R>>()) });
        }
        let managed = DLManagedTensor { dl_tensor, manager_ctx, deleter: Some(delete::<T, R>) };
        Ok(NonNull::from(Box::leak(Box::new(managed))).cast())
    }

    /// # Safety
    /// The pointer is valid.
    unsafe fn describe<T: Element, const R: usize>(
        &self,
        tensor: DlPack,
        to_write: bool,
    ) -> Result<Foreign<R>> {
        let refuse = |why| Err(Error::Foreign { why });
        let invalid = |kind| Err(tensorlet::Error::new(NAME, kind).into());
        // SAFETY: the caller's promise. Nothing but the version is read before that is known.
        let tensor = unsafe {
            match tensor {
                DlPack::Unversioned(raw) => &raw.cast::<DLManagedTensor>().as_ref().dl_tensor,
                DlPack::Versioned(raw) if raw.cast::<DLPackVersion>().as_ref().major != VERSION.major => {
                    return refuse("it is not of DLPack 1; ask for `max_version=(1, 1)`");
                }
                DlPack::Versioned(raw) => match raw.cast::<DLManagedTensorVersioned>().as_ref() {
                    managed if to_write && managed.flags.contains(DlpackFlags::READ_ONLY) => {
                        return refuse("it is marked read-only; use `import`");
                    }
                    managed => &managed.dl_tensor,
                },
            }
        };
        let (context, first) =
            (&self.queue.stream.context, (tensor.data.addr() as u64).wrapping_add(tensor.byte_offset));
        let first = match tensor.device.device_type {
            DLDeviceType::CUDA if tensor.device.device_id == context.ordinal as i32 => Some(first),
            DLDeviceType::CUDAMANAGED => Some(first),
            // PyTorch says of its pinned tensors only that they are the host's, so the driver decides.
            DLDeviceType::CUDAHOST | DLDeviceType::CPU => context.for_kernels(first)?,
            _ => None,
        };
        let Some(first) = first else {
            return refuse("it is on another device; move it to this GPU first, or pin it");
        };
        let DLDataType { code, bits, lanes } = tensor.dtype;
        match CODES.iter().find(|&&(dtype, known)| (known, dtype.bits(), 1) == (code, bits.into(), lanes)) {
            Some(&(found, _)) if found != T::DTYPE => {
                return invalid(ErrorKind::WrongDType { found, expected: T::DTYPE });
            }
            Some(_) => {}
            None => return refuse("Tensorlet has no such element type; convert it first"),
        }
        if tensor.ndim != R as i32 {
            return invalid(ErrorKind::WrongRank { found: tensor.ndim as usize, expected: R });
        }
        // SAFETY: a valid tensor has as many dims as its rank, and as many strides unless it has none.
        let list = |first: *mut i64| -> [i64; R] { std::array::from_fn(|axis| unsafe { *first.add(axis) }) };
        let dims = list(tensor.shape).map(|len| len as usize);
        let strides = match tensor.strides.is_null() {
            true => Layout::new(dims)?.strides(),
            false => list(tensor.strides).map(|stride| stride as isize),
        };
        Foreign::new::<T>(self, first, dims, strides)
    }

    /// Gives the description, and the [`Exported`] that it points into.
    fn give_up<T: Element, const R: usize>(
        &self,
        mut tensor: DeviceTensor<T, R>,
    ) -> Result<(DLTensor, *mut c_void)> {
        let code = CODES.iter().find(|&&(dtype, _)| dtype == T::DTYPE).map(|&(_, code)| code);
        let code = code.ok_or(Error::Unsupported { op: NAME, dtype: T::DTYPE })?;
        let is_backwards = |(len, stride): (usize, isize)| len > 1 && stride < 0;
        if !tensor.is_empty() && tensor.dims().into_iter().zip(tensor.layout().strides()).any(is_backwards) {
            let mut forwards = self.zeros(tensor.dims())?;
            self.clone().copy(&tensor, &mut forwards)?;
            tensor = forwards;
        }
        let (queue, layout) = (&tensor.storage().0.queue, *tensor.layout());
        queue.finish()?;
        // PyTorch refuses a `byte_offset`, and DLPack wants a null where there is no element.
        let first = match layout.is_empty() {
            true => 0,
            false => tensor.storage().address().pointer() as usize + layout.offset() * size_of::<T>(),
        };
        let device =
            DLDevice { device_type: DLDeviceType::CUDA, device_id: queue.stream.context.ordinal as i32 };
        // A stride that is still negative is never stepped along.
        let (shape, strides) = (
            layout.dims().map(|len| len as i64),
            layout.strides().map(|stride| stride.saturating_abs() as i64),
        );
        let exported = Box::into_raw(Box::new(Exported { _tensor: tensor, shape, strides }));
        // SAFETY: it was boxed just now.
        let [shape, strides] =
            unsafe { [&raw mut (*exported).shape, &raw mut (*exported).strides] }.map(|list| list.cast());
        let dtype = DLDataType { code, bits: T::DTYPE.bits() as u8, lanes: 1 };
        let data = ptr::without_provenance_mut(first);
        Ok((
            DLTensor { data, device, ndim: R as i32, dtype, shape, strides, byte_offset: 0 },
            exported.cast(),
        ))
    }
}

const CODES: [(DType, DLDataTypeCode); 13] = [
    (DType::Bool, DLDataTypeCode::BOOL),
    (DType::I8, DLDataTypeCode::INT),
    (DType::I16, DLDataTypeCode::INT),
    (DType::I32, DLDataTypeCode::INT),
    (DType::I64, DLDataTypeCode::INT),
    (DType::U8, DLDataTypeCode::UINT),
    (DType::U32, DLDataTypeCode::UINT),
    (DType::F8E4M3, DLDataTypeCode::FLOAT8_E4M3FN),
    (DType::F8E5M2, DLDataTypeCode::FLOAT8_E5M2),
    (DType::F16, DLDataTypeCode::FLOAT),
    (DType::BF16, DLDataTypeCode::BFLOAT),
    (DType::F32, DLDataTypeCode::FLOAT),
    (DType::F64, DLDataTypeCode::FLOAT),
];
