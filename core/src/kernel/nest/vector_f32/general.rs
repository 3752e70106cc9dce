//! The general ops that gain from wider vectors.

use super::Vectors;
use super::transpose::{self, transpose};
use crate::kernel::nest::elementwise::PlaneLoops;
use crate::op::loops::{Input, Output};
use crate::tensor::{Folder, Folds, Plane, for_each_transposition};
use crate::{Element, MAX_RANK};

/// A copy of fewer elements is done before a permutation is planned.
const LEAST_PERMUTED: usize = 512;

/// The plain loops, vectorised for `I`. They compute the same bits, since Rust fuses no operations.
#[derive(Clone, Copy)]
pub(crate) struct Wider<I>(pub(crate) I);

impl<I: Vectors> PlaneLoops for Wider<I> {
    #[inline(always)]
    fn run_map<A: Element, B: Element, C: Element, Y: Element, const SIMPLE: bool>(
        self,
        plane: &Plane<'_, A, B, C, Y>,
        function: impl FnMut(A, B, C) -> Y,
    ) {
        self.0.enable(
            #[inline(always)]
            move || plane.map::<SIMPLE>(function),
        );
    }

    #[inline(always)]
    fn run_fold<T: Element, F: Folder<T>, const SIMPLE: bool>(
        self,
        folds: &Folds<'_, T, F::Output>,
        folder: &F,
    ) {
        self.0.enable(
            #[inline(always)]
            move || folds.fold::<F, SIMPLE>(folder),
        );
    }
}

/// A quick test that spares other copies the planning of a permutation.
#[inline(always)]
pub(crate) fn changes_dense_axis(input: &Input<'_, f32>, output: &Output<'_, f32>) -> bool {
    let (dims, from, to) = (output.dims(), input.strides(), output.strides());
    let (mut len, mut changes) = (1, false);
    each!(axis < MAX_RANK => {
        len *= dims[axis];
        changes |= dims[axis] > 1 && from[axis] == 1 && to[axis] != 1;
    });
    changes && len >= LEAST_PERMUTED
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
