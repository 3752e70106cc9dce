//! A microcontroller's kernels for the integer layers that its int8 kernels do not take: int16
//! activations, int4 weights, weights with a zero point, and depthwise layers with a multiplier.
//!
//! They work on a quad of filters at a time. An instruction set supplies the sums, which [`finish`]
//! turns into codes.

#[cfg(any(kernels = "dsp", kernels = "helium"))]
pub(in crate::backend::cpu) mod assembly;
mod dense;
mod depthwise;
mod finish;
mod format;
#[cfg(not(any(kernels = "dsp", kernels = "helium")))]
mod scalar;

use core::fmt;

#[cfg(any(kernels = "dsp", kernels = "helium"))]
use self::assembly as native;
use self::finish::{InF64, Once, Twice};
use self::format::Format;
#[cfg(not(any(kernels = "dsp", kernels = "helium")))]
use self::scalar as native;
use super::{Panels, overlap_in_order};
use crate::call::Overlap;
use crate::op::{BoundConv, CheckedWeights, ConvCall, Needs};
use crate::quant::Rounding;
use crate::{DType, Host, KernelSet, Plain};

/// The products of int16 values that always have a sum of 32 bits: each is below `2^15 * 2^8`.
const RUN: usize = 256;

/// The same for int8 values, which also keeps a patch to a sensible size.
const MAX_DEPTH: usize = 1 << 15;

/// The panels whose sums are finished together.
const BLOCK: usize = 8;

/// `i8` or `i16`.
trait Value: Plain + From<i8> + Into<i16> + Into<i32> {
    /// How a patch holds it.
    type InPatch: Value;
}

impl Value for i8 {
    #[cfg(kernels = "dsp")]
    type InPatch = i16;
    #[cfg(not(kernels = "dsp"))]
    type InPatch = i8;
}

impl Value for i16 {
    type InPatch = i16;
}

/// One of those kernels. The operands decide on the types of its values.
#[derive(Clone, Copy, Debug)]
pub struct QuadKernel {
    set: KernelSet,
    panels: Panels,
    stored: DType,
    rounding: Rounding,
}

impl QuadKernel {
    /// The kernel for weights of the type `stored`.
    pub const fn new(set: KernelSet, panels: Panels, stored: DType, rounding: Rounding) -> Self {
        Self { set, panels, stored, rounding }
    }

    /// The arguments of [`new`](Self::new), for the compiler to print.
    pub const fn parts(&self) -> (KernelSet, Panels, DType, Rounding) {
        (self.set, self.panels, self.stored, self.rounding)
    }

    /// Whether a set has these kernels. Larger processors do better with `widening`'s long vectors.
    #[inline(always)]
    pub const fn exists_in(set: KernelSet) -> bool {
        matches!(set, KernelSet::Dsp | KernelSet::Helium | KernelSet::Armv6m | KernelSet::Rv32)
    }

    /// `None` if the set has no such kernels, or the layer does not suit them.
    pub(super) fn choose(set: KernelSet, conv: &BoundConv, weights: &CheckedWeights<'_>) -> Option<Self> {
        let (op, input, output) = (conv.op(), &conv.inputs()[0], conv.output());
        let (panels, suits) = if Panels::of(op) == Panels::Depthwise {
            (Panels::Depthwise, super::depthwise::suits(conv) && op.depth() <= RUN)
        } else {
            let reads_adjacent = op.group_channels == 1 || input.layout().strides()[3] == 1;
            let writes_adjacent = op.group_filters == 1 || output.layout().strides()[3] == 1;
            (Panels::Dense, reads_adjacent && writes_adjacent && op.depth() <= MAX_DEPTH)
        };
        (Self::exists_in(set) && suits && input.dtype() != DType::F32)
            .then(|| Self::new(set, panels, weights.stored(), weights.rounding()))
    }

    pub(super) const fn attach(&self, conv: BoundConv) -> BoundConv {
        let format = Format::new(self, &conv);
        let (scratch_bytes, is_one_pass) = match self.panels {
            Panels::Dense => (format.tile_bytes(&conv), conv.op().groups == 1),
            Panels::Depthwise => (0, true),
        };
        let overlap = if is_one_pass { overlap_in_order(&conv, 1) } else { Overlap::Never };
        conv.for_kernel(Needs::new(format.words() * 4, scratch_bytes), [overlap])
    }

    pub(super) fn pack(
        &self,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        format::pack(self, conv, weights, words)
    }

    /// For a `static` step this folds to one call, so that an image links no other precision.
    #[inline(always)]
    pub(super) fn run(&self, call: ConvCall<'_, Host>) -> Option<()> {
        macro_rules! run_as {
            ($($type:ty),*) => {
                match (self.panels, self.stored) {
                    (Panels::Depthwise, _) => depthwise::run::<$($type),*>(self, call),
                    (Panels::Dense, DType::I4) => dense::run::<$($type),*, 4>(self, call),
                    (Panels::Dense, _) => dense::run::<$($type),*, 8>(self, call),
                }
            };
        }
        if self.set != KernelSet::NATIVE || !Self::exists_in(KernelSet::NATIVE) {
            return None;
        }
        match (call.bound().inputs()[0].dtype(), call.bound().output().dtype(), self.rounding) {
            (DType::I8, DType::I8, Rounding::Twice) => run_as!(i8, i8, Twice),
            (DType::I8, DType::I8, Rounding::F64) => run_as!(i8, i8, InF64),
            (DType::I8, DType::I16, Rounding::Twice) => run_as!(i8, i16, Twice),
            (DType::I8, DType::I16, Rounding::F64) => run_as!(i8, i16, InF64),
            (DType::I16, _, Rounding::Twice) => run_as!(i16, i16, Twice),
            (DType::I16, _, Rounding::Once) => run_as!(i16, i16, Once),
            (DType::I16, _, Rounding::F64) => run_as!(i16, i16, InF64),
            _ => None,
        }
    }
}

impl fmt::Display for QuadKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} quad {} {}", self.set, self.stored, self.panels)
    }
}
