//! Depthwise 3x3 by lines, behind checks of everything that the routine relies on.

use super::asm::Frame;
use super::asm::sliding::{Image, slide};
use super::format::requantize::Range;
use super::format::sliding::{CHANNEL_WORDS, MIN_POSITIONS, axes, line_words, scratch_words};
use crate::kernel::nest::axis::{extent, overhang};
use crate::kernel::nest::int8::Layer;
use crate::kernel::nest::int8::sliding::{slides_down, suits};

/// `RELU` says that the zero point is the lowest output.
pub(super) fn run<const RELU: bool>(layer: &mut Layer<'_>) -> Option<()> {
    run_with(layer, slide::<RELU>)
}

#[inline(never)]
fn run_with(layer: &mut Layer<'_>, slide: unsafe extern "C" fn(Frame<Image>)) -> Option<()> {
    let (mut input, mut output, [across, along]) = (layer.input, layer.output, axes(layer.conv));
    if output.dims().contains(&0) {
        return Some(());
    }
    if slides_down(layer.conv) {
        (input, output) = (input.transposed(), output.transposed());
    }
    let ([images, lines, cells, channels], [_, line_step, step, channel_step]) =
        (input.dims(), input.strides());
    let [_, output_line_step, output_step, output_channel_step] = output.strides();
    let is_as_bound = [lines, cells] == [across.len, along.len]
        && output.dims() == [images, across.positions, along.positions, channels];
    (is_as_bound && suits(layer.conv) && along.positions >= MIN_POSITIONS && channel_step == 1)
        .then_some(())?;
    let panels = layer.packed.panels.get(..CHANNEL_WORDS.checked_mul(channels)?)?.as_ptr_range();
    let scratch = layer.scratch.get_mut(..scratch_words([across, along]))?.as_mut_ptr();

    // The second half starts so many outputs into the line.
    let (second, half) = ((along.positions / 2) as isize, along.positions.div_ceil(2));
    for image in 0..images {
        let own = Image {
            advance: 12 * along.stride as isize - 36,
            output_step,
            second_output: output_step.wrapping_mul(second),
            panels_end: panels.end,
            input: input.at(image)?.as_ptr(),
            step,
            second_cell: step.wrapping_mul(second * along.stride as isize),
            line_step,
            output: output.at(image)?.as_ptr(),
            output_line_step,
            output_channel_step,
            inner_bytes: 12 * (line_words(along) - overhang(along)),
            window_bytes: 12 * half * along.stride,
            pads_before: along.before,
            pads_after: overhang(along),
            padding: layer.packed.header.input_zero_point.into(),
            lines_before: across.before,
            lines,
            line_stride: across.stride,
        };
        let (source, source_end) =
            (scratch.cast(), scratch.wrapping_add(extent(across, across.positions)).cast());
        let range = Range::new(layer.packed.header);
        // SAFETY: the steps are the grids', which match a geometry that slides. The panels and the scratch were
        // measured for it.
        unsafe { slide(Frame { panels: panels.start, source, source_end, range, own }) };
    }
    Some(())
}
