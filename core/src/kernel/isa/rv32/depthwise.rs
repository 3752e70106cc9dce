//! Depthwise convolution with any window: a pixel at a time, and four channels of it.

use super::format::requantize::{OutputRange, accumulate};
use crate::kernel::nest::int8::depthwise::first_channel;
use crate::kernel::nest::int8::scaling::SCALING_WORDS;
use crate::kernel::nest::int8::{LANES, Layer};
use crate::kernel::nest::sweep::{Segment, for_each_pixel};
use crate::tensor::GridMut;

pub(super) fn run(layer: &mut Layer<'_>) -> Option<()> {
    let layer = &*layer;
    let start = |segment: &Segment<'_>| Window::new(layer, segment);
    for_each_pixel(&layer.conv.axes, &layer.input, &layer.output, start, |window, cells, output| {
        // SAFETY: the window was made from this pixel's row segment.
        unsafe { window.pixel(layer, cells.as_ptr(), output.at(0)?) }
    })
}

/// How a filter's taps meet the cells of a row segment: runs inside the image, and gaps of padding.
struct Window {
    taps: usize,
    rows: usize,
    columns: usize,
    row_step: isize,
    column_step: isize,
    /// The taps before the first run, and between two.
    leading: usize,
    between: usize,
    padding: i8,
}

impl Window {
    /// `None` unless the cells have the layer's channels, side by side.
    #[inline(always)]
    fn new(Layer { conv, packed, .. }: &Layer<'_>, segment: &Segment<'_>) -> Option<Self> {
        let ([_, mut rows, mut columns, channels], [_, row_step, mut column_step, lane_step]) =
            (segment.cells.dims(), segment.cells.strides());
        let ([top, left], width) = (segment.skipped, conv.axes[1].size);
        let (mut leading, between) = (top * width + left, width.checked_sub(columns)?);
        if rows == 0 || columns == 0 {
            (rows, leading) = (0, 0);
        } else if width == 1 {
            // A column's weights lie like a row's, and the loop along a row is the cheaper one.
            (rows, columns, column_step) = (1, rows, row_step);
        }
        let (taps, padding) = (conv.axes[0].size * width, packed.header.input_zero_point);
        let window = Self { taps, rows, columns, row_step, column_step, leading, between, padding };
        (channels == conv.groups && lane_step == 1).then_some(window)
    }

    /// # Safety
    /// `cells` is the first cell of a pixel of the window's row segment.
    #[inline(never)]
    unsafe fn pixel(&self, layer: &Layer<'_>, cells: *const i8, output: GridMut<'_, i8, 1>) -> Option<()> {
        let (range, filters) = (OutputRange::new(layer.packed.header), layer.conv.group_filters);
        let (mut panels, mut quad, mut filter) = (layer.packed.panels, 0, 0);
        while let Some(panel) = panels.split_off(..LANES + self.taps + SCALING_WORDS) {
            let (&(mut accs), rest) = panel.split_first_chunk()?;
            let (taps, scalings) = rest.split_last_chunk()?;
            let first = first_channel(layer.conv, quad)?;
            // SAFETY: the cells have four channels from `first` on.
            unsafe { self.accumulate(&mut accs, bytemuck::cast_slice(taps), cells.wrapping_add(first)) }?;
            range.store(&{ accs }, scalings, &output.select(0, first * filters + filter, LANES, filters)?);
            (quad, filter) = if filter + 1 == filters { (quad + 1, 0) } else { (quad, filter + 1) };
        }
        Some(())
    }

    /// # Safety
    /// `row` is the first of four channels, in the first cell of a pixel of the window's row segment.
    #[inline(always)]
    unsafe fn accumulate(
        &self,
        accs: &mut [i32; LANES],
        mut taps: &[[i8; LANES]],
        mut row: *const i8,
    ) -> Option<()> {
        let (mut rows, mut gap) = (self.rows, self.leading);
        loop {
            for weights in taps.split_off(..if rows == 0 { taps.len() } else { gap })? {
                accumulate(accs, weights, |_| self.padding);
            }
            if rows == 0 {
                return Some(());
            }
            let mut cell = row;
            for weights in taps.split_off(..self.columns)? {
                // SAFETY: the steps are the row segment's, and go no further than its rows and columns.
                accumulate(accs, weights, |lane| unsafe { cell.add(lane).read() });
                cell = cell.wrapping_offset(self.column_step);
            }
            (row, rows, gap) = (row.wrapping_offset(self.row_step), rows - 1, self.between);
        }
    }
}
