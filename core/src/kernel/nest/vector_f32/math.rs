//! The functions of [`Math`] that have a vector form, on tensors of any strides.

use super::{Vectors, lines};
use crate::op::{MapCall, Math};
use crate::tensor::{Grid, GridMut, for_each_line};
use crate::{Host, ViewMut};

/// The floats of a strided line that are gathered at once.
const GATHERED: usize = 64;

macro_rules! functions {
    ($($variant:ident => $function:ident),*) => {
        #[inline(always)]
        pub(crate) fn suits(op: Math) -> bool {
            matches!(op, $(Math::$variant)|*)
        }

        /// `None` unless both lines are contiguous.
        #[inline(never)]
        pub(super) fn of_line(isa: impl Vectors, op: Math, from: Grid<'_, f32, 1>, to: GridMut<'_, f32, 1>) -> Option<()> {
            isa.enable(
                #[inline(always)]
                || match op {
                    $(Math::$variant => lines::map(isa, [from], to, #[inline(always)] |[x]| x.$function()),)*
                    _ => None,
                },
            )
        }
    };
}

functions!(Exp => exp, Tanh => tanh, Erf => erf, Sigmoid => sigmoid, Silu => silu, Gelu => gelu, GeluTanh => gelu_tanh);

/// An element's result does not depend on the strides, or on how threads cut the tensor.
pub(crate) fn run(isa: impl Vectors, op: Math, call: MapCall<'_, 1, Host>) -> Option<()> {
    for_each_line(call.input(0)?, call.output()?, &mut |from, to| {
        if from.has_adjacent_lines() && to.has_adjacent_lines() {
            return of_line(isa, op, from, to);
        }
        let mut buffer = [0.0; GATHERED];
        let buffer = ViewMut::from(&mut buffer[..]).grid_mut();
        for first in (0..to.len()).step_by(GATHERED) {
            let buffer = buffer.narrow(0, 0, GATHERED.min(to.len() - first))?;
            buffer.fill_from(from.narrow(0, first, buffer.len())?.values());
            of_line(isa, op, buffer.read_only(), buffer)?;
            to.narrow(0, first, buffer.len())?.fill_from(buffer.values());
        }
        Some(())
    })
}
