//! The general ops that gain from wider vectors.

use core::marker::PhantomData;

use super::Vectors;
use super::transpose::{self, transpose};
use crate::op::Labels;
use crate::op::loops::{Input, Loops, Output};
use crate::tensor::{self, Folder, for_each_transposition};
use crate::{Element, MAX_RANK};

/// The plain loops, vectorised for `I`. They compute the same bits, since Rust fuses no operations.
///
/// Invariant: it is named only where the processor is known to have `I`.
pub(crate) struct Wider<I>(PhantomData<I>);

impl<I: Vectors> Loops for Wider<I> {
    #[inline(always)]
    fn map<A: Element, B: Element, C: Element, Y: Element>(
        inputs: (Input<'_, A>, Input<'_, B>, Input<'_, C>),
        output: Output<'_, Y>,
        function: impl FnMut(A, B, C) -> Y,
    ) -> Option<()> {
        // SAFETY: the type's invariant.
        unsafe { I::assumed() }.enable(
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
        unsafe { I::assumed() }.enable(
            #[inline(always)]
            move || tensor::fold(labels, inputs, output, folder),
        )
    }
}

/// A quick test that spares other copies the planning of a permutation.
#[inline(always)]
pub(crate) fn changes_dense_axis(input: &Input<'_, f32>, output: &Output<'_, f32>) -> bool {
    let (dims, from, to) = (output.dims(), input.strides(), output.strides());
    (0..MAX_RANK).any(|axis| dims[axis] > 1 && from[axis] == 1 && to[axis] != 1)
}

/// `None` unless the copy is made of transpositions.
#[inline(always)]
pub(crate) fn permute(isa: impl Vectors, input: Input<'_, f32>, output: Output<'_, f32>) -> Option<()> {
    let mut outcome = Some(());
    for_each_transposition(input, output, transpose::LEAST_DIMS, |from, to| {
        outcome = outcome.and(transpose(isa.narrow(), from, to));
    })?;
    outcome
}
