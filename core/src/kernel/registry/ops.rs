//! Chooses the routine of each quantised op that has no rows. All is inlined, so that a `static` step links
//! only the routine that it takes.

use super::Processor;
use super::sets::Routines;
use crate::kernel::nest::elementwise::EachLine;
use crate::kernel::nest::routines::Routines as _;
#[cfg(float_vectors)]
use crate::kernel::nest::vector_f32;
use crate::kernel::nest::{matmul, sum};
use crate::op::{
    self, AddCall, ArithmeticCall, ConvertCall, LookupCall, LstmCall, MatmulCall, PoolCall, ScaledCall,
    SumCall,
};
use crate::{DType, Error, Host};

/// Returns what a routine of `vector_i8` gives, if the processor has vectors and the routine suits the call.
macro_rules! try_vectors {
    ($processor:ident, $call:ident: $type:ident, $module:ident::$routine:tt) => {
        try_vectors!($processor.has_vectors(), Int8, $call: $type, $module::$routine)
    };
    ($has_them:expr, $vectors:ident, $call:ident: $type:ident, $module:ident::{$suits:ident, $run:ident}) => {
        #[cfg(int8_vectors)]
        {
            use super::sets::$vectors;
            use crate::kernel::nest::vector_i8::$module;

            /// Not generic, so that it is compiled once, and with this crate's optimisation.
            #[inline(never)]
            fn run(vectors: $vectors, call: $type<'_, Host>) -> Option<()> {
                $module::$run(vectors, call)
            }
            if $has_them && $module::$suits($call.bound()) {
                // SAFETY: the processor has them.
                return run(unsafe { $vectors::assumed() }, $call);
            }
        }
    };
}

impl Processor {
    #[inline(always)]
    pub(crate) fn pool(self, call: PoolCall<'_, Host>) -> Option<()> {
        try_vectors!(self, call: PoolCall, reduce::{suits_pool, pool});
        #[cfg(float_vectors)]
        if self.has_vectors() && vector_f32::pool::suits(call.bound()) {
            return self.float_pool(call);
        }
        Routines::pool(call)
    }

    #[inline(always)]
    pub(crate) fn add(self, call: AddCall<'_, Host>) -> Option<()> {
        try_vectors!(self.has_wide_int8(), WideInt8, call: AddCall, add::{suits, run});
        try_vectors!(self, call: AddCall, add::{suits, run});
        Routines::add(call)
    }

    #[inline(always)]
    pub(crate) fn lstm(self, call: LstmCall<'_, Host>) -> Option<()> {
        #[cfg(float_vectors)]
        if self.has_vectors() && vector_f32::lstm::suits(call.bound()) {
            return self.float_lstm(call);
        }
        Routines::lstm(call)
    }

    #[inline(always)]
    pub(crate) fn scaled(self, call: ScaledCall<'_, Host>) -> Option<()> {
        Routines::scaled(call)
    }

    #[inline(always)]
    pub(crate) fn matmul(self, call: MatmulCall<'_, Host>) -> Option<()> {
        try_vectors!(self, call: MatmulCall, matmul::{suits, run});
        if call.bound().output().dtype() == DType::I16 {
            matmul::run::<i16>(call)
        } else {
            matmul::run::<i8>(call)
        }
    }

    #[inline(always)]
    pub(crate) fn sum(self, call: SumCall<'_, Host>) -> Option<()> {
        try_vectors!(self, call: SumCall, reduce::{suits_sum, sum});
        if call.bound().output().dtype() == DType::I16 { sum::run::<i16>(call) } else { sum::run::<i8>(call) }
    }

    #[inline(always)]
    pub(crate) fn convert(self, call: ConvertCall<'_, Host>) -> Option<()> {
        try_vectors!(self, call: ConvertCall, convert::{suits, run});
        op::convert::run::<EachLine>(call)
    }

    #[inline(always)]
    pub(crate) fn lookup(self, call: LookupCall<'_, Host>) -> Option<()> {
        op::lookup::run::<EachLine>(call)
    }

    #[inline(always)]
    pub(crate) fn arithmetic(self, call: ArithmeticCall<'_, Host>) -> Result<(), Error> {
        op::arithmetic::run::<EachLine>(call)
    }
}
