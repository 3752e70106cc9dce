//! Convolution in any precision, for what the other kernels leave. Weights keep their stored width, and are widened in
//! registers. Inputs are read where they lie, so there is no scratch. Integer sums never wrap, so it also takes the
//! layers that can overflow in other kernels.
//!
//! [`nests`] has the loops, which ask [`tiles`] for the sums of one panel of filters. `floats` replaces
//! those with assembly, where a core has it.

mod arithmetic;
#[cfg(float_kernels)]
pub(in crate::backend::cpu) mod floats;
mod format;
mod nests;
mod stored;
mod tiles;

use core::fmt;

use self::arithmetic::DeepInt8;
use self::format::Format;
use self::stored::Widen;
use super::{Panels, Scales, overlap_in_order};
use crate::op::{BoundConv, CheckedWeights, ConvCall, Needs};
use crate::{DType, Host, I4, Integer, f16};

/// The filters of a full panel.
pub(in crate::backend::cpu) const LANES: usize = 8;

/// The most pixels that any machine computes at once.
const MAX_PIXELS: usize = 4;

/// A kernel that widens its weights. The operands decide on its arithmetic.
#[derive(Clone, Copy, Debug)]
pub struct WideningKernel {
    panels: Panels,
    stored: DType,
    scales: Scales,
}

impl WideningKernel {
    /// The kernel for weights of the type `stored`.
    pub const fn new(panels: Panels, stored: DType, scales: Scales) -> Self {
        Self { panels, stored, scales }
    }

    /// The arguments of [`new`](Self::new), for the compiler to print.
    pub const fn parts(&self) -> (Panels, DType, Scales) {
        (self.panels, self.stored, self.scales)
    }

    pub(super) fn choose(scales: Scales, conv: &BoundConv, weights: &CheckedWeights<'_>) -> Self {
        let panels = if DeepInt8::is_needed(conv.op(), conv.inputs()[0].dtype()) {
            Panels::Dense
        } else {
            Panels::of(conv.op())
        };
        Self::new(panels, weights.stored(), scales)
    }

    pub(super) const fn attach(&self, conv: BoundConv) -> BoundConv {
        let needs = Needs::new(Format::new(self, conv.op(), conv.inputs()[0].dtype()).words() * 4, 0);
        conv.for_kernel(needs, [overlap_in_order(&conv, MAX_PIXELS)])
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
        // These functions are not generic, so they are compiled once, and with this crate's optimisation.
        macro_rules! run_as {
            ($($type:ty),*) => {{
                #[inline(never)]
                fn dense(kernel: &WideningKernel, call: ConvCall<'_, Host>) -> Option<()> {
                    nests::dense::<$($type),*>(kernel, call)
                }
                #[inline(never)]
                fn depthwise(kernel: &WideningKernel, call: ConvCall<'_, Host>) -> Option<()> {
                    nests::depthwise::<$($type),*>(kernel, call)
                }
                match self.panels {
                    Panels::Dense => dense(self, call),
                    Panels::Depthwise => depthwise(self, call),
                }
            }};
        }
        if DeepInt8::is_needed(call.bound().op(), call.bound().inputs()[0].dtype()) {
            return match (call.bound().output().dtype(), self.stored) {
                (DType::I8, DType::I8) => deep::<i8, i8>(self, call),
                (DType::I8, DType::I4) => deep::<i8, I4>(self, call),
                (DType::I16, DType::I8) => deep::<i16, i8>(self, call),
                (DType::I16, DType::I4) => deep::<i16, I4>(self, call),
                _ => None,
            };
        }
        match (call.bound().inputs()[0].dtype(), call.bound().output().dtype(), self.stored) {
            (DType::I8, DType::I8, DType::I8) => run_as!(i8, i8, i8),
            (DType::I8, DType::I8, DType::I4) => run_as!(i8, i8, I4),
            (DType::I8, DType::I16, DType::I8) => run_as!(i8, i16, i8),
            (DType::I8, DType::I16, DType::I4) => run_as!(i8, i16, I4),
            (DType::I16, _, DType::I8) => run_as!(i16, i16, i8),
            (DType::I16, _, DType::I4) => run_as!(i16, i16, I4),
            (DType::F32, _, DType::F32) => run_as!(f32, f32, f32),
            (DType::F32, _, DType::F16) => run_as!(f32, f32, f16),
            (DType::F32, _, DType::I8) => run_as!(f32, f32, i8),
            (DType::F32, _, DType::I4) => run_as!(f32, f32, I4),
            _ => None,
        }
    }
}

/// So few layers are this deep that depthwise ones, too, make do with dense panels.
#[inline(never)]
fn deep<Y: Integer, W: Widen<i16>>(kernel: &WideningKernel, call: ConvCall<'_, Host>) -> Option<()> {
    nests::dense::<DeepInt8, Y, W>(kernel, call)
}

impl fmt::Display for WideningKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "widening {} {}", self.stored, self.panels)
    }
}
