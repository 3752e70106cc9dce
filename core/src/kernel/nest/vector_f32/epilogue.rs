//! What a fused convolution does to each block of its results, while that is in the nearest cache. It gives the bits of
//! the separate ops.

use super::{LINE, Vectors, blocks, math};
use crate::Activation;
use crate::op::Math;
use crate::tensor::{Grid, GridMut, step};

/// For results with `R` axes.
#[derive(Clone, Copy)]
pub(super) struct Epilogue<'a, const R: usize> {
    pub(super) function: Option<Math>,
    /// It has the results' dims.
    pub(super) residual: Option<Grid<'a, f32, R>>,
    /// Of the sum with the residual.
    pub(super) activation: Activation,
}

impl<'a, const R: usize> Epilogue<'a, R> {
    /// The epilogue of the same `view` of the results.
    #[inline(always)]
    pub(super) fn of<const Q: usize>(
        &self,
        view: impl FnOnce(Grid<'a, f32, R>) -> Option<Grid<'a, f32, Q>>,
    ) -> Option<Epilogue<'a, Q>> {
        let residual = if let Some(residual) = self.residual { Some(view(residual)?) } else { None };
        Some(Epilogue { function: self.function, residual, activation: self.activation })
    }
}

impl<'a> Epilogue<'a, 4> {
    /// The epilogue of `pixels` in a row, from this one on.
    #[inline(always)]
    pub(super) fn segment(&self, [image, y, x]: [usize; 3], pixels: usize) -> Option<Epilogue<'a, 2>> {
        self.of(|images| images.at(image)?.at(y)?.narrow(0, x, pixels))
    }
}

impl Epilogue<'_, 2> {
    /// Asks for a tile of the residual, so that it arrives while the products are taken.
    #[inline(always)]
    pub(super) fn prefetch(&self, isa: impl Vectors, [top, left]: [usize; 2], [rows, lines]: [usize; 2]) {
        let Some(residual) = self.residual else { return };
        for row in top..top + rows {
            let start = step(residual.as_ptr(), row, residual.strides()[0]).wrapping_add(left);
            each!(line < lines => { isa.prefetch(start.wrapping_add(line * LINE)) });
        }
    }

    #[inline(never)]
    pub(super) fn apply(&self, isa: impl Vectors, results: GridMut<'_, f32, 2>) -> Option<()> {
        if let Some(function) = &self.function {
            math::of_block(isa, function, &results.read_only(), &results)?;
        }
        let (Some(residual), (low, high)) = (self.residual, self.activation.limits()) else {
            return Some(());
        };
        isa.enable(
            #[inline(always)]
            move || {
                blocks::map(
                    isa,
                    [results.read_only(), residual],
                    results,
                    #[inline(always)]
                    |[result, residual]| (result + residual).limited(low, high),
                )
            },
        )
    }
}
