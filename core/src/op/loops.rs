//! The ways that a host backend can visit elements. An op says what to compute for each, and so is written once.

use super::along::AlongCall;
use super::float_conv::FloatConvCall;
use super::fold::FoldCall;
use super::map::MapCall;
use super::{
    Binary, Math, PreprocessCall, Reduce, Unary, Unpack, along, camera, float_conv, fold, map, norm,
};
use crate::call::Call;
use crate::layout::{Labels, indices};
use crate::op::map::map1;
use crate::tensor::{Folder, Grid, GridMut};
use crate::{Activation, Element, Float, Host, MAX_RANK, Number};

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

/// A way to visit the elements of an op whose axes were merged as it was bound. Unlike
/// [`Loops`] it need plan nothing at run time, so firmware links no planner for it.
pub(crate) trait Map {
    /// Whether even an op that cannot overflow gets the saturating arithmetic, which defines every result.
    const ALWAYS_SATURATES: bool;

    /// Makes the output from the first input.
    fn map<X: Element, Y: Element, const N: usize>(
        call: Call<'_, impl Copy, N, MAX_RANK, Host>,
        function: impl Fn(X) -> Y,
    ) -> Option<()>;

    /// Makes the output from both inputs.
    fn zip<X: Element, Y: Element>(
        call: Call<'_, impl Copy, 2, MAX_RANK, Host>,
        function: impl Fn(X, X) -> Y,
    ) -> Option<()>;
}

/// The generic ops that a host backend may have kernels for. By default each runs on its [`Loops`].
pub(crate) trait Tunable: Loops + Sized {
    #[inline(always)]
    fn copy<T: Element>(&self, call: MapCall<'_, 1, Host>) -> Option<()> {
        <Self as Loops>::copy::<T>(call)
    }

    #[inline(always)]
    fn unary<T: Number>(&self, op: Unary, call: MapCall<'_, 1, Host>) -> Option<()> {
        map::unary::<Self, T>(op, call)
    }

    #[inline(always)]
    fn math<T: Float>(&self, op: Math, call: MapCall<'_, 1, Host>) -> Option<()> {
        map::math::<Self, T>(op, call)
    }

    #[inline(always)]
    fn binary<T: Number>(&self, op: Binary, call: MapCall<'_, 2, Host>) -> Option<()> {
        map::binary::<Self, T>(op, call)
    }

    #[inline(always)]
    fn reduce<T: Number, Y: Number>(&self, op: Reduce, call: FoldCall<'_, 1, Host>) -> Option<()> {
        fold::reduce::<Self, T, Y>(op, call)
    }

    #[inline(always)]
    fn contract<T: Number, Y: Number>(&self, call: FoldCall<'_, 2, Host>) -> Option<()> {
        fold::contract::<Self, T, Y>(call)
    }

    #[inline(always)]
    fn float_conv(&self, activation: Activation, call: FloatConvCall<'_, Host>) -> Option<()> {
        float_conv::reference(activation, call)
    }

    #[inline(always)]
    fn normalize<T: Float, const N: usize>(&self, epsilon: f64, call: AlongCall<'_, N, Host>) -> Option<()> {
        norm::normalize::<T, N>(epsilon, call)
    }

    #[inline(always)]
    fn softmax<T: Float>(&self, call: AlongCall<'_, 1, Host>) -> Option<()> {
        along::softmax::<T>(call)
    }

    #[inline(always)]
    fn preprocess<T: Element>(&self, unpack: Unpack, call: PreprocessCall<'_, Host>) -> Option<()> {
        camera::reference::run::<T>(unpack, call)
    }
}

/// The reference's way: one element at a time, by its index.
pub(crate) struct ByIndex;

impl Tunable for ByIndex {}

impl Loops for ByIndex {
    fn map<A: Element, B: Element, C: Element, Y: Element>(
        (a, b, c): (Input<'_, A>, Input<'_, B>, Input<'_, C>),
        output: Output<'_, Y>,
        mut function: impl FnMut(A, B, C) -> Y,
    ) -> Option<()> {
        indices(output.dims())
            .try_for_each(|index| output.set(index, function(a.get(index)?, b.get(index)?, c.get(index)?)))
    }

    fn fold<T: Element, F: Folder<T>>(
        labels: &Labels,
        inputs: [Input<'_, T>; 2],
        output: Output<'_, F::Output>,
        folder: &F,
    ) -> Option<()> {
        for outer in indices(output.dims()) {
            let mut total = folder.start();
            for inner in indices(labels.folded) {
                let [a, b] = [0, 1].map(|side| {
                    let mut index = [0; MAX_RANK];
                    for axis in (0..MAX_RANK).filter(|&axis| inputs[side].dims()[axis] != 1) {
                        index[axis] =
                            *[outer, inner].as_flattened().get(usize::from(labels.inputs[side][axis]))?;
                    }
                    inputs[side].get(index)
                });
                total = folder.step(total, a?, b?);
            }
            output.set(outer, folder.finish(total, labels.count()))?;
        }
        Some(())
    }
}

impl Map for ByIndex {
    const ALWAYS_SATURATES: bool = true;

    fn map<X: Element, Y: Element, const N: usize>(
        call: Call<'_, impl Copy, N, MAX_RANK, Host>,
        function: impl Fn(X) -> Y,
    ) -> Option<()> {
        let x = call.input(0)?;
        <Self as Loops>::map((x, x, x), call.output()?, |x, _, _| function(x))
    }

    fn zip<X: Element, Y: Element>(
        call: Call<'_, impl Copy, 2, MAX_RANK, Host>,
        function: impl Fn(X, X) -> Y,
    ) -> Option<()> {
        let (a, b) = (call.input(0)?, call.input(1)?);
        <Self as Loops>::map((a, b, a), call.output()?, |a, b, _| function(a, b))
    }
}
