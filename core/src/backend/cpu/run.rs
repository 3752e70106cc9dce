//! Which code runs each op on [`Cpu`].

#[cfg(int8_vectors)]
use super::int8_vectors;
use super::{Cpu, add, elementwise, lstm, matmul, pool, sum};
use crate::backend::{Run, RunGeneric};
use crate::call::completed;
use crate::op::{
    self, Add, AddCall, Arithmetic, ArithmeticCall, CallOf, Convert, ConvertCall, GenericOp, Lookup,
    LookupCall, Lstm, LstmCall, Matmul, MatmulCall, Op, Pool, PoolCall, Sum, SumCall,
};
use crate::{DType, Error, Host};

/// Returns the outcome of `$run` on the parts of the call, if it is worth sharing among threads.
macro_rules! share {
    ($cpu:ident, $call:ident, $run:expr) => {
        #[cfg(feature = "rayon")]
        if let Some(outcome) = $cpu.share(&$call, &$run) {
            return outcome;
        }
    };
}

macro_rules! run_on_cpu {
    (Op { $($op:ident => $_method:ident $_inputs:tt: <$_geometry:ty, $_count:literal, $_rank:tt>, $cpu:ident;)* }
     GenericOp { $($generic:ident => $_name:ident: <$_bound:ty, $_arity:literal, $_axes:tt>;)* }) => {
        $(run_on_cpu!($cpu $op);)*

        $(impl RunGeneric<op::$generic> for Cpu {
            #[inline(always)]
            fn run_generic<T>(&mut self, op: op::$generic, call: CallOf<'_, op::$generic, Host>) -> Result<(), Error>
            where
                op::$generic: GenericOp<T>,
            {
                share!(self, call, move |alone: &mut Self, part| alone.run_generic::<T>(op, part));
                op.on_host(self, call)
            }
        })*
    };
    (tuned $op:ident) => {};
    (reference $op:ident) => {
        impl Run<op::$op> for Cpu {
            #[inline(always)]
            fn run(&mut self, call: CallOf<'_, op::$op, Host>) -> Result<(), Error> {
                op::$op::reference(call)
            }
        }
    };
}

crate::for_each_op!(run_on_cpu);

impl Run<Pool> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: PoolCall<'_, Host>) -> Result<(), Error> {
        share!(self, call, Run::<Pool>::run);
        #[cfg(int8_vectors)]
        if let Some(vectors) =
            int8_vectors::Baseline::new(self).filter(|_| int8_vectors::reduce::suits_pool(call.bound()))
        {
            return completed("pool", int8_vectors::reduce::pool(vectors, call));
        }
        completed("pool", pool::run(call))
    }
}

impl Run<Add> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: AddCall<'_, Host>) -> Result<(), Error> {
        share!(self, call, Run::<Add>::run);
        #[cfg(int8_vectors)]
        if let Some(vectors) =
            int8_vectors::Baseline::new(self).filter(|_| int8_vectors::add::suits(call.bound()))
        {
            return completed("add", int8_vectors::add::run(vectors, call));
        }
        completed("add", add::run(call))
    }
}

impl Run<Arithmetic> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: ArithmeticCall<'_, Host>) -> Result<(), Error> {
        share!(self, call, Run::<Arithmetic>::run);
        op::arithmetic::run::<elementwise::EachLine>(call)
    }
}

impl Run<Matmul> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: MatmulCall<'_, Host>) -> Result<(), Error> {
        share!(self, call, Run::<Matmul>::run);
        #[cfg(int8_vectors)]
        if let Some(vectors) =
            int8_vectors::Baseline::new(self).filter(|_| int8_vectors::matmul::suits(call.bound()))
        {
            return completed("matmul", int8_vectors::matmul::run(vectors, call));
        }
        let is_wide = call.bound().output().dtype() == DType::I16;
        completed("matmul", if is_wide { matmul::run::<i16>(call) } else { matmul::run::<i8>(call) })
    }
}

impl Run<Lstm> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: LstmCall<'_, Host>) -> Result<(), Error> {
        completed("lstm", lstm::run(call))
    }
}

impl Run<Sum> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: SumCall<'_, Host>) -> Result<(), Error> {
        #[cfg(int8_vectors)]
        if let Some(vectors) =
            int8_vectors::Baseline::new(self).filter(|_| int8_vectors::reduce::suits_sum(call.bound()))
        {
            return completed("sum", int8_vectors::reduce::sum(vectors, call));
        }
        let is_wide = call.bound().output().dtype() == DType::I16;
        completed("sum", if is_wide { sum::run::<i16>(call) } else { sum::run::<i8>(call) })
    }
}

impl Run<Convert> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: ConvertCall<'_, Host>) -> Result<(), Error> {
        share!(self, call, Run::<Convert>::run);
        #[cfg(int8_vectors)]
        if let Some(vectors) =
            int8_vectors::Baseline::new(self).filter(|_| int8_vectors::convert::suits(call.bound()))
        {
            return completed("convert", int8_vectors::convert::run(vectors, call));
        }
        completed("convert", op::convert::run::<elementwise::EachLine>(call))
    }
}

impl Run<Lookup> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: LookupCall<'_, Host>) -> Result<(), Error> {
        share!(self, call, Run::<Lookup>::run);
        completed("lookup", op::lookup::run::<elementwise::EachLine>(call))
    }
}
