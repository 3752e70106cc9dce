//! Depthwise 3x3 by rows, behind checks of everything that the routine relies on.

use super::asm::slide::{self, Frame};
use super::format::requantize::OutputRange;
use super::int8::slides;
use crate::kernel::nest::axis::overhang;
use crate::kernel::nest::int8::depthwise::first_channel;
use crate::kernel::nest::int8::{LANES, Layer};

/// `RELU` says that the zero point is the lowest output.
pub(super) fn run<const RELU: bool>(layer: &mut Layer<'_>) -> Option<()> {
    let Layer { conv, input, output, packed, .. } = &*layer;
    let ([rows, columns], filters) = (&conv.axes, conv.group_filters);
    let ([images, _, width, channels], [_, _, positions, outputs]) = (input.dims(), output.dims());
    let ([_, _, input_step, lane_step], [_, _, output_step, channel_step]) =
        (input.strides(), output.strides());
    let is_as_bound = width == columns.len && positions == columns.positions && outputs == channels * filters;
    if !(slides(conv) && is_as_bound && channels == conv.groups && lane_step == 1 && width > 0) {
        return None;
    }
    // A single column may have any stride, but the loops stop by the output's address.
    let output_step = if positions == 1 { 1 } else { output_step };
    let after = overhang(columns);
    let columns_read = positions.checked_sub(1)? * columns.stride + 3 - columns.before - after;
    let mut frame = Frame {
        inputs: [core::ptr::null(); 3],
        output: core::ptr::null_mut(),
        input_step,
        output_step,
        next_input: 1_isize.wrapping_sub(input_step.wrapping_mul(columns_read as isize)),
        next_output: channel_step.wrapping_mul(filters as isize),
        inner_bytes: output_step.wrapping_mul((positions - after) as isize),
        padded_rows: 0,
        is_strided: (columns.stride == 2).into(),
        pads_before: columns.before as u32,
        pads_after: after as u32,
        padding: packed.header.input_zero_point.into(),
        range: OutputRange::new(packed.header),
    };
    for image in 0..images {
        for y in 0..rows.positions {
            let (input, output) = (input.at(image)?, output.at(image)?.at(y)?);
            let (mut panels, mut quad) = (packed.panels.as_chunks().0, 0);
            while quad * LANES < channels {
                // With one filter each, the panels of whole quads follow one another like their channels.
                let quads = if filters == 1 && quad == 0 { channels / LANES } else { 1 };
                let first = first_channel(conv, quad)?;
                frame.padded_rows = 0;
                for (tap, start) in frame.inputs.iter_mut().enumerate() {
                    let row = rows.coordinate(y, tap);
                    *start = input.at(row.unwrap_or(0))?.as_ptr().wrapping_add(first);
                    frame.padded_rows |= u32::from(row.is_none()) << tap;
                }
                for filter in 0..filters {
                    let run = panels.split_off(..quads)?.as_ptr_range();
                    frame.output = output.narrow(1, first * filters + filter, 1)?.as_ptr();
                    // SAFETY: the frame has the steps of the grids, which match a geometry that slides. They
                    // have `quads` of channels from `first` on, which is at least one, and `filters` outputs
                    // for each.
                    unsafe { slide::row::<RELU>(&frame, run.start, run.end) };
                }
                quad += quads;
            }
        }
    }
    Some(())
}
