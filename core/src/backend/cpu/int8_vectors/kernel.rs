//! Which convolutions are staged, and what memory they need.

use core::fmt;

use super::blocks::Staging;
use super::format::Format;
use crate::backend::cpu::{Finish, Panels};
use crate::call::Overlap;
use crate::op::{BoundConv, CheckedWeights, ConvCall, Needs};
use crate::quant::Rounding;
use crate::{Cpu, DType, Host, KernelSet};

/// An int8 convolution for AVX2 or NEON. Its weights may have any value and a zero point.
#[derive(Clone, Copy, Debug)]
pub struct StagedKernel {
    pub(super) set: KernelSet,
    pub(super) panels: Panels,
    pub(super) finish: Finish,
}

impl StagedKernel {
    /// The kernel with these traits.
    pub const fn new(set: KernelSet, panels: Panels, finish: Finish) -> Self {
        Self { set, panels, finish }
    }

    /// The arguments of [`new`](Self::new), for the compiler to print.
    pub const fn parts(&self) -> (KernelSet, Panels, Finish) {
        (self.set, self.panels, self.finish)
    }

    /// `None` if the set has no such kernels, or they cannot run the layer.
    pub(in crate::backend::cpu) fn choose(
        set: KernelSet,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
    ) -> Option<Self> {
        let op = conv.op();
        let suits = set.has_vectors()
            && [conv.inputs()[0].dtype(), conv.output().dtype(), weights.stored()] == [DType::I8; 3]
            && weights.rounding() == Rounding::Twice
            && (conv.output().layout().strides()[3] == 1 || op.filters() == 1)
            && !weights.can_overflow();
        if !suits {
            return None;
        }
        let shifts_right =
            |channel| weights.multiplier(channel).is_some_and(|it| it.exponent < 0 || it.mantissa == 0);
        let is_relu =
            weights.clamp().min >= weights.output_zero_point() && (0..op.filters()).all(shifts_right);
        let kernel = Self::new(set, Panels::of(op), if is_relu { Finish::FusedRelu } else { Finish::Fused });
        Staging::new(&Format::new(&kernel, op), op).is_bounded().then_some(kernel)
    }

    pub(in crate::backend::cpu) const fn attach(&self, conv: BoundConv) -> BoundConv {
        let format = Format::new(self, conv.op());
        let scratch = Staging::new(&format, conv.op()).scratch_words(&format, &conv);
        let needs = Needs::new(format.words().saturating_mul(4), scratch.saturating_mul(4));
        conv.for_kernel(needs, [Overlap::Never])
    }

    pub(in crate::backend::cpu) fn pack(
        &self,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        Format::new(self, conv.op()).pack(weights, words)
    }

    /// Does nothing, and gives `None`, unless `cpu` has the kernel's set.
    #[inline(always)]
    #[cfg_attr(not(int8_vectors), expect(unused_variables, reason = "no processor of this target has one"))]
    pub(in crate::backend::cpu) fn run(&self, cpu: &Cpu, call: ConvCall<'_, Host>) -> Option<()> {
        #[cfg(int8_vectors)]
        return super::nest::run(self, cpu, call);
        #[cfg(not(int8_vectors))]
        None
    }
}

impl fmt::Display for StagedKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let relu = if self.finish == Finish::FusedRelu { " relu" } else { "" };
        write!(f, "{} {}{relu}", self.set, self.panels)
    }
}
