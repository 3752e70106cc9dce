//! Shares each op among the threads of a [`Cpu`], and hands it to the registry.

use super::Cpu;
use crate::backend::{Run, RunGeneric};
#[cfg(feature = "rayon")]
use crate::call::Call;
use crate::call::completed;
use crate::op::{
    self, Add, AddCall, Arithmetic, ArithmeticCall, Attention, AttentionCall, CallOf, Chain, ChainCall,
    Convert, ConvertCall, Forest, ForestCall, GenericOp, Lookup, LookupCall, Lstm, LstmCall, Matmul,
    MatmulCall, Op, Pool, PoolCall, Sum, SumCall,
};
use crate::{Error, Host};

/// Returns the outcome of `$run` on the parts of the call, if it is worth sharing among threads.
macro_rules! share {
    ($cpu:ident, $call:ident, $run:expr) => {
        #[cfg(feature = "rayon")]
        let mut $call = $call;
        #[cfg(feature = "rayon")]
        if $cpu.threads.count() > 1 {
            let (threads, alone, run) = ($cpu.threads, $cpu.alone(), $run);
            let run = move |part: Call<'_, _, _, _, Host>| run(&mut { alone }, part);
            if let Some(outcome) = $call.with_copy(|call| threads.share(&call, &run)) {
                return outcome;
            }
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
                share!(self, call, move |alone: &mut Self, part: CallOf<'_, op::$generic, Host>| alone.run_generic::<T>(op, part));
                op.on_host(self.processor, call)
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
        completed("pool", self.processor.pool(call))
    }
}

impl Run<Add> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: AddCall<'_, Host>) -> Result<(), Error> {
        share!(self, call, Run::<Add>::run);
        completed("add", self.processor.add(call))
    }
}

impl Run<Arithmetic> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: ArithmeticCall<'_, Host>) -> Result<(), Error> {
        share!(self, call, Run::<Arithmetic>::run);
        self.processor.arithmetic(call)
    }
}

impl Run<Attention> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: AttentionCall<'_, Host>) -> Result<(), Error> {
        share!(self, call, Run::<Attention>::run);
        completed("attention", self.processor.attention(call))
    }
}

impl Run<Chain> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: ChainCall<'_, Host>) -> Result<(), Error> {
        share!(self, call, Run::<Chain>::run);
        #[cfg(float_vectors)]
        if self.processor.has_chain(call.bound()) {
            return completed("chain", self.processor.chain(call));
        }
        Chain::reference(call)
    }
}

impl Run<Forest> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: ForestCall<'_, Host>) -> Result<(), Error> {
        share!(self, call, Run::<Forest>::run);
        Forest::reference(call)
    }
}

impl Run<Matmul> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: MatmulCall<'_, Host>) -> Result<(), Error> {
        share!(self, call, Run::<Matmul>::run);
        completed("matmul", self.processor.matmul(call))
    }
}

impl Run<Lstm> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: LstmCall<'_, Host>) -> Result<(), Error> {
        completed("lstm", self.processor.lstm(call))
    }
}

impl Run<op::Gate> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: op::GateCall<'_, Host>) -> Result<(), Error> {
        self.processor.gate(call)
    }
}

impl Run<op::Scaled> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: op::ScaledCall<'_, Host>) -> Result<(), Error> {
        completed("scaled", self.processor.scaled(call))
    }
}

impl Run<op::Resize> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: op::ResizeCall<'_, Host>) -> Result<(), Error> {
        #[cfg(float_vectors)]
        if self.processor.has_vectors() {
            return completed("resize", self.processor.resize(call));
        }
        op::Resize::reference(call)
    }
}

impl Run<Sum> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: SumCall<'_, Host>) -> Result<(), Error> {
        completed("sum", self.processor.sum(call))
    }
}

impl Run<Convert> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: ConvertCall<'_, Host>) -> Result<(), Error> {
        share!(self, call, Run::<Convert>::run);
        completed("convert", self.processor.convert(call))
    }
}

impl Run<Lookup> for Cpu {
    #[inline(always)]
    fn run(&mut self, call: LookupCall<'_, Host>) -> Result<(), Error> {
        share!(self, call, Run::<Lookup>::run);
        completed("lookup", self.processor.lookup(call))
    }
}
