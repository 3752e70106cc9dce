//! Depthwise convolution, straight from the input. Each tap has an address, which for padding is in a
//! row of zero points, so borders take the same code as the rest.

use super::asm::depthwise::{Frame, Routine, any_window, nine_taps};
use super::asm::{OutputRange, fill, ramp};
use super::image::Images;
use super::pack::{depthwise_panel_words, scaling_words};
use super::shape::{OCTET, has_nine_taps};
use crate::kernel::nest::int8::Layer;
use crate::kernel::nest::sweep::{Segment, sweep};

pub(super) fn run<const RELU: bool>(layer: &mut Layer<'_>) -> Option<()> {
    // SAFETY: this routine takes any shape, and these are its scalings.
    unsafe { run_segments(layer, any_window::<RELU>, scaling_words(RELU)) }
}

pub(super) fn run_nine_taps<const RELU: bool>(layer: &mut Layer<'_>) -> Option<()> {
    has_nine_taps(layer.conv).then_some(())?;
    // SAFETY: the layer has the routine's shape, and these are its scalings.
    unsafe { run_segments(layer, nine_taps::<RELU>, scaling_words(RELU)) }
}

/// # Safety
/// `routine` takes the layer's shape, and scalings of `scaling_words`.
#[inline(never)]
unsafe fn run_segments(layer: &mut Layer<'_>, routine: Routine, scaling_words: usize) -> Option<()> {
    let Images { axes, input, output } = Images::new(layer)?;
    // Binding keeps these above zero, and their products far from overflow.
    let (channels, multiplier, count) =
        (layer.conv.groups, layer.conv.group_filters, axes[0].size * axes[1].size);
    let words = multiplier * channels.div_ceil(OCTET) * depthwise_panel_words(count, scaling_words);
    let adjacent = input.strides()[3] == 1 && output.strides()[3] == 1;
    if !adjacent || input.dims()[3] != channels || output.dims()[3] != channels * multiplier {
        return None;
    }
    let (taps, padding) = layer.scratch.split_at_mut_checked(count)?;
    let padding = bytemuck::cast_slice_mut(padding);
    fill(padding, layer.packed.header.input_zero_point);
    let mut frame = Frame {
        weights: layer.packed.panels.get(..words)?.as_ptr(),
        channels,
        count,
        multiplier,
        input_step: 0,
        output_step: output.strides()[2],
        range: OutputRange::from(layer.packed.header),
    };

    let width = axes[1].size;
    sweep(&axes, &input, &output, &mut |segment| {
        let pixels = segment.output.dims()[0];
        frame.input_step = segment.cells.strides()[0];
        locate_taps(segment, width, padding, taps)?;
        // SAFETY: a row segment has a pixel, with the channels that were checked above and these steps.
        // Every tap can be read at every pixel, and the panels were measured.
        unsafe { routine(&frame, taps.as_ptr(), segment.output.as_ptr(), pixels) };
        Some(())
    })
}

/// Gives each tap its address at the first pixel: its cell's, or else `padding`'s, if that is long enough.
#[inline(always)]
fn locate_taps(segment: &Segment<'_>, width: usize, padding: &[i8], taps: &mut [i32]) -> Option<()> {
    let ([pixels, rows, columns, channels], [pixel_step, row_step, column_step, _]) =
        (segment.cells.dims(), segment.cells.strides());
    let [top, left] = segment.skipped;
    if rows * columns < taps.len() {
        let last_pixel = pixels.checked_sub(1)?.checked_mul(pixel_step.cast_unsigned())?;
        let address = padding.get(last_pixel..)?.get(..channels).and(Some(padding.as_ptr()))?;
        fill(taps, address.expose_provenance() as i32);
    }
    let mut start = segment.cells.as_ptr().expose_provenance() as i32;
    for row in top..top + rows {
        let line = taps.get_mut(row * width + left..)?.get_mut(..columns)?;
        ramp(line, start, column_step as i32);
        start = start.wrapping_add(row_step as i32);
    }
    Some(())
}
