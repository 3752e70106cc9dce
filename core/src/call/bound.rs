//! An op joined to operands that it has accepted.

use super::{Needs, Operand, Overlap};
use crate::layout::merge_axes;
use crate::{Error, ErrorKind};

/// An op `O` with `N` inputs and one output, all validated and erased to rank `R`.
#[derive(Clone, Copy, Debug)]
pub struct Bound<O, const N: usize, const R: usize> {
    op: O,
    inputs: [Operand<R>; N],
    output: Operand<R>,
    needs: Needs,
    overlaps: [Overlap; N],
    /// The parts that a prepared op's needs and packed weights are for.
    #[cfg(feature = "rayon")]
    cut: Option<super::part::Cut>,
}

/// An elementwise op whose operands' axes were merged as it was bound, which firmware does in `const`.
#[derive(Clone, Copy, Debug)]
pub struct Merged<O> {
    #[doc(hidden)]
    pub op: O,
    /// The output's shape before that.
    pub(crate) shape: crate::Dims,
}

impl<O: Copy, const N: usize, const R: usize> Bound<O, N, R> {
    #[cfg_attr(inlines_binding, inline(always))]
    pub(crate) const fn new(
        name: &'static str,
        op: O,
        inputs: [Operand<R>; N],
        output: Operand<R>,
    ) -> Result<Self, Error> {
        ensure!(!output.layout.may_alias(), name, ErrorKind::Aliased { dims: output.shape() });
        Ok(Self {
            op,
            inputs,
            output,
            needs: Needs::new(0, 0),
            overlaps: [Overlap::Never; N],
            #[cfg(feature = "rayon")]
            cut: None,
        })
    }

    /// Lets the output replace each input that has its layout and element size.
    #[cfg_attr(inlines_binding, inline(always))]
    pub(crate) const fn allowing_in_place(mut self) -> Self {
        unrolled!(i < N => {
            let (input, output) = (&self.inputs[i], &self.output);
            if input.layout.matches(&output.layout) && input.dtype().size() == output.dtype().size() {
                self.overlaps[i] = Overlap::InPlace;
            }
        });
        self
    }

    /// Marks an input that the op updates in place. The binder has checked that it does not alias itself.
    pub(crate) const fn updating(mut self, input: usize) -> Self {
        self.overlaps[input] = Overlap::Updated;
        self
    }

    /// Makes rows as long as they can be, for an op that treats each element alike.
    pub(crate) const fn elementwise(mut self) -> Bound<Merged<O>, N, R> {
        let op = Merged { op: self.op, shape: self.output.shape() };
        const MAX_OPERANDS: usize = 4;
        let mut layouts = [self.output.layout; MAX_OPERANDS];
        each!(i < N => { layouts[i] = self.inputs[i].layout });
        merge_axes(&mut layouts);
        each!(i < N => { self.inputs[i].layout = layouts[i] });
        self.output.layout = layouts[N];
        let Self { inputs, output, needs, overlaps, .. } = self.allowing_in_place();
        Bound {
            op,
            inputs,
            output,
            needs,
            overlaps,
            #[cfg(feature = "rayon")]
            cut: None,
        }
    }

    /// Keeps the output off an input, whatever their layouts.
    pub(crate) const fn apart_from(mut self, input: usize) -> Self {
        self.overlaps[input] = Overlap::Never;
        self
    }

    /// For an op with no packed weights, which is lent this much scratch.
    pub(crate) const fn with_scratch(self, bytes: usize) -> Self {
        Self { needs: Needs::new(0, bytes), ..self }
    }

    /// For a prepared op, whose kernel decides these.
    pub(crate) const fn with_workspace(self, needs: Needs, overlaps: [Overlap; N]) -> Self {
        Self { needs, overlaps, ..self }
    }

    /// The op's parameters.
    #[inline]
    pub const fn op(&self) -> &O {
        &self.op
    }

    /// The inputs, broadcast to the output's dims where the op broadcasts.
    #[inline]
    pub const fn inputs(&self) -> &[Operand<R>; N] {
        &self.inputs
    }

    /// The output.
    #[inline]
    pub const fn output(&self) -> &Operand<R> {
        &self.output
    }

    /// The memory needed beside the operands.
    #[inline]
    pub const fn needs(&self) -> Needs {
        self.needs
    }

    /// How the output may overlap each input.
    #[inline]
    pub const fn overlaps(&self) -> [Overlap; N] {
        self.overlaps
    }
}

#[cfg(feature = "rayon")]
impl<O: Copy, const N: usize, const R: usize> Bound<O, N, R> {
    /// Some of the op, or another view of it, in one piece.
    pub(crate) fn with_operands(&self, op: O, inputs: [Operand<R>; N], output: Operand<R>) -> Self {
        Self { op, inputs, output, cut: None, ..*self }
    }

    pub(crate) fn with_cut(self, cut: super::part::Cut) -> Self {
        Self { cut: Some(cut), ..self }
    }

    #[inline(always)]
    pub(crate) fn cut(&self) -> Option<super::part::Cut> {
        self.cut
    }
}
