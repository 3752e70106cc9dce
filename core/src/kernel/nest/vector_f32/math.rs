//! The functions of [`Math`] that have a vector form, on tensors of any strides.

use super::{Vectors, blocks};
use crate::ViewMut;
use crate::op::Math;
use crate::tensor::{Grid, GridMut, Plane};

/// The floats of a strided line that are gathered at once.
const GATHERED: usize = 64;

macro_rules! functions {
    (always { $($variant:ident => $function:ident),* } joined { $($op:pat => $formula:expr,)* }) => {
        /// Whether the function runs here even as an op of its own. The plain loops vectorise the others as well.
        #[inline(always)]
        pub(crate) fn suits(op: Math) -> bool {
            matches!(op, $(Math::$variant)|*)
        }

        #[allow(unused_variables, reason = "the patterns name what their formulas need")]
        pub(super) fn has_vector_form(op: Math) -> bool {
            suits(op) $(|| matches!(op, $op))*
        }

        /// `None` unless the function [`has_vector_form`], and [`blocks::map`] takes the operands.
        #[inline(never)]
        pub(super) fn of_block<I: Vectors>(isa: I, op: &Math, from: &Grid<'_, f32, 2>, to: &GridMut<'_, f32, 2>) -> Option<()> {
            isa.enable(
                #[inline(always)]
                move || match *op {
                    $(Math::$variant => blocks::map(isa, [*from], *to, #[inline(always)] |[x]| x.$function()),)*
                    $($op => blocks::map(isa, [*from], *to, #[inline(always)] $formula),)*
                    _ => None,
                },
            )
        }
    };
}

functions! {
    always {
        Exp => exp, Tanh => tanh, Erf => erf, Sigmoid => sigmoid, Silu => silu, Gelu => gelu, GeluTanh => gelu_tanh,
        Ln => ln, Sin => sin, Cos => cos, Recip => recip, Sqrt => sqrt, Rsqrt => rsqrt, Floor => floor, Ceil => ceil, Round => round
    }
    joined {
        Math::HardSwish => |[x]| x * (x + 3.0).clamp(0.0, 6.0) / 6.0,
        Math::LeakyRelu(slope) => |[x]| x.if_below(0.0, x * slope as f32, x),
        Math::Clamp(low, high) => |[x]| x.limited(low as f32, high as f32),
    }
}

/// `None` unless both lines are contiguous.
#[inline(always)]
pub(super) fn of_line(
    isa: impl Vectors,
    op: Math,
    from: Grid<'_, f32, 1>,
    to: GridMut<'_, f32, 1>,
) -> Option<()> {
    of_block(isa, &op, &from.lifted(), &to.lifted())
}

/// An element's result does not depend on the strides, or on how threads cut the tensor.
#[inline(always)]
pub(crate) fn run(isa: impl Vectors, op: &Math, plane: &Plane<'_, f32, f32, f32, f32>) -> Option<()> {
    let ((input, ..), output) = plane.grids();
    if input.has_adjacent_lines() && output.has_adjacent_lines() {
        return of_block(isa, op, &input, &output);
    }
    (0..output.dims()[0]).try_for_each(|row| of_strided_line(isa, *op, input.at(row)?, output.at(row)?))
}

#[inline(never)]
fn of_strided_line(
    isa: impl Vectors,
    op: Math,
    from: Grid<'_, f32, 1>,
    to: GridMut<'_, f32, 1>,
) -> Option<()> {
    let mut buffer = [0.0; GATHERED];
    let buffer = ViewMut::from(&mut buffer[..]).grid_mut();
    for first in (0..to.len()).step_by(GATHERED) {
        let buffer = buffer.narrow(0, 0, GATHERED.min(to.len() - first))?;
        buffer.fill_from(from.narrow(0, first, buffer.len())?.values());
        of_line(isa, op, buffer.read_only(), buffer)?;
        to.narrow(0, first, buffer.len())?.fill_from(buffer.values());
    }
    Some(())
}
