//! The loops around the sliding kernel.

use super::super::asm::fill;
use super::super::asm::sliding::{Frame, Routine, slide};
use super::super::shape::CHUNK;
use super::super::strip;
use super::{Sliding, axes, slides_down, strip_bytes};
use crate::Host;
use crate::kernel::nest::int8::depthwise::first_channel;
use crate::kernel::nest::int8::{LANES, Layer};
use crate::kernel::nest::spec::{Scales, Spec};
use crate::op::ConvCall;

/// A routine, with the lines of its window.
pub(crate) struct Kernel(Routine, usize);

pub(crate) const fn kernel<const RELU: bool, const LINES: usize>() -> Kernel {
    Kernel(slide::<RELU, LINES>, LINES)
}

impl Sliding {
    #[inline(never)]
    pub(crate) fn run(
        _: &Spec,
        _: Scales,
        call: ConvCall<'_, Host>,
        Kernel(routine, lines): Kernel,
    ) -> Option<()> {
        let Layer { conv, mut input, mut output, packed, scratch } =
            Layer::open(Self::format(call.bound().op()), call)?;
        if output.dims().contains(&0) {
            return Some(());
        }
        if slides_down(conv) {
            (input, output) = (input.transposed(), output.transposed());
        }
        let axes @ [across, along] = &axes(conv);
        let suits = across.size == lines
            && conv.depth() <= CHUNK
            && axes.iter().all(|axis| axis.stride == 1 && axis.dilation == 1 && axis.before < axis.size)
            && input.dims()[1..3] == [across.len, along.len]
            && output.dims()[1..3] == [across.positions, along.positions]
            && (input.strides()[3], output.strides()[3]) == (1, 1);
        let pitch = suits.then(|| strip_bytes(axes))?;
        let strips: &mut [i8] = bytemuck::cast_slice_mut(scratch.get_mut(..pitch)?);

        let (first, len) = (strips.as_mut_ptr(), strips.len());
        let line = |index: usize| first.wrapping_add(index);
        let frame = Frame {
            input_step: input.strides()[2],
            before: along.before,
            len: strip::used_len(along),
            image_end: line(across.before + strip::used_len(across)),
            input_line_step: input.strides()[1],
            input_zero_point: packed.header.input_zero_point.into(),
            output_step: output.strides()[2],
            pitch,
            output_line_step: output.strides()[1],
            outputs: along.positions,
            windows_end: [line(lines), line(strip::padded_len(across))],
            offsets: core::array::from_fn(|lane| lane * pitch),
            start: line(across.before),
            taps: conv.depth(),
            output_zero_point: packed.header.output_zero_point.into(),
        };
        for image in 0..output.dims()[0] {
            let (input, output, mut panels) = (input.at(image)?, output.at(image)?, packed.panels);
            for quad in 0..conv.groups.div_ceil(LANES) {
                let (panel, channel) =
                    (panels.split_off(..Self::panel_words(conv))?, first_channel(conv, quad)?);
                let (input, output) = (input.narrow(2, channel, LANES)?, output.narrow(2, channel, LANES)?);
                // SAFETY: the strips are that long, and are reached only through `first`. They were measured for these
                // axes, which are those of both images and have the routine's lines.
                unsafe {
                    fill(core::slice::from_raw_parts_mut(first, len), packed.header.input_zero_point);
                    routine(&frame, panel.as_ptr(), input.as_ptr(), output.as_ptr());
                }
            }
        }
        Some(())
    }
}
