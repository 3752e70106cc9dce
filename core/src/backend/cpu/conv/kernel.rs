//! Which kernel runs a convolution, and what memory it needs.

use core::fmt;

use super::widening::WideningKernel;
use super::{FloatKernel, Int8Kernel, Nest, QuadKernel, Scales, depthwise};
use crate::backend::cpu::StagedKernel;
use crate::call::{as_words, completed};
use crate::op::{BoundConv, CheckedWeights, ConvCall};
use crate::{Cpu, DType, Error, Host, KernelSet, ViewMut};

/// One of [`Cpu`](crate::Cpu)'s convolution kernels.
#[derive(Clone, Copy, Debug)]
pub enum ConvKernel {
    /// From int8 to int8, with int8 weights that have no zero point.
    Int8(Int8Kernel),
    /// For other integers, on a microcontroller.
    Quad(QuadKernel),
    /// For `f32`, where the set has vectors of them.
    Float(FloatKernel),
    /// From int8 to int8 on AVX2 or NEON, with any int8 weights.
    Staged(StagedKernel),
    /// For every other precision, and for integer layers that can overflow.
    Widening(WideningKernel),
}

impl ConvKernel {
    /// The fastest kernel that is exact for these weights, and `conv` with it attached.
    pub(in crate::backend::cpu) fn choose(
        set: KernelSet,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
    ) -> (Self, BoundConv) {
        let staged = StagedKernel::choose(set, conv, weights).map(Self::Staged);
        match staged.or_else(|| FloatKernel::choose(set, conv).map(Self::Float)) {
            Some(kernel) => (kernel, kernel.attach(*conv)),
            None => Self::choose_without_vectors(set, conv, weights),
        }
    }

    /// The same without the kernels of AVX2 and NEON, so that firmware that prepares its own weights
    /// links nothing of those.
    pub(in crate::backend::cpu) fn choose_without_vectors(
        set: KernelSet,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
    ) -> (Self, BoundConv) {
        let kernel = Self::scalar(set, conv, weights);
        (kernel, kernel.attach(*conv))
    }

    fn scalar(set: KernelSet, conv: &BoundConv, weights: &CheckedWeights<'_>) -> Self {
        let scales = if weights.shares_scale() { Scales::Shared } else { Scales::PerChannel };
        let widening = Self::Widening(WideningKernel::choose(scales, conv, weights));
        if weights.can_overflow() {
            return widening;
        }
        let quad = QuadKernel::choose(set, conv, weights);
        // A depthwise layer has too few weights for their width to be worth any speed.
        let takes_int8 = weights.stored() == DType::I8 || quad.is_some() && depthwise::suits(conv);
        if !(weights.is_symmetric_int8() && takes_int8) {
            return quad.map_or(widening, Self::Quad);
        }
        let int8 = Int8Kernel::choose(set, scales, conv, weights);
        let has_multiplier = int8.nest == Nest::Depthwise && conv.op().group_filters > 1;
        match quad {
            Some(quad) if set == KernelSet::Dsp && (int8.set != set || has_multiplier) => Self::Quad(quad),
            _ => Self::Int8(int8),
        }
    }

    /// Records on `conv` what this kernel needs and allows.
    pub const fn attach(&self, conv: BoundConv) -> BoundConv {
        match self {
            Self::Int8(kernel) => kernel.attach(conv),
            Self::Quad(kernel) => kernel.attach(conv),
            Self::Float(_) => FloatKernel::attach(conv),
            Self::Staged(kernel) => kernel.attach(conv),
            Self::Widening(kernel) => kernel.attach(conv),
        }
    }

    /// Writes the weights as this kernel reads them. It works for any set, on any machine.
    pub fn pack(
        &self,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        packed: ViewMut<'_, u8, 1>,
    ) -> Result<(), Error> {
        self.pack_if::<true>(conv, weights, packed)
    }

    /// The same, but it refuses the kernels of AVX2 and NEON unless `VECTORS`.
    pub(in crate::backend::cpu) fn pack_if<const VECTORS: bool>(
        &self,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        mut packed: ViewMut<'_, u8, 1>,
    ) -> Result<(), Error> {
        let outcome = as_words(&mut packed).and_then(|words| match self {
            Self::Int8(kernel) => super::format::pack(kernel, conv.op(), weights, words),
            Self::Quad(kernel) => kernel.pack(conv, weights, words),
            Self::Float(kernel) if VECTORS => kernel.pack(conv.op(), weights, words),
            Self::Staged(kernel) if VECTORS => kernel.pack(conv, weights, words),
            Self::Float(_) | Self::Staged(_) => None,
            Self::Widening(kernel) => kernel.pack(conv, weights, words),
        });
        completed("conv", outcome)
    }

    #[inline(always)]
    pub(in crate::backend::cpu) fn run(&self, cpu: &Cpu, call: ConvCall<'_, Host>) -> Option<()> {
        match self {
            Self::Int8(kernel) => kernel.run(call),
            Self::Quad(kernel) => kernel.run(call),
            Self::Float(kernel) => kernel.run(cpu, call),
            Self::Staged(kernel) => kernel.run(cpu, call),
            Self::Widening(kernel) => kernel.run(call),
        }
    }
}

impl fmt::Display for ConvKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int8(kernel) => kernel.fmt(f),
            Self::Quad(kernel) => kernel.fmt(f),
            Self::Float(kernel) => kernel.fmt(f),
            Self::Staged(kernel) => kernel.fmt(f),
            Self::Widening(kernel) => kernel.fmt(f),
        }
    }
}
