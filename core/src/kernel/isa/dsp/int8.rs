//! The families of int8 kernels, as the table asks for them.

use super::format::panels::{self, Panels};
#[cfg(kernels = "dsp")]
use super::format::{sliding::Sliding, widened::Widened, winograd::Winograd};
#[cfg(kernels = "dsp")]
use crate::kernel::nest::int8::{Layer, LayerFn, format::Format};
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Scales, Spec};
use crate::op::{BoundConv, CheckedWeights};
#[cfg(kernels = "dsp")]
use crate::{Host, op::ConvCall};

/// Panels of four filters. `FULL` is for a matrix that has a weight of -128.
pub(super) struct Int8<const FULL: bool>;

impl<const FULL: bool> Int8<FULL> {
    pub(super) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        Panels { spec, conv: problem.conv.op(), is_full: FULL }.accepts(problem)
    }

    pub(super) const fn attach(spec: &Spec, conv: BoundConv) -> BoundConv {
        panels::attach(spec, conv)
    }

    pub(super) fn pack(
        spec: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        Panels { spec, conv: conv.op(), is_full: FULL }.pack(weights, words)
    }

    #[cfg(kernels = "dsp")]
    #[inline(always)]
    const fn format(spec: &Spec, conv: &crate::op::ConvGeometry) -> Format {
        panels::format(spec, conv)
    }
}

#[cfg(kernels = "dsp")]
macro_rules! run_by_format {
    ($($family:ty),*) => {$(
        impl $family {
            #[inline(always)]
            pub(super) fn run(spec: &Spec, scales: Scales, call: ConvCall<'_, Host>, nest: LayerFn) -> Option<()> {
                Layer::run(&Self::format(&spec.with_scales(scales), call.bound().op()), call, nest)
            }
        }
    )*};
}

#[cfg(kernels = "dsp")]
run_by_format!(Int8<false>, Int8<true>, Sliding, Widened, Winograd);
