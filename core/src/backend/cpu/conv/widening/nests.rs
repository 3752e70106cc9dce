//! The loops around the micro-kernels. Both finish a few pixels before they start on the next.

use super::arithmetic::Output;
use super::format::{Packed, Table};
use super::stored::Widen;
use super::tiles::{Taps, Tiles, gather};
use super::{LANES, MAX_PIXELS, WideningKernel, tiles};
use crate::backend::cpu::sweep::sweep;
use crate::call::Operands;
use crate::op::{ConvCall, ConvGeometry};
use crate::tensor::GridMut;
use crate::{DType, Element, Host};

/// A microcontroller's integer registers hold the sums of one pixel, and those of an FPU three.
const PIXELS: usize = if cfg!(target_pointer_width = "64") { MAX_PIXELS } else { 1 };
const FLOAT_PIXELS: usize = if cfg!(float_kernels) { 3 } else { PIXELS };

#[inline(always)]
pub(super) fn dense<X: Tiles, Y: Output<X::Sum>, W: Widen<X::Factor>>(
    kernel: &WideningKernel,
    call: ConvCall<'_, Host>,
) -> Option<()> {
    match X::Value::DTYPE {
        DType::F32 => in_tiles::<X, Y, W, FLOAT_PIXELS>(kernel, call),
        _ => in_tiles::<X, Y, W, PIXELS>(kernel, call),
    }
}

#[inline(always)]
fn in_tiles<X: Tiles, Y: Output<X::Sum>, W: Widen<X::Factor>, const P: usize>(
    kernel: &WideningKernel,
    call: ConvCall<'_, Host>,
) -> Option<()> {
    let Operands { op: conv, inputs: [input], output, packed, .. } = call.open::<X::Value, Y>()?;
    let packed = Packed::open(kernel, conv, X::Value::DTYPE, packed)?;
    sweep(&conv.axes, &input, &output, &mut |stretch| {
        let (pixels, taps) = (stretch.output.dims()[0], taps(conv, stretch.skipped));
        for pixel in (0..pixels).step_by(P) {
            let count = P.min(pixels - pixel);
            let (cells, outputs) =
                (stretch.cells.narrow(0, pixel, count)?, stretch.output.narrow(0, pixel, count)?);
            for group in 0..conv.groups {
                let cells = cells.narrow(3, group * conv.group_channels, conv.group_channels)?;
                let cells = cells.joined().unwrap_or(cells);
                for first in (0..conv.group_filters).step_by(LANES) {
                    let panel = packed.panel::<_, W>(group, first)?;
                    let channel = group * conv.group_filters + first;
                    let outputs = outputs.narrow(1, channel, LANES.min(conv.group_filters - first))?;
                    if count == 1 {
                        write(&packed.table, channel, &X::dense::<W, 1>(&panel, &cells, taps)?, outputs)?;
                    } else {
                        write(&packed.table, channel, &X::dense::<W, P>(&panel, &cells, taps)?, outputs)?;
                    }
                }
            }
        }
        Some(())
    })
}

#[inline(always)]
pub(super) fn depthwise<X: Tiles, Y: Output<X::Sum>, W: Widen<X::Factor>>(
    kernel: &WideningKernel,
    call: ConvCall<'_, Host>,
) -> Option<()> {
    let Operands { op: conv, inputs: [input], output, packed, .. } = call.open::<X::Value, Y>()?;
    let (packed, filters) = (Packed::open(kernel, conv, X::Value::DTYPE, packed)?, conv.filters());
    let lanes_are_adjacent = conv.group_filters == 1 && input.strides()[3] == 1;
    sweep(&conv.axes, &input, &output, &mut |stretch| {
        let taps = taps(conv, stretch.skipped);
        for pixel in 0..stretch.output.dims()[0] {
            let (cells, outputs) = (stretch.cells.at(pixel)?, stretch.output.narrow(0, pixel, 1)?);
            for first in (0..filters).step_by(LANES) {
                let (panel, lanes) = (packed.panel::<_, W>(0, first)?, LANES.min(filters - first));
                let sums = if lanes_are_adjacent && lanes == LANES {
                    X::adjacent_depthwise::<W>(&panel, &cells.narrow(2, first, LANES)?, taps)?
                } else {
                    let channels = core::array::from_fn(|lane| {
                        (first + lane).min(filters - 1).checked_div(conv.group_filters).unwrap_or(0)
                    });
                    tiles::depthwise::<X, W>(&panel, &cells, taps, |cell| gather(cell, &channels))?
                };
                write(&packed.table, first, &[sums], outputs.narrow(1, first, lanes)?)?;
            }
        }
        Some(())
    })
}

#[inline(always)]
fn taps(conv: &ConvGeometry, [top, left]: [usize; 2]) -> Taps {
    let row = conv.axes[1].size * conv.group_channels;
    Taps { first: top * row + left * conv.group_channels, row }
}

/// Fills `[pixel, lane]` from a panel's sums. Its lanes are the channels from `first` on.
#[inline(never)]
fn write<S: Copy, Y: Output<S>>(
    table: &Table<'_>,
    first: usize,
    sums: &[[S; LANES]],
    outputs: GridMut<'_, Y, 2>,
) -> Option<()> {
    for pixel in 0..outputs.dims()[0] {
        Y::write(table, first, sums.get(pixel)?, outputs.at(pixel)?)?;
    }
    Some(())
}
