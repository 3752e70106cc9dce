//! Which general ops leave the plain loops.

use super::transpose::transpose;
use super::{Native, Vectors, contract, transpose};
use crate::op::loops::{Input, Loops, Output, Tunable};
use crate::op::{Binary, FoldCall, Labels, MapCall, Math, Reduce, Unary, fold, map};
use crate::tensor::{Folder, for_each_transposition};
use crate::{Cpu, DType, Element, Float, Host, MAX_RANK, Number, tensor};

/// Runs an op's function on [`Wider`] loops, if they are. Only `f32` is compiled twice.
macro_rules! on_widest_loops {
    ($cpu:ident, $module:ident::$function:ident::<$($type:ident),*>($($argument:ident),*)) => {{
        if const { !Native::IS_BASELINE $(&& matches!($type::DTYPE, DType::F32))* } {
            if Native::of($cpu).is_some() {
                return $module::$function::<Wider, $($type),*>($($argument),*);
            }
        }
        $module::$function::<Cpu, $($type),*>($($argument),*)
    }};
}

impl Tunable for Cpu {
    #[inline(always)]
    fn float_conv(
        &self,
        activation: crate::Activation,
        call: crate::op::FloatConvCall<'_, Host>,
    ) -> Option<()> {
        crate::backend::cpu::unprepared_conv::run(activation, call)
    }

    #[inline(always)]
    fn copy<T: Element>(&self, call: MapCall<'_, 1, Host>) -> Option<()> {
        if let Some(isa) = Native::of(self)
            && let Some((input, output)) =
                call.input::<T>(0)?.as_floats().zip(call.output::<T>()?.as_floats())
            && changes_dense_axis(&input, &output)
            && permute(isa, input, output).is_some()
        {
            return Some(());
        }
        <Self as Loops>::copy::<T>(call)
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
    fn contract<T: Number, Y: Number>(&self, mut call: FoldCall<'_, 2, Host>) -> Option<()> {
        let outcome = match (Native::of(self), T::DTYPE, Y::DTYPE) {
            (isa, DType::F32, DType::F32) => contract::floats(isa, &mut call),
            (Some(isa), DType::I8, DType::I32) => contract::int8(isa, &call),
            _ => None,
        };
        if outcome.is_some() {
            return outcome;
        }
        on_widest_loops!(self, fold::contract::<T, Y>(call))
    }
}

/// The plain loops, vectorised for [`Native`]. They compute the same bits, since Rust fuses no operations.
///
/// Invariant: it is named only after [`Native::of`] has succeeded.
struct Wider;

impl Loops for Wider {
    #[inline(always)]
    fn map<A: Element, B: Element, C: Element, Y: Element>(
        inputs: (Input<'_, A>, Input<'_, B>, Input<'_, C>),
        output: Output<'_, Y>,
        function: impl FnMut(A, B, C) -> Y,
    ) -> Option<()> {
        // SAFETY: the type's invariant.
        unsafe { Native::assumed() }.enable(
            #[inline(always)]
            move || tensor::map(inputs, output, function),
        )
    }

    #[inline(always)]
    fn fold<T: Element, F: Folder<T>>(
        labels: &Labels,
        inputs: [Input<'_, T>; 2],
        output: Output<'_, F::Output>,
        folder: &F,
    ) -> Option<()> {
        // SAFETY: the type's invariant.
        unsafe { Native::assumed() }.enable(
            #[inline(always)]
            move || tensor::fold(labels, inputs, output, folder),
        )
    }
}

/// A quick test that spares other copies the planning of a permutation.
#[inline(always)]
fn changes_dense_axis(input: &Input<'_, f32>, output: &Output<'_, f32>) -> bool {
    let (dims, from, to) = (output.dims(), input.strides(), output.strides());
    (0..MAX_RANK).any(|axis| dims[axis] > 1 && from[axis] == 1 && to[axis] != 1)
}

/// `None` unless the copy is made of transpositions.
#[inline(never)]
fn permute(isa: Native, input: Input<'_, f32>, output: Output<'_, f32>) -> Option<()> {
    let mut outcome = Some(());
    for_each_transposition(input, output, transpose::LEAST_DIMS, |from, to| {
        outcome = outcome.and(transpose(isa, from, to));
    })?;
    outcome
}
