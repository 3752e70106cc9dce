//! Which layers the mixed-precision kernels take, and what memory they need.

use core::marker::PhantomData;

use super::format::{self, Format, Packing};
use super::requantize::{InF64, Once, Twice};
use super::{MicroKernels, RUN, dense, depthwise};
use crate::kernel::nest::int8;
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Nest, Scales, Spec};
use crate::op::{BoundConv, CheckedWeights, ConvCall, Needs};
use crate::quant::Rounding;
use crate::{DType, Host};

/// So many products of int8 values always fit a 32-bit accumulator. It also keeps a patch to a sensible size.
const MAX_DEPTH: usize = 1 << 15;

/// The family of the micro-kernels `S`, whose matrix product computes `P` pixels at once.
pub(crate) struct Mixed<S, const P: usize>(PhantomData<S>);

impl<S: Packing, const P: usize> Mixed<S, P> {
    pub(crate) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        let (&Problem { conv, weights, can_overflow }, [input, stored, output]) = (problem, problem.dtypes());
        let suits = if spec.nest == Nest::Depthwise {
            int8::depthwise::suits(conv) && conv.op().depth() <= RUN
        } else {
            let are_adjacent = problem.reads_adjacent() && problem.writes_adjacent();
            stored == spec.weights && are_adjacent && conv.op().depth() <= MAX_DEPTH
        };
        let is_own = (Nest::of(conv.op()), input, output) == (spec.nest, spec.input, spec.output);
        let is_for_int8 =
            weights.is_symmetric_int8() && (stored == DType::I8 || spec.nest == Nest::Depthwise);
        let is_exact = weights.rounding() == spec.rounding && !can_overflow;
        (suits && is_own && is_exact && (S::TAKES_SYMMETRIC_INT8 || !is_for_int8))
            .then_some(Scales::PerChannel)
    }

    pub(crate) const fn attach(spec: &Spec, conv: BoundConv) -> BoundConv {
        let format = Format::new::<S>(spec, conv.op());
        let is_lone_pixel = conv.output().layout().len() == conv.op().filters();
        let scratch_bytes = format.patch_bytes() * if is_lone_pixel { 1 } else { P };
        conv.for_kernel(Needs::new(format.words() * 4, scratch_bytes), [int8::overlap(spec.nest, &conv)])
    }

    pub(crate) fn pack(
        spec: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        format::pack::<S>(spec, conv.op(), weights, words)
    }
}

impl<S: MicroKernels, const P: usize> Mixed<S, P> {
    /// `spec` is a constant, so this folds to one call.
    #[inline(always)]
    pub(crate) fn run(spec: &Spec, _: Scales, call: ConvCall<'_, Host>) -> Option<()> {
        macro_rules! run_as {
            ($($type:ty),*) => {
                match (spec.nest, spec.weights) {
                    (Nest::Depthwise, _) => depthwise::run::<S, $($type),*>(spec, call),
                    (_, DType::I4) => dense::run::<S, $($type),*, 4, P>(spec, call),
                    _ => dense::run::<S, $($type),*, 8, P>(spec, call),
                }
            };
        }
        match (spec.input, spec.output, spec.rounding) {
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
