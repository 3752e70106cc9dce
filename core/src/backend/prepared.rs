//! Ops whose weights a backend has repacked.

use core::fmt;
use core::marker::PhantomData;

use crate::call::{Addresses, Call, Operand};
use crate::op::{BoundConv, Conv, Needs, Weights};
use crate::{Backend, Element, Error, Layout, ViewMut};

/// A convolution from elements `X` to `Y` that is ready to run on backend `B`, with its weights in
/// borrowed memory.
///
/// [`Backend::prepare_conv`] makes it, and [`Backend::conv`] runs it.
pub struct PreparedConv<'m, B: Backend, X = i8, Y = X> {
    kernel: B::ConvKernel,
    conv: BoundConv,
    packed: ViewMut<'m, u8, 1, B::Memory>,
    elements: PhantomData<(X, Y)>,
}

pub(super) fn bind<X: Element, Y: Element, const R: usize>(
    conv: &Conv,
    input: &Layout<R>,
    output: &Layout<R>,
) -> Result<BoundConv, Error> {
    conv.bind(&Operand::new(X::DTYPE, input)?, &Operand::new(Y::DTYPE, output)?)
}

impl<'m, B: Backend, X: Element, Y: Element> PreparedConv<'m, B, X, Y> {
    pub(super) fn new(
        backend: &mut B,
        conv: &BoundConv,
        weights: &Weights<'_, X, Y>,
        memory: ViewMut<'m, u8, 1, B::Memory>,
    ) -> Result<Self, B::Error> {
        let weights = weights.erased().check(conv)?;
        let (kernel, conv) = backend.choose_conv(conv, &weights);
        let bytes = conv.needs().packed_bytes();
        memory.check_region("conv", "the memory for weights", bytes, Needs::ALIGNMENT)?;
        let (mut packed, _) = memory.split_at(0, bytes)?;
        backend.pack_conv(&kernel, &conv, &weights, packed.view_mut())?;
        Ok(Self { kernel, conv, packed, elements: PhantomData })
    }

    /// The memory that it holds, and the scratch that each run wants.
    pub fn needs(&self) -> Needs {
        self.conv.needs()
    }

    /// Which kernel was chosen, for people to read. The text may change between releases.
    pub fn kernel(&self) -> impl fmt::Display + use<B, X, Y> {
        self.kernel
    }

    pub(super) fn run<const R: usize>(
        &self,
        backend: &mut B,
        input: crate::View<'_, X, R, B::Memory>,
        mut output: ViewMut<'_, Y, R, B::Memory>,
        mut scratch: ViewMut<'_, u8, 1, B::Memory>,
    ) -> Result<(), B::Error> {
        Operand::of(&input)?.with_rank("conv")?.expect("conv", "input", &self.conv.inputs()[0])?;
        Operand::of(&output)?.with_rank("conv")?.expect("conv", "output", self.conv.output())?;
        let bytes = self.needs().scratch_bytes();
        if bytes > 0 {
            scratch.check_region("conv", "the scratch", bytes, Needs::ALIGNMENT)?;
        }
        let addresses = Addresses {
            inputs: [input.address()],
            output: output.address_mut(),
            packed: self.packed.address(),
            scratch: scratch.address_mut(),
        };
        // SAFETY: the tensors have the op's layouts (C1), and they and the packed weights are
        // separate borrows (C2, C3). The scratch was checked above, and the weights in `new`.
        backend.run_conv(&self.kernel, unsafe { Call::new(&self.conv, addresses) })
    }
}

impl<B: Backend, X, Y> fmt::Debug for PreparedConv<'_, B, X, Y> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PreparedConv")
            .field("kernel", &format_args!("{}", self.kernel))
            .field("needs", &self.conv.needs())
            .finish_non_exhaustive()
    }
}
