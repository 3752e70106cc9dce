//! Pools, sums and means over pixels, for [`LANES`] adjacent channels at a time, in plain code that the
//! compiler vectorises. The last chunk of channels moves back to end with them.

use bytemuck::Pod;

use super::LANES;
use super::lanes::{lanewise, scaled};
use super::vectors::{Table, Vectors, read, uniform_table, write};
use crate::call::Operands;
use crate::kernel::nest::sweep::sweep;
use crate::op::{BoundPool, BoundSum, PoolCall, Reduction, SumCall, Summed, average};
use crate::tensor::Grid;
use crate::{Code, DType, Host, MAX_RANK};

/// The most cells that [`dividing_by`] is exact for.
const MAX_CELLS: usize = 1 << 16;

pub(crate) fn suits_pool(bound: &BoundPool) -> bool {
    matches!(bound.output().dtype(), DType::I8 | DType::I16)
        && bound.output().layout().dims()[3] >= LANES
        && [&bound.inputs()[0], bound.output()].iter().all(|it| it.layout().strides()[3] == 1)
}

#[inline(always)]
pub(crate) fn pool(vectors: impl Vectors, call: PoolCall<'_, Host>) -> Option<()> {
    if call.bound().output().dtype() == DType::I8 {
        pool_of::<i8>(vectors, call)
    } else {
        pool_of::<i16>(vectors, call)
    }
}

#[inline(always)]
fn pool_of<T: Code + Pod + Ord + Into<i32>>(vectors: impl Vectors, call: PoolCall<'_, Host>) -> Option<()> {
    let Operands { op: pool, inputs: [input], output, .. } = call.open::<T, T>()?;
    let [low, high] = pool.limits.map(|limit| T::saturate(limit.into()));
    sweep(&pool.axes, &input, &output, &mut |segment| {
        vectors.enable(
            #[inline(always)]
            || {
                let [pixels, rows, columns, channels] = segment.cells.dims();
                let to_average = vectors.factors::<false>(&dividing_by(rows * columns));
                for pixel in 0..pixels {
                    let (cells, output) = (segment.cells.at(pixel)?, segment.output.at(pixel)?);
                    for first in chunks(channels)? {
                        let values = if pool.reduction == Reduction::Max {
                            let mut most = [low; LANES];
                            (0..rows).try_for_each(|row| fold(cells.at(row)?, first, &mut most, Ord::max))?;
                            most.map(|value| Ord::min(value, high))
                        } else {
                            let mut sums = [0; LANES];
                            (0..rows).try_for_each(|row| fold(cells.at(row)?, first, &mut sums, add))?;
                            let averages = if T::DTYPE == DType::I8 && rows * columns <= MAX_CELLS {
                                scaled(vectors, sums, &to_average)
                            } else {
                                sums.map(|sum| average(sum, rows * columns))
                            };
                            lanewise(|lane| pool.limited(averages[lane]))
                        };
                        write(output, first, values)?;
                    }
                }
                Some(())
            },
        )
    })
}

/// Takes a sum of so many int8 values to their [`average`].
///
/// The first rounding leaves the quotient with 20 fraction bits, and is off by under 0.6 of the last. So a tie comes out
/// as one, and any other quotient, which is at least `1 / (2 * cells)` from a tie, stays on its side.
#[inline(always)]
fn dividing_by(cells: usize) -> Table {
    const FRACTION_BITS: i32 = 20;
    let cells = cells.clamp(1, MAX_CELLS) as u64;
    let bits = cells.next_power_of_two().ilog2() as i32;
    let mantissa = ((1 << (30 + bits)) + cells / 2) / cells;
    [[0; LANES], [mantissa as i32; LANES], [FRACTION_BITS + 1 - bits; LANES], [FRACTION_BITS; LANES]]
}

/// Whether neighbouring outputs have neighbouring terms.
pub(crate) fn suits_sum(bound: &BoundSum) -> bool {
    const KEPT: usize = MAX_RANK - 2;
    bound.op().is_of_rows
        && !bound.op().can_overflow
        && bound.output().layout().dims()[KEPT] >= LANES
        && [&bound.inputs()[0], bound.output()].iter().all(|it| it.layout().strides()[KEPT] == 1)
}

#[inline(always)]
pub(crate) fn sum(vectors: impl Vectors, call: SumCall<'_, Host>) -> Option<()> {
    if call.bound().output().dtype() == DType::I8 {
        sum_of::<i8>(vectors, call)
    } else {
        sum_of::<i16>(vectors, call)
    }
}

#[inline(always)]
fn sum_of<T: Summed + Pod>(vectors: impl Vectors, call: SumCall<'_, Host>) -> Option<()> {
    let Operands { op: sum, inputs: [input], output, .. } = call.open::<T, T>()?;
    let output = output.with_last(MAX_RANK - 2)?;
    vectors.enable(
        #[inline(always)]
        || {
            let factors = vectors.factors::<false>(&uniform_table(sum.multiplier));
            for start in output.line_starts() {
                let (terms, output) = (input.matrix(start)?.with_last(0)?, output.line(start)?);
                for first in chunks(output.len())? {
                    let mut totals = [sum.start as i32; LANES];
                    fold(terms, first, &mut totals, add)?;
                    let steps = scaled(vectors, totals, &factors);
                    write(
                        output,
                        first,
                        lanewise(|lane| T::saturate(steps[lane].saturating_add(sum.zero_point))),
                    )?;
                }
            }
            Some(())
        },
    )
}

#[inline(always)]
fn chunks(channels: usize) -> Option<impl Iterator<Item = usize>> {
    let last = channels.checked_sub(LANES)?;
    Some((0..channels).step_by(LANES).map(move |first| first.min(last)))
}

#[inline(always)]
fn add(total: i32, value: impl Into<i32>) -> i32 {
    total.wrapping_add(value.into())
}

/// Combines `[cell, channel]` into the totals of the channels from `first` on.
#[inline(always)]
fn fold<T: Code + Pod, W: Copy>(
    cells: Grid<'_, T, 2>,
    first: usize,
    totals: &mut [W; LANES],
    combine: impl Fn(W, T) -> W,
) -> Option<()> {
    for cell in 0..cells.dims()[0] {
        for (total, value) in totals.iter_mut().zip(read::<T, LANES>(cells.at(cell)?, first)?) {
            *total = combine(*total, value);
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::quant::fixed::{multiply, shift_right};

    #[test]
    fn scaling_gives_the_average_on_both_sides_of_every_tie() {
        for cells in (1..=600).chain(MAX_CELLS / 2 - 9..MAX_CELLS / 2 + 9).chain(MAX_CELLS - 9..=MAX_CELLS) {
            let ([_, mantissa, left, right], count) =
                (dividing_by(cells).map(|lanes| lanes[0]), cells as i32);
            for sum in
                (-128..128).flat_map(|whole| [0, 1, 2].map(|step| whole * count + count / 2 + step - 1))
            {
                let scaled = shift_right(multiply(sum << left, mantissa), right as u32);
                assert_eq!(scaled, average(sum, cells), "{sum} / {cells}");
            }
        }
    }
}
