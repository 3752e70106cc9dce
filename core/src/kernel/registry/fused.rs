//! Ops that a schedule has joined. Only floats on vectors gain by that.

use super::Processor;
use super::general_vectors::on_widest_floats;
use super::sets::WideFloats;
use crate::Host;
use crate::kernel::nest::row::ConvKernel;
use crate::kernel::nest::vector_f32::{Vectors, chain, fused};
use crate::op::{BoundChain, BoundFusedConv, ChainCall, FusedConvCall};

impl Processor {
    pub(crate) fn has_chain(self, bound: &BoundChain) -> bool {
        self.has_vectors() && chain::suits(bound)
    }

    pub(crate) fn gains_by_chain(self, bound: &BoundChain) -> bool {
        self.has_vectors() && chain::pays(bound)
    }

    #[inline(never)]
    pub(crate) fn vector_chain(self, call: ChainCall<'_, Host>) -> Option<()> {
        on_widest_floats!(self, |isa| chain::run(isa, call))?
    }

    /// What `choose` picks for the convolution alone, if that kernel can do the epilogue too.
    pub(crate) fn with_epilogue<T>(
        self,
        conv: &BoundFusedConv,
        choose: impl FnOnce() -> Option<(ConvKernel, T)>,
    ) -> Option<(ConvKernel, T)> {
        (self.has_vectors() && fused::suits(conv))
            .then(choose)?
            .filter(|(kernel, _)| fused::has_epilogues(kernel.spec()))
    }

    /// `None` if this processor lacks the kernel's set.
    #[inline(never)]
    pub(crate) fn fused_conv(self, kernel: &ConvKernel, call: FusedConvCall<'_, Host>) -> Option<()> {
        self.set().includes(kernel.set()).then_some(())?;
        on_widest_floats!(self, |isa| fused::run(isa, kernel.spec(), call))?
    }
}
