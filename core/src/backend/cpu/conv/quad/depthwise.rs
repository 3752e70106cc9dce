//! Reads four channels at a time straight from the input, as the int8 depthwise nest does.

use super::super::LANES;
use super::super::depthwise::Taps;
use super::finish::{Finish, Line};
use super::format::{Bank, Format};
use super::{BLOCK, QuadKernel, Value, native};
use crate::Host;
use crate::backend::cpu::sweep::sweep;
use crate::call::Operands;
use crate::op::ConvCall;

#[inline(never)]
pub(super) fn run<X: Value, Y: Value, F: Finish>(
    kernel: &QuadKernel,
    call: ConvCall<'_, Host>,
) -> Option<()> {
    let format = Format::new(kernel, call.bound());
    let Operands { op: conv, inputs: [input], output, packed, .. } = call.open::<X, Y>()?;
    let ((header, bank), mut sums) = (format.open(packed)?, [[0; LANES]; BLOCK]);
    let (size, channels, multiplier) = (conv.axes.map(|axis| axis.size), conv.groups, conv.group_filters);

    sweep(&conv.axes, &input, &output, &mut |stretch| {
        let [pixels, rows, columns, _] = stretch.cells.dims();
        let taps = Taps { size, skipped: stretch.skipped, zero_point: header.input_zero_point };
        for pixel in 0..pixels {
            let (cells, output, mut bank) = (stretch.cells.at(pixel)?, stretch.output.at(pixel)?, bank);
            for filter in 0..multiplier {
                let (output, mut done) = (output.select(0, filter, channels, multiplier)?, 0);
                while done < channels {
                    // The last quad moves back to end with the channels.
                    let first = done.min(channels.checked_sub(LANES)?);
                    let quads = BLOCK.min((channels - first) / LANES);
                    let (Bank { records, weights }, sums) =
                        (format.take(&mut bank, quads)?, &mut sums[..quads]);
                    if rows == 0 || columns == 0 {
                        sums.fill([0; LANES]);
                    } else {
                        let panels = bytemuck::must_cast_slice(weights.as_chunks::<2>().0);
                        native::depthwise(panels, &taps, cells.narrow(2, first, quads * LANES)?, sums)?;
                    }
                    let output = output.narrow(0, first, quads * LANES)?;
                    F::write::<X, Y>(&Line {
                        records,
                        codes: &header.codes,
                        sums,
                        pitch: 1,
                        offset: 0,
                        output,
                    })?;
                    done += quads * LANES;
                }
            }
        }
        Some(())
    })
}
