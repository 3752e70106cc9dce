//! Pooling, four channels at a time so that the running values stay in registers.

use super::sweep::sweep;
use crate::call::Operands;
use crate::op::pool::of_floats;
use crate::op::{Binary, PoolCall, PoolGeometry, Reduction, average};
use crate::tensor::Grid;
use crate::{Code, DType, Element, Host, Number, f16};

#[inline(always)]
pub(crate) fn run(call: PoolCall<'_, Host>) -> Option<()> {
    match (call.bound().op().reduction, call.bound().output().dtype()) {
        (Reduction::Average, DType::F32) => reduce(call, 0.0, |sum, value| sum + value, f32::mean),
        (Reduction::Max, DType::F32) => {
            reduce(call, f32::LOWEST, |max, value| max.binary(Binary::Max, value), |max, _| max)
        }
        (_, DType::F16) => of_floats::<f16>(call),
        (_, DType::U8) => of_quantized::<u8>(call),
        (_, DType::I16) => of_quantized::<i16>(call),
        _ => of_quantized::<i8>(call),
    }
}

#[inline(always)]
fn of_quantized<T: Code + Into<i32>>(call: PoolCall<'_, Host>) -> Option<()> {
    let pool = call.bound().op();
    match pool.reduction {
        Reduction::Average => {
            reduce(call, 0, |sum, value| sum + value, |sum, cells| mean::<T>(pool, sum, cells))
        }
        Reduction::Max => reduce(call, T::LOWEST.into(), i32::max, |max, _| pool.limited::<T>(max)),
    }
}

#[cfg_attr(target_pointer_width = "32", inline(never))]
fn mean<T: Code>(pool: &PoolGeometry, sum: i32, cells: usize) -> T {
    pool.limited(average(sum, cells))
}

/// Inlined, so that a `static` op links the loop for single channels only if it needs that.
#[inline(always)]
fn reduce<T: Element + Into<W>, W: Copy>(
    call: PoolCall<'_, Host>,
    start: W,
    combine: impl Fn(W, W) -> W + Copy,
    output_of: impl Fn(W, usize) -> T,
) -> Option<()> {
    let input = call.bound().inputs()[0].layout();
    if cfg!(target_pointer_width = "32") && input.strides()[3] == 1 && input.dims()[3].is_multiple_of(4) {
        by_fours::<T, W, false>(call, start, combine, output_of)
    } else {
        by_fours::<T, W, true>(call, start, combine, output_of)
    }
}

#[inline(never)]
fn by_fours<T: Element + Into<W>, W: Copy, const HAS_REST: bool>(
    call: PoolCall<'_, Host>,
    start: W,
    combine: impl Fn(W, W) -> W + Copy,
    output_of: impl Fn(W, usize) -> T,
) -> Option<()> {
    let Operands { op: pool, inputs: [input], output, .. } = call.open::<T, T>()?;
    sweep(&pool.axes, &input, &output, &mut |segment| {
        let [pixels, rows, columns, channels] = segment.cells.dims();
        let output_of_total = |total| output_of(total, rows * columns);
        let fours = if segment.cells.strides()[3] == 1 { channels / 4 } else { 0 };
        for pixel in (0..pixels).inspect(|_| keep_rolled!()) {
            let (cells, output) = (segment.cells.at(pixel)?, segment.output.at(pixel)?);
            for first in (0..fours).map(|four| four * 4) {
                output.narrow(0, first, 4)?.fill_from(
                    fold::<_, _, 4>(&cells, first, start, combine)?.into_iter().map(output_of_total),
                );
            }
            for channel in (fours * 4..channels).take_while(|_| HAS_REST) {
                output
                    .set([channel], output_of_total(fold::<_, _, 1>(&cells, channel, start, combine)?[0]))?;
            }
        }
        Some(())
    })
}

/// Combines a window's cells for `N` adjacent channels from `first` on. A microcontroller has the
/// registers for that only in a function of its own.
#[cfg_attr(target_pointer_width = "32", inline(never))]
#[cfg_attr(not(target_pointer_width = "32"), inline(always))]
fn fold<T: Element + Into<W>, W: Copy, const N: usize>(
    cells: &Grid<'_, T, 3>,
    first: usize,
    start: W,
    combine: impl Fn(W, W) -> W,
) -> Option<[W; N]> {
    let cells = cells.narrow(2, first, N)?;
    let ([rows, columns, _], mut totals) = (cells.dims(), [start; N]);
    if N > 1 && cells.strides()[2] != 1 {
        return None;
    }
    for row in 0..rows {
        for column in 0..columns {
            keep_rolled!();
            for (total, value) in totals.iter_mut().zip(cells.at(row)?.at(column)?.contiguous()?.values()) {
                *total = combine(*total, value.into());
            }
        }
    }
    Some(totals)
}
