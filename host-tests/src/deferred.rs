//! A backend that behaves as a GPU does, to hold the op interface to what one needs: its addresses
//! cannot be dereferenced, and its work waits in a queue.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tensorlet::hook::{Addresses, Bound, BoundConv, Call, CheckedWeights, ConvCall, Kernels, Sealed};
use tensorlet::hook::{Execute, GenericOp, Op, Run, RunGeneric, Signature};
use tensorlet::{Borrowed, Element, Error, Host, Layout, Memory, Reference};
use tensorlet::{Storage, StorageMut, Tensor, View, ViewMut};
use tensorlet_compiler::HostMemory;

/// What a new buffer holds, since a device does not clear its memory.
const JUNK: u64 = 0x5ac3_96e1_7b2d_a487;

/// Queues ops, and runs them on [`Reference`] at the next `read` or `sync`. Clones share one device.
#[derive(Clone, Default)]
pub struct Deferred(Rc<RefCell<Device>>);

type Work = Box<dyn FnOnce(&Buffers) -> Result<(), Error>>;

#[derive(Default)]
struct Device {
    buffers: Buffers,
    queue: Vec<Work>,
    executed: usize,
}

/// Each buffer's handle and words. None is freed before the device, so queued work cannot dangle.
#[derive(Default)]
struct Buffers(Vec<(usize, Box<[Cell<u64>]>)>);

/// The memory of [`Deferred`].
pub enum DeviceMemory {}

/// A place in [`DeviceMemory`].
#[derive(Clone, Copy)]
pub struct DeviceAddress {
    handle: usize,
    offset: usize,
}

/// Bytes in [`DeviceMemory`].
pub struct DeviceBuffer(DeviceAddress);

impl Deferred {
    /// `bytes` of junk on the device.
    ///
    /// # Errors
    /// If that is more than a tensor can hold.
    pub fn allocate(&self, bytes: usize) -> Result<Tensor<DeviceBuffer, 1>, Error> {
        static NEXT_HANDLE: AtomicUsize = AtomicUsize::new(0);
        let (layout, handle) = (Layout::new([bytes])?, NEXT_HANDLE.fetch_add(1, Ordering::Relaxed));
        self.0.borrow_mut().buffers.0.push((handle, vec![Cell::new(JUNK); bytes.div_ceil(8)].into()));
        // SAFETY: the buffer has that many initialised bytes (T1), and no other has its handle (T2).
        Ok(unsafe { Tensor::from_parts(DeviceBuffer(DeviceAddress { handle, offset: 0 }), layout) })
    }

    /// The ops and uploads that wait.
    pub fn queued(&self) -> usize {
        self.0.borrow().queue.len()
    }

    /// The ops and uploads that have run.
    pub fn executed(&self) -> usize {
        self.0.borrow().executed
    }

    fn enqueue(&self, work: impl FnOnce(&Buffers) -> Result<(), Error> + 'static) -> Result<(), Error> {
        self.0.borrow_mut().queue.push(Box::new(work));
        Ok(())
    }

    fn enqueue_call<O: Copy + 'static, const N: usize, const R: usize>(
        &self,
        call: Call<'_, O, N, R, DeviceMemory>,
        run: impl FnOnce(&mut Reference, Call<'_, O, N, R, Host>) -> Result<(), Error> + 'static,
    ) -> Result<(), Error> {
        let (bound, &Addresses { inputs, output, packed, scratch }) = (*call.bound(), call.addresses());
        self.enqueue(move |buffers| {
            let addresses = Addresses {
                inputs: std::array::from_fn(|i| buffers.resolve(inputs[i], bound.inputs()[i].bytes())),
                output: buffers.resolve(output, bound.output().bytes()),
                packed: buffers.resolve(packed, bound.needs().packed_bytes()),
                scratch: buffers.resolve(scratch, bound.needs().scratch_bytes()),
            };
            // SAFETY: C1 to C3 held on the device, and resolving keeps distances and alignment. The
            // borrows have ended, but the buffers live, and only this queue reaches them, in order.
            run(&mut Reference, unsafe { Call::new(&bound, addresses) })
        })
    }
}

impl Buffers {
    /// The host's pointer to `bytes` at `address`. It panics unless they are all within a buffer.
    fn resolve(&self, DeviceAddress { handle, offset }: DeviceAddress, bytes: usize) -> *mut u8 {
        let (_, words) = self.0.iter().find(|buffer| buffer.0 == handle).expect("another device's buffer");
        assert!(offset + bytes <= size_of_val(&**words), "{bytes} bytes at {offset} leave their buffer");
        words.as_ptr().cast::<u8>().cast_mut().wrapping_add(offset)
    }
}

impl Sealed for DeviceMemory {}

