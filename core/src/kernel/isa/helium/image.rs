//! A layer's operands, turned the way that the kernels walk them.

use super::shape::is_column;
use crate::kernel::nest::int8::Layer;
use crate::op::Axis;
use crate::tensor::{Grid, GridMut};

pub(super) struct Images<'a> {
    pub(super) axes: [Axis; 2],
    pub(super) input: Grid<'a, i8, 4>,
    pub(super) output: GridMut<'a, i8, 4>,
}

impl<'a> Images<'a> {
    #[inline(always)]
    pub(super) fn new(layer: &Layer<'a>) -> Option<Self> {
        let (axes @ [rows, columns], input, output) = (layer.conv.axes, layer.input, layer.output);
        Some(if is_column(layer.conv) {
            Self { axes: [columns, rows], input: transposed(input)?, output: transposed(output)? }
        } else {
            Self { axes, input, output }
        })
    }
}

#[inline(always)]
fn transposed<const WRITE: bool>(image: Grid<'_, i8, 4, WRITE>) -> Option<Grid<'_, i8, 4, WRITE>> {
    image.with_last(1)?.with_last(2)?.with_last(1)
}
