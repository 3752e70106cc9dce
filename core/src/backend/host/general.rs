//! The general ops of a host backend: what each computes, for any [`Loops`] that visit the elements.

use core::marker::PhantomData;

use super::folders::{Extremum, Find, Sum};
use crate::hook::{FoldCall, MapCall};
use crate::op::{Binary, Compare, Extreme, Labels, Math, Reduce, Unary};
use crate::tensor::{Folder, Grid, GridMut, map_lines};
use crate::{Cast, Element, Float, Host, Integer, MAX_RANK, Number, Real};

pub(crate) type Input<'a, T> = Grid<'a, T, MAX_RANK>;
pub(crate) type Output<'a, T> = GridMut<'a, T, MAX_RANK>;

/// A way to visit elements. Each is as the function of its name in `tensor`.
pub(crate) trait Loops {
    fn map<A: Element, B: Element, C: Element, Y: Element>(
        inputs: (Input<'_, A>, Input<'_, B>, Input<'_, C>),
        output: Output<'_, Y>,
        function: impl FnMut(A, B, C) -> Y,
    ) -> Option<()>;

    #[inline(always)]
    fn copy<T: Element>(call: MapCall<'_, 1, Host>) -> Option<()>
    where
        Self: Sized,
    {
        map1::<Self, T, T>(call, |x| x)
    }

    fn fold<T: Element, F: Folder<T>>(
        labels: &Labels,
        inputs: [Input<'_, T>; 2],
        output: Output<'_, F::Output>,
        folder: &F,
    ) -> Option<()>;
}

/// Gives each variant a closure of its own, so that no loop branches on the op.
macro_rules! specialized {
    ($value:ident: $type:ident { $($variant:ident),* } => |$op:ident| $body:expr $(, $other:pat => $fallback:expr)*) => {
        match $value {
            $($type::$variant => {
                const $op: $type = $type::$variant;
                $body
            })*
            $($other => $fallback,)*
        }
    };
}

#[inline(always)]
pub(crate) fn map1<L: Loops, X: Element, Y: Element>(
    call: MapCall<'_, 1, Host>,
    mut function: impl FnMut(X) -> Y,
) -> Option<()> {
    let x = call.input(0)?;
    L::map((x, x, x), call.output()?, move |x, _, _| function(x))
}

#[inline(always)]
pub(crate) fn map2<L: Loops, A: Element, B: Element, Y: Element>(
    call: MapCall<'_, 2, Host>,
    mut function: impl FnMut(A, B) -> Y,
) -> Option<()> {
    let a = call.input(0)?;
    L::map((a, call.input(1)?, a), call.output()?, move |a, b, _| function(a, b))
}

pub(crate) fn fill<L: Loops, T: Element>(value: T, call: MapCall<'_, 0, Host>) -> Option<()> {
    let output = call.output()?;
    let unread = output.read_only();
    L::map((unread, unread, unread), output, |_: T, _, _| value)
}

#[inline(always)]
pub(crate) fn unary<L: Loops, T: Number>(op: Unary, call: MapCall<'_, 1, Host>) -> Option<()> {
    specialized!(op: Unary { Neg, Abs, Square, Relu } => |OP| map1::<L, T, T>(call, |x| x.unary(OP)))
}

#[inline(always)]
pub(crate) fn math<L: Loops, T: Float>(op: Math, call: MapCall<'_, 1, Host>) -> Option<()> {
    // The activations that return below are cheap. The rest cost far more than a call, so they share one loop.
    let function: fn(T::Wide, f64) -> T::Wide = specialized!(
        op: Math { Recip, Sqrt, Rsqrt, Exp, Ln, Log2, Log10, Sin, Cos, Tan, Atan, Tanh, Erf, Sigmoid, Gelu, GeluTanh, Elu, Floor, Ceil, Round }
            => |OP| |x, _| x.math(OP),
        Math::Pow(_) => |x, exponent| x.math(Math::Pow(exponent)),
        Math::HardSwish => return map1::<L, T, T>(call, |x| x.cast_to::<T::Wide>().math(Math::HardSwish).cast_to()),
        Math::LeakyRelu(slope) => {
            let slope: T::Wide = slope.cast_to();
            return map1::<L, T, T>(call, move |x| x.cast_to::<T::Wide>().leaky(slope).cast_to());
        },
        Math::Clamp(low, high) => {
            let (low, high) = (low.cast_to(), high.cast_to());
            return map1::<L, T, T>(call, move |x| x.cast_to::<T::Wide>().limited(low, high).cast_to());
        }
    );
    // An image with only one of them would otherwise get it inlined and unrolled, at 3 kB of flash.
    let function = core::hint::black_box(function);
    let exponent = if let Math::Pow(exponent) = op { exponent } else { 0.0 };
    map1::<L, T, T>(call, |x| function(x.cast_to(), exponent).cast_to())
}

#[inline(always)]
pub(crate) fn binary<L: Loops, T: Number>(op: Binary, call: MapCall<'_, 2, Host>) -> Option<()> {
    specialized!(op: Binary { Add, Sub, Mul, Div, Rem, FloorDiv, FloorRem, Prelu, Min, Max } => |OP| map2::<L, T, T, T>(call, |a, b| a.binary(OP, b)))
}

#[inline(always)]
pub(crate) fn binary_lines<T: Number>(
    op: Binary,
    inputs: [Grid<'_, T, 1>; 2],
    output: GridMut<'_, T, 1>,
) -> Option<()> {
    specialized!(op: Binary { Add, Sub, Mul, Div, Rem, FloorDiv, FloorRem, Prelu, Min, Max } => |OP| map_lines(inputs, output, |a, b| a.binary(OP, b)))
}

#[inline(always)]
pub(crate) fn compare<L: Loops, T: Element>(op: Compare, call: MapCall<'_, 2, Host>) -> Option<()> {
    match op {
        Compare::Eq => map2::<L, T, T, _>(call, |a, b| a == b),
        Compare::Ne => map2::<L, T, T, _>(call, |a, b| a != b),
        Compare::Lt => map2::<L, T, T, _>(call, |a, b| a < b),
        Compare::Le => map2::<L, T, T, _>(call, |a, b| a <= b),
        Compare::Gt => map2::<L, T, T, _>(call, |a, b| a > b),
        Compare::Ge => map2::<L, T, T, _>(call, |a, b| a >= b),
    }
}

pub(crate) fn select<L: Loops, T: Element>(call: MapCall<'_, 3, Host>) -> Option<()> {
    let inputs = (call.input(0)?, call.input(1)?, call.input(2)?);
    L::map(inputs, call.output::<T>()?, |condition: bool, a, b| if condition { a } else { b })
}

#[inline(always)]
pub(crate) fn run_fold<L: Loops, T: Element, F: Folder<T>, const N: usize>(
    call: FoldCall<'_, N, Host>,
    folder: &F,
) -> Option<()> {
    L::fold(call.bound().op(), [call.input(0)?, call.input(N - 1)?], call.output()?, folder)
}

#[inline(always)]
pub(crate) fn reduce<L: Loops, T: Number, Y: Number>(op: Reduce, call: FoldCall<'_, 1, Host>) -> Option<()> {
    match op {
        Reduce::Sum | Reduce::Mean => {
            run_fold::<L, T, _, 1>(call, &Sum::<Y, false> { mean: op == Reduce::Mean, output: PhantomData })
        }
        Reduce::Min => run_fold::<L, T, _, 1>(call, &Extremum::<Y, false>(PhantomData)),
        Reduce::Max => run_fold::<L, T, _, 1>(call, &Extremum::<Y, true>(PhantomData)),
    }
}

pub(crate) fn contract<L: Loops, T: Number, Y: Number>(call: FoldCall<'_, 2, Host>) -> Option<()> {
    run_fold::<L, T, _, 2>(call, &Sum::<Y, true> { mean: false, output: PhantomData })
}

pub(crate) fn find<L: Loops, T: Element, I: Integer>(op: Extreme, call: FoldCall<'_, 1, Host>) -> Option<()> {
    run_fold::<L, T, _, 1>(call, &Find::<I>(op, PhantomData))
}