impl Memory for DeviceMemory {
    type Address = DeviceAddress;

    fn advance(address: DeviceAddress, bytes: usize) -> DeviceAddress {
        DeviceAddress { offset: address.offset + bytes, ..address }
    }

    fn is_aligned(address: DeviceAddress, alignment: usize) -> bool {
        alignment <= align_of::<u64>() && address.offset.is_multiple_of(alignment)
    }
}

impl Sealed for DeviceBuffer {}

impl Storage for DeviceBuffer {
    type Element = u8;
    type Memory = DeviceMemory;
    type Shared<'s> = Borrowed<'s, u8, DeviceMemory>;
    type Layout<const R: usize> = Layout<R>;

    unsafe fn share<const R: usize>(&self, layout: Layout<R>) -> Tensor<Self::Shared<'_>, R> {
        // SAFETY: the caller keeps the layout within this buffer's own tensor.
        unsafe { Tensor::from_parts(Borrowed::new(self.0), layout) }
    }

    fn address(&self) -> DeviceAddress {
        self.0
    }
}

impl StorageMut for DeviceBuffer {
    fn address_mut(&mut self) -> DeviceAddress {
        self.0
    }
}

impl Sealed for Deferred {}

impl Kernels for Deferred {
    type ConvKernel = &'static str;

    fn name(&self) -> &'static str {
        "deferred"
    }

    fn choose_conv(&self, conv: &BoundConv, weights: &CheckedWeights<'_>) -> (&'static str, BoundConv) {
        (self.name(), Reference.choose_conv(conv, weights).1)
    }
}

impl Execute for Deferred {
    type Memory = DeviceMemory;
    type Error = Error;
    type Recording = ();

    fn finish(&mut self) -> Result<(), Error> {
        let Device { buffers, queue, executed } = &mut *self.0.borrow_mut();
        queue.drain(..).inspect(|_| *executed += 1).try_for_each(|work| work(buffers))
    }

    fn upload<T: Element>(
        &mut self,
        mut to: ViewMut<'_, T, 1, DeviceMemory>,
        values: &[T],
    ) -> Result<(), Error> {
        let (address, bytes) = (to.address_mut(), bytemuck::cast_slice::<T, u8>(values).to_vec());
        self.enqueue(move |buffers| {
            // SAFETY: `resolve` measured the destination, which is cells, and the source is a copy.
            unsafe { buffers.resolve(address, bytes.len()).copy_from(bytes.as_ptr(), bytes.len()) };
            Ok(())
        })
    }

    fn download<T: Element>(
        &mut self,
        from: View<'_, T, 1, DeviceMemory>,
        values: &mut [T],
    ) -> Result<(), Error> {
        self.finish()?;
        let start = self.0.borrow().buffers.resolve(from.address(), size_of_val(values)).cast::<T>();
        for (index, value) in values.iter_mut().enumerate() {
            // SAFETY: `resolve` measured the source, and no work runs meanwhile.
            *value = unsafe { T::load(start.add(index)) };
        }
        Ok(())
    }

    fn pack_conv(
        &mut self,
        kernel: &&'static str,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        packed: ViewMut<'_, u8, 1, DeviceMemory>,
    ) -> Result<(), Error> {
        let mut staging = HostMemory::new(packed.len());
        Reference.pack_conv(kernel, conv, weights, staging.view_mut())?;
        self.upload(packed, staging.as_bytes_mut())
    }

    fn run_conv(&mut self, _: &&'static str, call: ConvCall<'_, DeviceMemory>) -> Result<(), Error> {
        self.enqueue_call(call, |reference, call| reference.run_conv(&reference.name(), call))
    }
}

impl<O, G, const N: usize, const R: usize> Run<O> for Deferred
where
    O: Op<Bound = Bound<G, N, R>>,
    G: Copy + 'static,
{
    fn run(&mut self, call: Call<'_, G, N, R, DeviceMemory>) -> Result<(), Error> {
        self.enqueue_call(call, |_, call| O::reference(call))
    }
}

impl<O, G, const N: usize, const R: usize> RunGeneric<O> for Deferred
where
    O: Signature<Bound = Bound<G, N, R>>,
    G: Copy + 'static,
{
    fn run_generic<T>(&mut self, op: O, call: Call<'_, G, N, R, DeviceMemory>) -> Result<(), Error>
    where
        O: GenericOp<T>,
    {
        // A pointer outlives `T`, which the queue would otherwise have to.
        let run: fn(&mut Reference, O, Call<'_, G, N, R, Host>) -> _ =
            |reference, op, call| reference.run_generic::<T>(op, call);
        self.enqueue_call(call, move |reference, call| run(reference, op, call))
    }
}
