//! Convolution with a filter that is an ordinary tensor. It packs one block of the filter after another on the stack, and
//! runs a prepared layer's loops on each.

use super::Vectors;
use super::conv::Layer;
use super::family::{PANEL, panel_width};
use super::matmul::Aligned;
use super::transpose::transpose;
use crate::call::Operands;
use crate::layout::indices;
use crate::op::{BoundFloatConv, ConvGeometry, FloatConvCall};
use crate::tensor::{Grid, GridMut};
use crate::{Activation, Host, ViewMut};

/// The weights of a block, and of a small layer, whose buffer is quicker to clear.
const BLOCK: usize = 1 << 14;
const SMALL_BLOCK: usize = 1 << 10;
/// The filters of a block. A dense one has few, so that it has many channels and passes over its output seldom.
const DENSE_FILTERS: usize = 2 * PANEL;
const DEPTHWISE_FILTERS: usize = 8 * PANEL;

/// A block must hold at least one channel of its filters.
#[inline(always)]
pub(crate) fn suits(bound: &BoundFloatConv) -> bool {
    let [rows, columns] = &bound.op().axes;
    rows.size * columns.size <= BLOCK / DENSE_FILTERS
        && (bound.op().group_filters == 1 || bound.output().layout().strides()[3] == 1)
}

pub(crate) fn run(isa: impl Vectors, activation: Activation, call: FloatConvCall<'_, Host>) -> Option<()> {
    match call.bound().op().filters() * call.bound().op().depth() {
        ..=SMALL_BLOCK => run_on_stack::<SMALL_BLOCK>(isa, activation, call),
        _ => run_on_stack::<BLOCK>(isa, activation, call),
    }
}

#[inline(never)]
fn run_on_stack<const N: usize>(
    isa: impl Vectors,
    activation: Activation,
    call: FloatConvCall<'_, Host>,
) -> Option<()> {
    in_blocks(isa, activation, call, &mut Aligned([0.0; N]).0)
}

#[inline(never)]
fn in_blocks(
    isa: impl Vectors,
    activation: Activation,
    call: FloatConvCall<'_, Host>,
    weights: &mut [f32],
) -> Option<()> {
    let Operands { op: conv, inputs: [input, filter, bias], output, .. } = call.open::<f32, f32>()?;
    let ConvGeometry { axes, groups, group_channels, group_filters } = *conv;
    let (bias, mut biases) = (bias.line([0; 4])?, [0.0; DEPTHWISE_FILTERS]);
    let limits = (activation != Activation::None).then(|| activation.limits().into());
    let is_depthwise = groups > 1
        && [group_channels, group_filters] == [1; 2]
        && input.has_adjacent_lines()
        && output.has_adjacent_lines();
    // A block's filters and channels. A bank is a group's filters, or all of a depthwise layer's.
    let room = weights.len().checked_div(axes[0].size * axes[1].size)?;
    let (bank, width) = match is_depthwise {
        true => (groups, DEPTHWISE_FILTERS.min(room)),
        false => (group_filters, DENSE_FILTERS.min(group_filters)),
    };
    let depth = group_channels.div_ceil(group_channels.div_ceil(room.checked_div(width)?.max(1)).max(1));

    let blocks =
        [conv.filters().checked_div(bank)?, bank.div_ceil(width), group_channels.div_ceil(depth.max(1))];
    for [group, across, down] in indices(blocks) {
        let (first, filters) = (group * bank + across * width, width.min(bank - across * width));
        let (skipped, channels) = (down * depth, depth.min(group_channels - down * depth));
        let filter = filter.narrow(0, first, filters)?.narrow(3, skipped, channels)?;
        pack(
            isa,
            filter,
            if is_depthwise { |left| left } else { panel_width },
            ViewMut::from(&mut *weights).grid_mut(),
        )?;
        let biases = biases.get_mut(..filters)?;
        ViewMut::from(&mut *biases).grid_mut().fill_from(bias.narrow(0, first, filters)?.values());
        let (conv, input) = match is_depthwise {
            true => (ConvGeometry { groups: filters, ..*conv }, input.narrow(3, first, filters)?),
            false => (
                ConvGeometry { axes, groups: 1, group_channels: channels, group_filters: filters },
                input.narrow(3, group * group_channels + skipped, channels)?,
            ),
        };
        let layer = Layer {
            isa,
            conv: &conv,
            input,
            output: output.narrow(3, first, filters)?,
            weights,
            biases,
            adds: skipped > 0,
            limits: limits.filter(|_| skipped + channels == group_channels),
            epilogue: None,
        };
        if is_depthwise { layer.depthwise() } else { layer.dense() }?;
    }
    Some(())
}

/// Writes `[filter, row, column, channel]` as panels, whose `width` follows from the filters that are left.
fn pack(
    isa: impl Vectors,
    filter: Grid<'_, f32, 4>,
    width: fn(usize) -> usize,
    packed: GridMut<'_, f32, 1>,
) -> Option<()> {
    // Longer runs make larger transpositions.
    let filter = filter.merged(2).map_or(filter, |rows| rows.swapped(1, 2).merged(2).unwrap_or(rows));
    let [filters, rows, columns, channels] = filter.dims();
    let depth = rows * columns * channels;
    let mut first = 0;
    while first < filters {
        let lanes = width(filters - first);
        let panel =
            packed.narrow(0, first * depth, lanes * depth)?.shaped([rows, columns, channels, lanes])?;
        let taps = filter.narrow(0, first, lanes)?.swapped(0, 1).swapped(1, 2).swapped(2, 3);
        for [row, column] in indices([rows, columns]) {
            let (from, to) = (taps.at(row)?.at(column)?, panel.at(row)?.at(column)?);
            if transpose(isa.narrow(), from, to).is_none() {
                each!(channel < channels => { to.at(channel)?.fill_from(from.at(channel)?.values()) });
            }
        }
        first += lanes;
    }
    Some(())
}
