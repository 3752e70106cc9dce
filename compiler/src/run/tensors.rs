//! Copies inputs and outputs within the backend's own memory.

use tensorlet::hook::Allocation;
use tensorlet::{Backend, Plain, Storage, StorageMut, Tensor};

use super::{PortKey, Session};
use crate::error::Error;

impl<B: Backend, S: Allocation<B::Memory>> Session<B, S> {
    /// Fills an input from a tensor with any strides, such as one of PyTorch's on the same GPU. A GPU only queues
    /// the copy. Unlike [`submit`](Self::submit), it costs no more for a tensor at a new address.
    ///
    /// The tensor has the input's shape, apart from axes of length 1. For an input of `bool`, it has `u8`.
    ///
    /// # Errors
    /// If there is no such input, it has another type or shape, or the backend fails.
    pub fn copy_input<T: Plain, const R: usize>(
        &mut self,
        input: impl PortKey,
        tensor: &Tensor<impl Storage<Element = T, Memory = B::Memory>, R>,
    ) -> Result<(), Error> {
        let index = self.inputs.position(input)?;
        let (port, mut regions) = (self.inputs.like::<T>(index, &tensor.dims())?, self.regions.lend()?);
        let mut place = port.within(&mut regions.arena)?.reinterpret::<T, R>(tensor.dims())?;
        self.backend.copy(tensor, &mut place).map_err(Error::backend)?;
        self.freshness.wrote_input(index);
        Ok(())
    }

    /// Copies an output of the last run into a tensor, as [`copy_input`](Self::copy_input) does from one. A GPU
    /// reports a fault in that run at the next [`wait`](Self::wait).
    ///
    /// # Errors
    /// Also before the first run, and once an input has been written over the output.
    pub fn copy_output<T: Plain, const R: usize>(
        &mut self,
        output: impl PortKey,
        tensor: &mut Tensor<impl StorageMut<Element = T, Memory = B::Memory>, R>,
    ) -> Result<(), Error> {
        let port = self.outputs.like::<T>(self.outputs.position(output)?, &tensor.dims())?;
        self.freshness.check_outputs()?;
        let mut regions = self.regions.lend()?;
        let place = port.within(&mut regions.arena)?.reinterpret::<T, R>(tensor.dims())?;
        self.backend.copy(&place, tensor).map_err(Error::backend)
    }
}
