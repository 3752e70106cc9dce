//! Takes a 3x3 depthwise layer through a ring of three lines, four channels at a time. The ring's steps are constant,
//! which leaves the assembly registers for a channel's weights, and it holds the padding.

use super::asm::sliding::{Channel, Routines};
use super::format::sliding::{CHANNEL_WORDS, Record, records};
use crate::kernel::nest::int8::depthwise::first_channel;
use crate::kernel::nest::int8::sliding::slides_down;
use crate::kernel::nest::int8::{LANES, Layer};

/// Only the routines differ from mode to mode, so an image holds the loops around them once.
pub(super) fn run<const MODE: u8>(layer: &mut Layer<'_>) -> Option<()> {
    run_with(layer, const { &Routines::of::<MODE>() })
}

#[inline(never)]
fn run_with(layer: &mut Layer<'_>, routines: &Routines) -> Option<()> {
    let (mut input, mut output, [rows, columns]) = (layer.input, layer.output, &layer.conv.axes);
    if output.dims().contains(&0) {
        return Some(());
    }
    let (mut across, mut along) = (rows, columns);
    if slides_down(layer.conv) {
        (input, output, across, along) = (input.transposed(), output.transposed(), columns, rows);
    }
    let words = layer.scratch.get_mut(..records(along).checked_mul(size_of::<Record>() / 4)?)?;
    let records: &mut [Record] = bytemuck::try_cast_slice_mut(words).ok()?;
    for [.., outputs] in &mut *records {
        *outputs = [0; LANES];
        keep_rolled!();
    }

    let window = ([across, along], layer.packed.header.input_zero_point);
    let panels = layer.packed.panels.as_chunks::<CHANNEL_WORDS>().0.as_chunks::<LANES>().0;
    let mut channels = [Channel::default(); LANES];
    for image in 0..output.dims()[0] {
        for quad in 0..layer.conv.groups.div_ceil(LANES) {
            let first = first_channel(layer.conv, quad)?;
            unpack(panels.get(quad)?, &mut channels);
            let images =
                (input.at(image)?.narrow(2, first, LANES)?, output.at(image)?.narrow(2, first, LANES)?);
            routines.slide(&channels, window, records, images)?;
        }
    }
    Some(())
}

#[inline(always)]
fn unpack(panel: &[[i32; CHANNEL_WORDS]; LANES], channels: &mut [Channel; LANES]) {
    for (channel, &[mantissa, addend, start, ref lines @ ..]) in channels.iter_mut().zip(panel) {
        keep_rolled!();
        let [a, b, c] = lines.map(|line| {
            let [w0, w1, w2, shift]: [i8; 4] = bytemuck::cast(line);
            let [w0, w1, w2] = [w0, w1, w2].map(|weight| i32::from(weight).wrapping_shl(shift as u32) as u32);
            [w0 & 0xffff | w1 << 16, w1 & 0xffff | w2 << 16]
        });
        *channel = Channel { scaling_and_start: [mantissa, addend, start], lines: [a, b, c, a, b] };
    }
}
