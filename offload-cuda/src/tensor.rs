//! Tensors that own memory on the GPU, and ways to and from the host.

use std::marker::PhantomData;
use std::slice;

use tensorlet::hook::{self, Sealed};
use tensorlet::{
    Allocate, Backend, Borrowed, Element, Host, Layout, Plain, Storage, StorageMut, Tensor, ViewMut,
};

use crate::driver::{DeviceBytes, Event, PinnedBytes};
use crate::memory::{Address, Allocation, Backing};
use crate::{Cuda, Device, Error, Result};

/// A tensor in the GPU's memory. Dropping it waits for the queued work.
pub type DeviceTensor<T, const R: usize> = Tensor<Buffer<T>, R>;
/// A tensor in pinned memory that both the host and the GPU reach. On a Jetson they share DRAM, so
/// nothing is copied. It suits what is read once, such as a camera's frame.
pub type MappedTensor<T, const R: usize> = Tensor<Mapped<T>, R>;
/// A tensor of another library's, to read.
pub type ReadOnlyTensor<T, const R: usize> = Tensor<ReadOnly<T>, R>;

macro_rules! storage {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        pub struct $name<T>(pub(crate) Box<Allocation>, pub(crate) PhantomData<T>);

        impl<T> Sealed for $name<T> {}

        impl<T: Element> Storage for $name<T> {
            type Element = T;
            type Memory = Device;
            type Shared<'s> = Borrowed<'s, T, Device>;
            type Layout<const R: usize> = Layout<R>;

            unsafe fn share<const R: usize>(&self, layout: Layout<R>) -> Tensor<Self::Shared<'_>, R> {
                // SAFETY: the caller keeps the layout within this storage's own tensor.
                unsafe { Tensor::from_parts(Borrowed::new(self.address()), layout) }
            }

            fn address(&self) -> Address {
                self.0.address()
            }
        }
    )*};
}

storage! {
    /// The storage of a [`DeviceTensor`].
    Buffer;
    /// The storage of a [`MappedTensor`].
    Mapped;
    /// The storage of a [`ReadOnlyTensor`].
    ReadOnly;
}

impl<T: Element> StorageMut for Buffer<T> {
    fn address_mut(&mut self) -> Address {
        self.address()
    }
}

impl<T: Element> StorageMut for Mapped<T> {
    fn address_mut(&mut self) -> Address {
        self.address()
    }
}

/// The memory of a session on the GPU.
pub struct SessionMemory(DeviceTensor<u8, 1>);

impl hook::Allocation<Device> for SessionMemory {
    fn lend(&mut self) -> ViewMut<'_, u8, 1, Device> {
        self.0.view_mut()
    }
}

impl Allocate for Cuda {
    type Owner<H: hook::Allocation<Host>> = SessionMemory;

    fn allocate<H: hook::Allocation<Host>>(&self, bytes: usize, _: fn(usize) -> H) -> Result<SessionMemory> {
        self.zeros([bytes]).map(SessionMemory)
    }
}

/// Each of these fails if the memory runs out, or the driver fails.
impl Cuda {
    /// A row-major tensor of zeros.
    pub fn zeros<T: Element, const R: usize>(&self, dims: [usize; R]) -> Result<DeviceTensor<T, R>> {
        let (layout, bytes) = row_major::<T, R>(dims)?;
        let memory = DeviceBytes::new(&self.queue.stream.context, bytes)?;
        let pointer = memory.pointer;
        let allocation = Allocation::new(&self.queue, pointer, Backing::Device { _owner: Box::new(memory) });
        // SAFETY: the allocation is new and of that size, so D2 covers the zeroing, and T1 and T2 hold.
        unsafe {
            self.queue.stream.zero(pointer, bytes)?;
            Ok(Tensor::from_parts(Buffer(allocation, PhantomData), layout))
        }
    }

    /// A row-major copy of a host tensor with any strides.
    pub fn to_device<T: Element, const R: usize>(
        &self,
        tensor: &Tensor<impl Storage<Element = T, Memory = Host>, R>,
    ) -> Result<DeviceTensor<T, R>> {
        let mut copy = self.zeros(tensor.dims())?;
        match tensor.as_slice() {
            Some(values) => self.clone().write(&mut copy, values)?,
            None => self.clone().write(&mut copy, &tensor.iter().copied().collect::<Vec<_>>())?,
        }
        Ok(copy)
    }

    /// Waits for the queued work, and gives the elements of a tensor with any strides in row-major order.
    pub fn to_vec<T: Element, const R: usize>(
        &self,
        tensor: &Tensor<impl Storage<Element = T, Memory = Device>, R>,
    ) -> Result<Vec<T>> {
        let mut gpu = self.clone();
        if !tensor.layout().is_contiguous() {
            let mut dense = self.zeros(tensor.dims())?;
            gpu.copy(tensor, &mut dense)?;
            return self.to_vec(&dense);
        }
        let mut values = vec![T::ZERO; tensor.len()];
        gpu.read(tensor, &mut values)?;
        Ok(values)
    }

    /// A row-major tensor of zeros that [`host_slice`](Self::host_slice) reaches in place.
    pub fn mapped<T: Plain, const R: usize>(&self, dims: [usize; R]) -> Result<MappedTensor<T, R>> {
        let (layout, bytes) = row_major::<T, R>(dims)?;
        let context = &self.queue.stream.context;
        let bytes = PinnedBytes::new(context, bytes)?;
        let pointer = bytes.on_device()?;
        let backing = Backing::Mapped { bytes, last_use: Event::new(context)?, unrecorded: 0.into() };
        // SAFETY: the allocation is new, zeroed and of that size.
        Ok(unsafe {
            Tensor::from_parts(Mapped(Allocation::new(&self.queue, pointer, backing), PhantomData), layout)
        })
    }

    /// Waits for the work that uses `tensor`, but not for later work, and lends its elements. Once a gather,
    /// a scatter or a quantised division has run it waits for all work, to report a fault.
    ///
    /// # Errors
    /// Once any run has overflowed `f16`, every call fails until a wait for all the work has reported that.
    pub fn host_slice<'t, T: Plain, const R: usize>(
        &self,
        tensor: &'t mut MappedTensor<T, R>,
    ) -> Result<&'t mut [T]> {
        let elements = tensor.storage().0.on_host()?;
        // SAFETY: D3. A mapped tensor is contiguous from the start of an allocation, and any bytes are elements.
        Ok(unsafe { slice::from_raw_parts_mut(elements.cast(), tensor.len()) })
    }

    /// As [`host_slice`](Self::host_slice), as a host tensor.
    pub fn host_view<'t, T: Plain, const R: usize>(
        &self,
        tensor: &'t mut MappedTensor<T, R>,
    ) -> Result<ViewMut<'t, T, R>> {
        let dims = tensor.dims();
        Ok(Tensor::from_mut_slice(self.host_slice(tensor)?, dims)?)
    }
}

/// The layout, and its bytes.
fn row_major<T, const R: usize>(dims: [usize; R]) -> Result<(Layout<R>, usize)> {
    let layout = Layout::new(dims)?;
    let bytes =
        std::alloc::Layout::array::<T>(layout.len()).map_err(|_| Error::OutOfMemory { bytes: None })?;
    Ok((layout, bytes.size()))
}
