//! Which layers the int8 kernels take, and what such a kernel is handed.

use super::depthwise;
use super::format::{Format, Header};
use super::requantize::Requantizer;
use crate::call::{Operands, Overlap};
use crate::kernel::nest::axis::is_pointwise;
use crate::kernel::nest::overlap::overlap_in_order;
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Nest, Spec};
use crate::op::{Axis, BoundConv, ConvCall, ConvGeometry};
use crate::quant::Clamp;
use crate::tensor::{Grid, GridMut};
use crate::{DType, Host};

/// A depthwise filter with up to so many taps is small enough to store int4 weights as int8.
const MAX_WIDENED_TAPS: usize = 256;

/// A loop nest with its micro-kernels.
pub(crate) type LayerFn = fn(&mut Layer<'_>) -> Option<()>;

/// What every int8 kernel asks of a layer. Each layer has one nest.
pub(crate) fn takes(spec: &Spec, &Problem { conv, weights, can_overflow }: &Problem<'_, '_>) -> bool {
    let nest = if depthwise::suits(conv) {
        Nest::Depthwise
    } else if conv.output().layout().len() == conv.op().filters() {
        Nest::Gemv
    } else {
        Nest::Gemm
    };
    let is_small = nest == Nest::Depthwise && conv.op().depth() <= MAX_WIDENED_TAPS;
    spec.nest == nest
        && !can_overflow
        && weights.is_symmetric_int8()
        && (weights.stored() == DType::I8 || is_small)
}

/// The overlap of a kernel that writes a pixel only once it has read all that the pixel needs. A matrix product
/// passes over the input once for each group.
pub(crate) const fn overlap(nest: Nest, conv: &BoundConv) -> Overlap {
    if matches!(nest, Nest::Depthwise) || conv.op().groups == 1 {
        overlap_in_order(conv, 1)
    } else {
        Overlap::Never
    }
}

/// Everything that one run of a convolution works on.
pub(crate) struct Layer<'a> {
    pub(crate) conv: &'a ConvGeometry,
    pub(crate) input: Grid<'a, i8, 4>,
    pub(crate) output: GridMut<'a, i8, 4>,
    pub(crate) packed: Packed<'a>,
    pub(crate) scratch: &'a mut [i32],
}

/// Packed weights, or the part of them for one group.
#[derive(Clone, Copy)]
pub(crate) struct Packed<'a> {
    pub(crate) header: Header,
    pub(crate) table: &'a [i32],
    pub(crate) panels: &'a [i32],
    panel_words: usize,
}

impl<'a> Layer<'a> {
    #[inline(always)]
    pub(crate) fn open(format: Format, call: ConvCall<'a, Host>) -> Option<Self> {
        let Operands { op: conv, inputs: [input], output, packed, scratch } = call.open()?;
        let Format { table_words, panel_words, .. } = format;
        let (&header, rest) = packed.split_first()?;
        let (table, panels) = rest.split_at_checked(table_words)?;
        let [input_zero_point, output_zero_point, min, max] = bytemuck::cast(header);
        let header = Header { input_zero_point, output_zero_point, clamp: Clamp { min, max } };
        Some(Self { conv, input, output, packed: Packed { header, table, panels, panel_words }, scratch })
    }
}

impl Layer<'_> {
    /// Opens the call and runs `nest`. An image holds this once for all its families.
    #[allow(dead_code, reason = "only some sets ask")]
    #[inline(never)]
    pub(crate) fn run(format: &Format, call: ConvCall<'_, Host>, nest: LayerFn) -> Option<()> {
        nest(&mut Layer::open(*format, call)?)
    }

    /// A pointwise layer as one long row, if its pixels are evenly spaced, which saves a row segment for each of the
    /// others. `conv` is a copy of its geometry.
    #[allow(dead_code, reason = "only some sets ask")]
    #[inline(always)]
    pub(crate) fn in_fewest_rows<'b>(&'b mut self, conv: &'b mut ConvGeometry) -> Layer<'b> {
        let (mut input, mut output) = (self.input, self.output);
        if conv.axes.iter().all(is_pointwise)
            && let (Some(inputs), Some(outputs)) = (input.as_one_row(), output.as_one_row())
        {
            (input, output) = (inputs.as_one_image(), outputs.as_one_image());
            for (axis, len) in conv.axes.iter_mut().zip([1, inputs.dims()[1]]) {
                *axis = Axis { len, positions: len, before: 0, ..*axis };
            }
        }
        Layer { conv, input, output, packed: self.packed, scratch: self.scratch }
    }
}

impl<'a> Packed<'a> {
    /// Keeps `count` panels from `first` on.
    #[inline(always)]
    pub(crate) fn narrow(&self, first: usize, count: usize) -> Option<Self> {
        let panels = self.panels.get(first * self.panel_words..)?.get(..count * self.panel_words)?;
        Some(Self { panels, ..*self })
    }

    #[inline(always)]
    pub(super) fn requantizer(&self, filters: usize) -> Option<Requantizer<'a>> {
        Requantizer::new(self.header, self.table, filters)
    }
}
