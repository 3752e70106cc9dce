//! Visits elements by their indices.

use crate::backend::host::codes::Map;
use crate::backend::host::general::{Input, Loops, Output};
use crate::hook::Call;
use crate::layout::indices;
use crate::op::Labels;
use crate::tensor::Folder;
use crate::{Element, Host, MAX_RANK, Reference};

impl Loops for Reference {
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

impl Map for Reference {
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
