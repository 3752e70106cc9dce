//! Depthwise convolution, straight from the input: four channels at a time, skipping the padding.
//!
//! A quad is four adjacent channels. If the channels do not fill the last quad, it moves back to end with them,
//! and computes a few channels a second time.

use super::format::Lanes;
use super::{LANES, Layer};
use crate::kernel::nest::sweep::{Segment, for_each_pixel};
use crate::op::{BoundConv, ConvGeometry};
use crate::tensor::Grid;

/// Where a window's cells are among a filter's taps.
#[derive(Clone, Copy)]
pub(crate) struct Taps {
    /// The filter's height and width.
    pub(crate) size: [usize; 2],
    /// The rows and columns before the first cell.
    pub(crate) skipped: [usize; 2],
    pub(crate) zero_point: i8,
}

/// Computes the accumulators of one panel for one pixel.
pub(crate) trait Accumulators {
    /// `cells` is `[row, column, lane]`.
    fn accs(panel: &[i32], cells: Grid<'_, i8, 3>, taps: &Taps) -> Option<[i32; LANES]>;
}

pub(crate) const fn suits(conv: &BoundConv) -> bool {
    conv.op().group_channels == 1 && conv.op().groups >= LANES && conv.inputs()[0].layout().strides()[3] == 1
}

/// The first input channel of a quad.
#[inline(always)]
pub(crate) fn first_channel(conv: &ConvGeometry, quad: usize) -> Option<usize> {
    Some((quad * LANES).min(conv.groups.checked_sub(LANES)?))
}

/// A quad has one panel for each filter that its channels have.
pub(crate) fn lanes(conv: &ConvGeometry, panel: usize) -> Option<Lanes> {
    let (quad, filter) = (panel.checked_div(conv.group_filters)?, panel.checked_rem(conv.group_filters)?);
    let first = first_channel(conv, quad)?;
    Some(core::array::from_fn(|lane| Some((first + lane) * conv.group_filters + filter)))
}

impl Taps {
    #[inline(always)]
    pub(crate) fn new(layer: &Layer<'_>, skipped: [usize; 2]) -> Self {
        let [rows, columns] = &layer.conv.axes;
        Self { size: [rows.size, columns.size], skipped, zero_point: layer.packed.header.input_zero_point }
    }
}

/// Takes accumulators from `S` and requantises them in shared code.
pub(crate) fn run<S: Accumulators>(layer: &mut Layer<'_>) -> Option<()> {
    let Layer { conv, input, output, packed, .. } = &*layer;
    let requantizer = packed.requantizer(conv.filters())?;
    let start = |segment: &Segment<'_>| Some(Taps::new(layer, segment.skipped));
    for_each_pixel(&conv.axes, input, output, start, |taps, cells, output| {
        for quad in 0..conv.groups.div_ceil(LANES) {
            let first = first_channel(conv, quad)?;
            for filter in 0..conv.group_filters {
                let panel = packed.narrow(quad * conv.group_filters + filter, 1)?.panels;
                let accs = S::accs(panel, cells.narrow(2, first, LANES)?, taps)?;
                for (lane, acc) in accs.into_iter().enumerate() {
                    let channel = (first + lane) * conv.group_filters + filter;
                    output.set([0, channel], requantizer.apply(channel, acc)?)?;
                }
            }
        }
        Some(())
    })
}
