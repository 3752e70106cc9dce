//! The definition of each op: short scalar code, one element at a time.

mod conv;
mod float;
pub(super) mod l2_normalize;
mod loops;
pub(super) mod lstm;
pub(super) mod matmul;
mod pool;
pub(super) mod resize;
pub(super) mod softmax;
pub(super) mod sum;

use super::host::{as_words, completed, host_methods};
use super::{
    AddCall, ArithmeticCall, ConvCall, ConvertCall, Execute, FloatConvCall, Kernels, L2NormalizeCall,
    LookupCall, LstmCall, MatmulCall, PoolCall, ResizeCall, SoftmaxCall, SumCall,
};
use crate::hook::{BoundConv, CheckedWeights, Overlap, Sealed};
use crate::{Activation, DType, Error, Host, ViewMut, op};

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
    host_methods!();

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

    fn run_float_conv(&mut self, activation: Activation, call: FloatConvCall<'_, Host>) -> Result<(), Error> {
        completed("conv", float::conv(activation, call))
    }

    fn run_pool(&mut self, call: PoolCall<'_, Host>) -> Result<(), Error> {
        let run = match call.bound().output().dtype() {
            DType::F32 => float::pool,
            DType::U8 => pool::run::<u8>,
            DType::I16 => pool::run::<i16>,
            _ => pool::run::<i8>,
        };
        completed("pool", run(call))
    }

    fn run_add(&mut self, call: AddCall<'_, Host>) -> Result<(), Error> {
        completed("add", super::host::arithmetic::add::<Self>(call))
    }

    fn run_arithmetic(&mut self, call: ArithmeticCall<'_, Host>) -> Result<(), Error> {
        super::host::arithmetic::arithmetic::<Self>(call)
    }

    fn run_softmax(&mut self, call: SoftmaxCall<'_, Host>) -> Result<(), Error> {
        completed("softmax", softmax::run(call))
    }

    fn run_l2_normalize(&mut self, call: L2NormalizeCall<'_, Host>) -> Result<(), Error> {
        completed("l2_normalize", l2_normalize::run(call))
    }

    fn run_matmul(&mut self, call: MatmulCall<'_, Host>) -> Result<(), Error> {
        let is_wide = call.bound().output().dtype() == DType::I16;
        completed("matmul", if is_wide { matmul::run::<i16>(call) } else { matmul::run::<i8>(call) })
    }

    fn run_lstm(&mut self, call: LstmCall<'_, Host>) -> Result<(), Error> {
        let run = match call.bound().output().dtype() {
            DType::F32 => lstm::run::<f32>,
            DType::I16 => lstm::run::<i16>,
            _ => lstm::run::<i8>,
        };
        completed("lstm", run(call))
    }

    fn run_resize(&mut self, call: ResizeCall<'_, Host>) -> Result<(), Error> {
        completed("resize", resize::run(call))
    }

    fn run_sum(&mut self, call: SumCall<'_, Host>) -> Result<(), Error> {
        let is_wide = call.bound().output().dtype() == DType::I16;
        completed("sum", if is_wide { sum::run::<i16, i64>(call) } else { sum::run::<i8, i64>(call) })
    }

    fn run_convert(&mut self, call: ConvertCall<'_, Host>) -> Result<(), Error> {
        completed("convert", super::host::codes::convert::<Self>(call))
    }

    fn run_lookup(&mut self, call: LookupCall<'_, Host>) -> Result<(), Error> {
        completed("lookup", super::host::codes::lookup::<Self>(call))
    }
}
