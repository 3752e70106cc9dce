//! The loops of elementwise ops and reductions.

use crate::call::{Call, Overlap};
use crate::op::loops::{Input, Loops, Map, Output};
use crate::op::map::map1;
use crate::op::{Labels, MapCall};
use crate::tensor::Folder;
use crate::{DType, Element, Host, MAX_RANK, tensor};

/// For an op whose axes were merged as it was bound, so that the plainest loop has long lines.
pub(crate) struct EachLine;

impl Map for EachLine {
    const ALWAYS_SATURATES: bool = false;

    #[inline(never)]
    fn map<X: Element, Y: Element, const N: usize>(
        call: Call<'_, impl Copy, N, MAX_RANK, Host>,
        function: impl Fn(X) -> Y,
    ) -> Option<()> {
        let (input, output) = (call.input(0)?, call.output()?);
        for start in output.line_starts() {
            output.line(start)?.fill_from(input.line(start)?.values().map(&function));
        }
        Some(())
    }

    #[inline(never)]
    fn zip<X: Element, Y: Element>(
        call: Call<'_, impl Copy, 2, MAX_RANK, Host>,
        function: impl Fn(X, X) -> Y,
    ) -> Option<()> {
        let (a, b, output) = (call.input(0)?, call.input(1)?, call.output()?);
        for start in output.line_starts() {
            let pairs = a.line(start)?.values().zip(b.line(start)?.values());
            output.line(start)?.fill_from(pairs.map(|(a, b)| function(a, b)));
        }
        Some(())
    }
}

/// The strided loops of the general ops, as the build's own target compiles them.
pub(crate) struct Strided;

impl Loops for Strided {
    #[inline(never)]
    fn map<A: Element, B: Element, C: Element, Y: Element>(
        inputs: (Input<'_, A>, Input<'_, B>, Input<'_, C>),
        output: Output<'_, Y>,
        function: impl FnMut(A, B, C) -> Y,
    ) -> Option<()> {
        tensor::map(inputs, output, function)
    }

    /// Inlined, so that a `static` copy of adjacent elements links no strided loop.
    #[inline(always)]
    fn copy<T: Element>(call: MapCall<'_, 1, Host>) -> Option<()> {
        let (input, output) = (call.bound().inputs()[0].layout(), call.bound().output().layout());
        // Reading a `bool` makes it 0 or 1.
        let is_plain = T::DTYPE != DType::Bool && input.is_contiguous() && output.is_contiguous();
        if !(is_plain && matches!(call.bound().overlaps(), [Overlap::Never | Overlap::InPlace])) {
            return map1::<Self, T, T>(call, |x| x);
        }
        let (len, from, to) = (output.len(), call.input::<T>(0)?.as_ptr(), call.output::<T>()?.as_ptr());
        if from != to && len > 0 {
            // SAFETY: both are `len` adjacent elements (C1), which are the same ones or apart (C2).
            unsafe { to.copy_from_nonoverlapping(from, len) };
        }
        Some(())
    }

    #[inline(never)]
    fn fold<T: Element, F: Folder<T>>(
        labels: &Labels,
        inputs: [Input<'_, T>; 2],
        output: Output<'_, F::Output>,
        folder: &F,
    ) -> Option<()> {
        tensor::fold(labels, inputs, output, folder)
    }
}
