//! Which general ops leave the plain loops, on a processor with vectors.

use super::Processor;
use super::sets::{Floats, WideFloats};
use crate::kernel::nest::elementwise::Strided;
use crate::kernel::nest::unprepared_conv;
use crate::kernel::nest::vector_f32::general::{Wider, changes_dense_axis};
use crate::kernel::nest::vector_f32::{self, Vectors, contract};
use crate::op::loops::{Input, Loops, Output, Tunable};
use crate::op::{
    AlongCall, AttentionCall, Binary, FloatConvCall, FoldCall, LstmCall, MapCall, Math, PoolCall,
    PreprocessCall, Reduce, Unary, Unpack, along, attention, camera, fold, map, norm,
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

/// Evaluates `$work` with the widest floats that the processor has, and gives `None` if it has no vectors.
macro_rules! on_widest_floats {
    ($processor:ident, |$isa:ident| $work:expr) => {
        if $processor.has_wide_floats() {
            // SAFETY: the processor has them.
            let $isa = unsafe { WideFloats::assumed() };
            Some($work)
        } else {
            $processor.floats().map(|$isa| $work)
        }
    };
}

impl Processor {
    #[inline(always)]
    fn floats(self) -> Option<Floats> {
        // SAFETY: the processor has them.
        self.has_vectors().then(|| unsafe { Floats::assumed() })
    }

    /// `None` if the processor has no vectors.
    #[inline(never)]
    pub(super) fn float_pool(self, call: PoolCall<'_, Host>) -> Option<()> {
        on_widest_floats!(self, |isa| vector_f32::pool::run(isa, call))?
    }

    /// `None` if the processor has no vectors.
    #[inline(never)]
    pub(super) fn float_lstm(self, call: LstmCall<'_, Host>) -> Option<()> {
        on_widest_floats!(self, |isa| vector_f32::lstm::run(isa, call))?
    }

    #[inline(never)]
    pub(crate) fn attention(self, call: AttentionCall<'_, Host>) -> Option<()> {
        if !(self.has_vectors() && vector_f32::attention::suits(call.bound())) {
            return attention::reference(call);
        }
        on_widest_floats!(self, |isa| vector_f32::attention::run(isa, call))?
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
        if T::DTYPE == DType::F32 && self.has_vectors() && vector_f32::math::suits(op) {
            return math(*self, op, call);
        }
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
        if !(T::DTYPE == DType::F32 && self.has_vectors() && vector_f32::norm::suits(call.bound())) {
            return norm::normalize::<T, N>(epsilon, call);
        }
        on_widest_floats!(self, |isa| vector_f32::norm::run(isa, epsilon as f32, call))?
    }

    #[inline(always)]
    fn softmax<T: Float>(&self, call: AlongCall<'_, 1, Host>) -> Option<()> {
        if T::DTYPE == DType::F32
            && self.has_vectors()
            && vector_f32::softmax::dense_axis(call.bound()).is_some()
        {
            return softmax(*self, call);
        }
        along::softmax::<T>(call)
    }

    #[inline(always)]
    fn contract<T: Number, Y: Number>(&self, mut call: FoldCall<'_, 2, Host>) -> Option<()> {
        let outcome = match (self.floats(), T::DTYPE, Y::DTYPE) {
            (_, DType::F32, DType::F32) => contract_floats(*self, &mut call),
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
fn math(processor: Processor, op: Math, call: MapCall<'_, 1, Host>) -> Option<()> {
    on_widest_floats!(processor, |isa| vector_f32::math::run(isa, op, call))?
}

#[inline(never)]
fn softmax(processor: Processor, call: AlongCall<'_, 1, Host>) -> Option<()> {
    on_widest_floats!(processor, |isa| vector_f32::softmax::run(isa, call))?
}

#[inline(never)]
fn contract_floats(processor: Processor, call: &mut FoldCall<'_, 2, Host>) -> Option<()> {
    on_widest_floats!(processor, |isa| contract::floats(isa, call))
        .unwrap_or_else(|| contract::floats_without_vectors(call))
}

#[inline(never)]
fn contract_int8(isa: Floats, call: &FoldCall<'_, 2, Host>) -> Option<()> {
    contract::int8(isa, call)
}

#[inline(never)]
fn preprocess_in_strips(isa: Floats, call: PreprocessCall<'_, Host>) -> Option<()> {
    vector_f32::preprocess::run(isa, call)
}
