//! The depthwise routines, behind checks of everything that they rely on.

use super::asm::ACC32;
use super::asm::depthwise::{ANY, Frame, routine};
use super::format::panels::{BIAS_WORDS, PANEL_SCALING_WORDS};
use crate::kernel::nest::int8::depthwise::{Accumulators, Taps, first_channel};
use crate::kernel::nest::int8::{LANES, Layer};
use crate::kernel::nest::sweep::{Segment, sweep};
use crate::tensor::Grid;

const TAP_WORDS: usize = 2;
const TAP_BYTES: isize = 4 * TAP_WORDS as isize;

/// Hands back accumulators.
pub(super) struct Plain;

impl Accumulators for Plain {
    #[inline(always)]
    fn accs(panel: &[i32], cells: Grid<'_, i8, 3>, taps: &Taps) -> Option<[i32; LANES]> {
        let panel = panel.get(..TAP_WORDS * taps.size[0] * taps.size[1])?;
        let mut accs = [0; LANES];
        let frame = frame(panel, cells.narrow(2, 0, LANES)?, taps, accs.as_mut_ptr().cast())?;
        // SAFETY: the frame is for one pixel, the panel was just measured, and `accs` is four words.
        unsafe { routine::<ACC32, ANY>(any_width(frame)) };
        Some(accs)
    }
}

pub(super) fn run<const MODE: u8>(layer: &mut Layer<'_>) -> Option<()> {
    let layer = &*layer;
    let (channels, quads) = (layer.conv.groups, layer.conv.groups / LANES);
    sweep(&layer.conv.axes, &layer.input, &layer.output, &mut |segment| {
        run_channels::<MODE>(layer, segment, 0, quads)?;
        if channels.is_multiple_of(LANES) { Some(()) } else { run_channels::<MODE>(layer, segment, quads, 1) }
    })
}

/// Runs `quads` of channels, from `first_quad` on.
#[inline(never)]
fn run_channels<const MODE: u8>(
    layer: &Layer<'_>,
    segment: &Segment<'_>,
    first_quad: usize,
    quads: usize,
) -> Option<()> {
    let (first, taps) = (first_channel(layer.conv, first_quad)?, &Taps::new(layer, segment.skipped));
    let (cells, output) =
        (segment.cells.narrow(3, first, quads * LANES)?, segment.output.narrow(1, first, quads * LANES)?);
    let [pixels, _, _, channels] = cells.dims();
    let [output_step, channel_step] = output.strides();
    let panel_words = BIAS_WORDS + TAP_WORDS * taps.size[0] * taps.size[1] + PANEL_SCALING_WORDS;
    let panels = layer.packed.panels.get(first_quad * panel_words..)?.get(..quads * panel_words)?;
    if output.dims() != [pixels, channels] || channel_step != 1 {
        return None;
    }
    let frame = Frame {
        pixels,
        next_input: cells.strides()[0].wrapping_sub(channels as isize),
        next_output: output_step.wrapping_sub(channels as isize),
        ..frame(panels, cells.at(0)?, taps, output.as_ptr())?
    };
    // SAFETY: there is a pixel, and the steps are the grids' own. The output has the cells' pixels
    // and channels, and there is a panel for each quad. Each routine gets a window of its own shape.
    unsafe {
        match (taps.size, frame.rows, frame.columns) {
            ([_, 3], 1.., 3) => routine::<MODE, 3>(frame),
            ([_, 3], 1.., 2) => routine::<MODE, 2>(frame),
            _ => routine::<MODE, ANY>(any_width(frame)),
        }
    }
    Some(())
}

/// The frame for one pixel, if `cells` is whole quads of adjacent channels and lies within the filter.
#[inline(always)]
fn frame(panels: &[i32], cells: Grid<'_, i8, 3>, taps: &Taps, output: *mut i8) -> Option<Frame> {
    let ([mut rows, mut columns, channels], [row_step, mut column_step, channel_step]) =
        (cells.dims(), cells.strides());
    let ([height, mut width], [top, left]) = (taps.size, taps.skipped);
    let within = rows <= height.checked_sub(top)? && columns <= width.checked_sub(left)?;
    if !within || channel_step != 1 || channels == 0 || !channels.is_multiple_of(LANES) {
        return None;
    }
    let (first, count) = (top * width + left, height * width);
    if rows == 0 || columns == 0 {
        rows = 0;
    } else if width == 1 {
        // A column's weights lie like a row's, and the loop along a row is the cheaper one.
        (rows, columns, width, column_step) = (1, rows, height, row_step);
    }
    Some(Frame {
        weights: panels.as_ptr(),
        input: cells.as_ptr(),
        output,
        output_bytes: channels,
        offsets: bytemuck::cast([-i16::from(taps.zero_point); 2]),
        column_step,
        row_step,
        rows,
        columns,
        leading: TAP_BYTES * first as isize,
        between: TAP_BYTES * (width - columns) as isize,
        trailing: TAP_BYTES * (count as isize - (first + rows * width) as isize),
        next_quad: (LANES as isize).wrapping_sub(row_step.wrapping_mul(rows as isize)),
        pixels: 1,
        next_input: 0,
        next_output: 0,
    })
}

/// The routine for any width moves along each row, so its step to the next starts at the row's end.
#[inline(always)]
fn any_width(frame: Frame) -> Frame {
    let row_step = frame.row_step.wrapping_sub(frame.column_step.wrapping_mul(frame.columns as isize));
    Frame { row_step, ..frame }
}
