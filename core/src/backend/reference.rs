//! The backend that runs each op's own definition.

use super::host::host_memory;
use super::{Execute, Kernels, Run, RunGeneric};
use crate::call::{Overlap, as_words, completed};
use crate::op::conv::reference as conv;
use crate::op::loops::ByIndex;
use crate::op::{BoundConv, CallOf, CheckedWeights, ConvCall, GenericOp, Op, Signature};
use crate::sealed::Sealed;
use crate::{Error, Host, ViewMut};

/// The slow, plain backend that every other is tested against.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reference;

impl Sealed for Reference {}

impl Kernels for Reference {
    type ConvKernel = &'static str;

    fn name(&self) -> &'static str {
        "reference"
    }

    fn choose_conv(&self, conv: &BoundConv, _: &CheckedWeights<'_>) -> (&'static str, BoundConv) {
        (self.name(), conv.for_kernel(conv::needs(conv), [Overlap::Never]))
    }
}

impl Execute for Reference {
    host_memory!();

    type Recording = ();

    fn pack_conv(
        &mut self,
        _: &&'static str,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        mut packed: ViewMut<'_, u8, 1>,
    ) -> Result<(), Error> {
        completed("conv", as_words(&mut packed).and_then(|words| conv::pack(conv, weights, words)))
    }

    fn run_conv(&mut self, _: &&'static str, call: ConvCall<'_, Host>) -> Result<(), Error> {
        completed("conv", conv::run(call))
    }
}

impl<O: Op> Run<O> for Reference {
    fn run(&mut self, call: CallOf<'_, O, Host>) -> Result<(), Error> {
        O::reference(call)
    }
}

impl<O: Signature> RunGeneric<O> for Reference {
    #[inline(always)]
    fn run_generic<T>(&mut self, op: O, call: CallOf<'_, O, Host>) -> Result<(), Error>
    where
        O: GenericOp<T>,
    {
        op.on_host(ByIndex, call)
    }
}
