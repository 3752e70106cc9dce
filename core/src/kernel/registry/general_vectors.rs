//! Which general ops leave the plain loops, on a processor with vectors.

use super::Processor;
use super::sets::Floats;
use crate::kernel::nest::elementwise::Strided;
use crate::kernel::nest::unprepared_conv;
use crate::kernel::nest::vector_f32::general::{Wider, changes_dense_axis};
use crate::kernel::nest::vector_f32::{self, Vectors, contract};
use crate::op::loops::{Input, Loops, Output, Tunable};
use crate::op::{
    AlongCall, AttentionCall, Binary, FloatConvCall, FoldCall, MapCall, Math, PreprocessCall, Reduce, Unary,
    Unpack, attention, camera, fold, map, norm,
};
use crate::{Activation, DType, Element, Float, Host, Number};

/// Runs an op's function on [`Wider`] loops, if they are. Only `f32` is compiled twice.
macro_rules! on_widest_loops {
    ($processor:ident, $module:ident::$function:ident::<$($type:ident),*>($($argument:ident),*)) => {{
        if const { !Floats::IS_BASELINE $(&& matches!($type::DTYPE, DType::F32))* } {
            if $processor.has_vectors() {
                return $module::$function::<Wider<Floats>, $($type),*>($($argument),*);
            }
        }
        $module::$function::<Strided, $($type),*>($($argument),*)
    }};
}

impl Processor {
    #[inline(always)]
    fn floats(self) -> Option<Floats> {
        // SAFETY: the processor has them.
        self.has_vectors().then(|| unsafe { Floats::assumed() })
    }

    #[inline(never)]
    pub(crate) fn attention(self, call: AttentionCall<'_, Host>) -> Option<()> {
        match self.floats().filter(|_| vector_f32::attention::suits(call.bound())) {
            Some(isa) => vector_f32::attention::run(isa, call),
            None => attention::reference(call),
        }
    }
}

impl Tunable for Processor {
    #[inline(always)]
    fn float_conv(&self, activation: Activation, call: FloatConvCall<'_, Host>) -> Option<()> {
        unprepared_conv::run(activation, call)
    }

    #[inline(always)]
    fn copy<T: Element>(&self, call: MapCall<'_, 1, Host>) -> Option<()> {
        if let Some(isa) = self.floats()
            && let Some((input, output)) =
                call.input::<T>(0)?.as_floats().zip(call.output::<T>()?.as_floats())
            && changes_dense_axis(&input, &output)
            && permute(isa, input, output).is_some()
        {
            return Some(());
        }
        Strided::copy::<T>(call)
    }

    #[inline(always)]
    fn unary<T: Number>(&self, op: Unary, call: MapCall<'_, 1, Host>) -> Option<()> {
        on_widest_loops!(self, map::unary::<T>(op, call))
    }

    #[inline(always)]
    fn math<T: Float>(&self, op: Math, call: MapCall<'_, 1, Host>) -> Option<()> {
        on_widest_loops!(self, map::math::<T>(op, call))
    }

    #[inline(always)]
    fn binary<T: Number>(&self, op: Binary, call: MapCall<'_, 2, Host>) -> Option<()> {
        on_widest_loops!(self, map::binary::<T>(op, call))
    }

    #[inline(always)]
    fn reduce<T: Number, Y: Number>(&self, op: Reduce, call: FoldCall<'_, 1, Host>) -> Option<()> {
        on_widest_loops!(self, fold::reduce::<T, Y>(op, call))
    }

    #[inline(always)]
    fn normalize<T: Float, const N: usize>(&self, epsilon: f64, call: AlongCall<'_, N, Host>) -> Option<()> {
        match self.floats().filter(|_| T::DTYPE == DType::F32 && vector_f32::norm::suits(call.bound())) {
            Some(isa) => vector_f32::norm::run(isa, epsilon as f32, call),
            None => norm::normalize::<T, N>(epsilon, call),
        }
    }

    #[inline(always)]
    fn contract<T: Number, Y: Number>(&self, mut call: FoldCall<'_, 2, Host>) -> Option<()> {
        let outcome = match (self.floats(), T::DTYPE, Y::DTYPE) {
            (isa, DType::F32, DType::F32) => contract_floats(isa, &mut call),
            (Some(isa), DType::I8, DType::I32) => contract_int8(isa, &call),
            _ => None,
        };
        if outcome.is_some() {
            return outcome;
        }
        on_widest_loops!(self, fold::contract::<T, Y>(call))
    }

    #[inline(always)]
    fn preprocess<T: Element>(&self, unpack: Unpack, call: PreprocessCall<'_, Host>) -> Option<()> {
        match self.floats() {
            Some(isa) => preprocess_in_strips(isa, call),
            None => camera::reference::run::<T>(unpack, call),
        }
    }
}

// These are not generic, so they are compiled once, and with this crate's optimisation.

#[inline(never)]
fn permute(isa: Floats, input: Input<'_, f32>, output: Output<'_, f32>) -> Option<()> {
    vector_f32::general::permute(isa, input, output)
}

#[inline(never)]
fn contract_floats(isa: Option<Floats>, call: &mut FoldCall<'_, 2, Host>) -> Option<()> {
    contract::floats(isa, call)
}

#[inline(never)]
fn contract_int8(isa: Floats, call: &FoldCall<'_, 2, Host>) -> Option<()> {
    contract::int8(isa, call)
}

#[inline(never)]
fn preprocess_in_strips(isa: Floats, call: PreprocessCall<'_, Host>) -> Option<()> {
    vector_f32::preprocess::run(isa, call)
}
