//! Reads four channels at a time straight from the input, as the int8 depthwise nest does.

use super::format::{Bank, Format};
use super::requantize::{Line, Requantizer};
use super::{BLOCK, MicroKernels, Value};
use crate::Host;
use crate::call::Operands;
use crate::kernel::nest::int8::LANES;
use crate::kernel::nest::int8::depthwise::Taps;
use crate::kernel::nest::spec::Spec;
use crate::kernel::nest::sweep::{Segment, for_each_pixel};
use crate::op::ConvCall;

#[inline(never)]
pub(super) fn run<S: MicroKernels, X: Value, Y: Value, F: Requantizer>(
    spec: &Spec,
    call: ConvCall<'_, Host>,
) -> Option<()> {
    let format = Format::new::<S>(spec, call.bound().op());
    let Operands { op: conv, inputs: [input], output, packed, .. } = call.open::<X, Y>()?;
    let ((header, bank), mut accs) = (format.open(packed)?, [[0; LANES]; BLOCK]);
    let (size, channels, multiplier) = (conv.axes.map(|axis| axis.size), conv.groups, conv.group_filters);

    let zero_point = header.input_zero_point;
    let start = |segment: &Segment<'_, X, Y>| Some(Taps { size, skipped: segment.skipped, zero_point });
    for_each_pixel(&conv.axes, &input, &output, start, |taps, cells, output| {
        let ([rows, columns, _], output, mut bank) = (cells.dims(), output.at(0)?, bank);
        for filter in 0..multiplier {
            let (output, mut done) = (output.select(0, filter, channels, multiplier)?, 0);
            while done < channels {
                // The last quad moves back to end with the channels.
                let first = done.min(channels.checked_sub(LANES)?);
                let quads = BLOCK.min((channels - first) / LANES);
                let (Bank { params, weights }, accs) = (format.take(&mut bank, quads)?, &mut accs[..quads]);
                if rows == 0 || columns == 0 {
                    accs.fill([0; LANES]);
                } else {
                    let panels = bytemuck::must_cast_slice(weights.as_chunks::<2>().0);
                    S::depthwise(panels, taps, cells.narrow(2, first, quads * LANES)?, accs)?;
                }
                let output = output.narrow(0, first, quads * LANES)?;
                F::write::<S, X, Y>(&Line {
                    params,
                    range: &header.range,
                    accs,
                    pitch: 1,
                    offset: 0,
                    output,
                })?;
                done += quads * LANES;
            }
        }
        Some(())
    })
}
