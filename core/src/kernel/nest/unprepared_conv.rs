//! Convolution of `f32` whose weights are not prepared, straight from the input and the filter.

use super::sweep::sweep;
use crate::call::Operands;
use crate::op::FloatConvCall;
use crate::tensor::Grid;
use crate::{Activation, Host};

pub(crate) fn run(activation: Activation, call: FloatConvCall<'_, Host>) -> Option<()> {
    let Operands { op: conv, inputs: [input, filter, bias], output, .. } = call.open::<f32, f32>()?;
    let bias = bias.line([0; 4])?;
    sweep(&conv.axes, &input, &output, &mut |segment| {
        let ([pixels, rows, columns, _], [top, left]) = (segment.cells.dims(), segment.skipped);
        let taps = filter.narrow(1, top, rows)?.narrow(2, left, columns)?;
        for group in 0..conv.groups {
            let cells = segment.cells.narrow(3, group * conv.group_channels, conv.group_channels)?;
            // Whole rows make longer runs, where both sides have them in one piece.
            let (cells, taps) = cells.joined().zip(taps.joined()).unwrap_or((cells, taps));
            for pixel in 0..pixels {
                for channel in (0..conv.group_filters).map(|filter| group * conv.group_filters + filter) {
                    let sum = dot(bias.get([channel])?, cells.at(pixel)?, taps.at(channel)?)?;
                    segment.output.set([pixel, channel], activation.apply(sum))?;
                }
            }
        }
        Some(())
    })
}

#[inline(always)]
fn dot(mut sum: f32, cells: Grid<'_, f32, 3>, taps: Grid<'_, f32, 3>) -> Option<f32> {
    for start in cells.line_starts() {
        sum = cells
            .line(start)?
            .values()
            .zip(taps.line(start)?.values())
            .fold(sum, |sum, (value, weight)| sum + value * weight);
    }
    Some(sum)
}
