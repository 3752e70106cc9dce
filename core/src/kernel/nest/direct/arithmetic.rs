//! How each type of input is accumulated, and how an accumulator becomes each type of output.

use super::LANES;
use super::format::Table;
use crate::op::ConvGeometry;
use crate::quant::limit;
use crate::tensor::GridMut;
use crate::{Cast, DType, Element, Integer};

/// What a convolution reads, and how it is summed.
pub(super) trait Input: Sized {
    type Value: Element;
    /// An input or a weight, less its zero point.
    type Factor: Copy;
    /// The total of a run of products.
    type Partial: Element;
    type Acc: Element;
    /// The most products in a run.
    const RUN: usize = usize::MAX;

    fn factor(value: Self::Value, zero_point: i8) -> Self::Factor;
    fn multiply_add(partial: Self::Partial, value: Self::Factor, weight: Self::Factor) -> Self::Partial;
    /// What the run after `acc` starts from.
    fn start_run(acc: Self::Acc) -> Self::Partial;
    fn end_run(acc: Self::Acc, partial: Self::Partial) -> Self::Acc;
}

impl Input for i8 {
    type Value = i8;
    type Factor = i16;
    type Partial = i32;
    type Acc = i32;

    #[inline(always)]
    fn factor(value: i8, zero_point: i8) -> i16 {
        i16::from(value) - i16::from(zero_point)
    }

    #[inline(always)]
    fn multiply_add(partial: i32, value: i16, weight: i16) -> i32 {
        partial.wrapping_add(i32::from(value) * i32::from(weight))
    }

    #[inline(always)]
    fn start_run(acc: i32) -> i32 {
        acc
    }

    #[inline(always)]
    fn end_run(_: i32, partial: i32) -> i32 {
        partial
    }
}

impl Input for i16 {
    type Value = i16;
    type Factor = i16;
    type Partial = i32;
    type Acc = i64;
    /// A product is below `2^15 * 2^8`.
    const RUN: usize = 256;

    #[inline(always)]
    fn factor(value: i16, _: i8) -> i16 {
        value
    }

    #[inline(always)]
    fn multiply_add(partial: i32, value: i16, weight: i16) -> i32 {
        <i8 as Input>::multiply_add(partial, value, weight)
    }

    #[inline(always)]
    fn start_run(_: i64) -> i32 {
        0
    }

    #[inline(always)]
    fn end_run(acc: i64, partial: i32) -> i64 {
        acc.wrapping_add(partial.into())
    }
}

/// Int8 values, under a filter with so many weights that its total may not fit in 32 bits.
pub(super) struct DeepInt8;

impl DeepInt8 {
    #[inline(always)]
    pub(super) const fn is_needed(conv: &ConvGeometry, input: DType) -> bool {
        matches!(input, DType::I8) && conv.depth() > Self::RUN
    }
}

impl Input for DeepInt8 {
    type Value = i8;
    type Factor = i16;
    type Partial = i32;
    type Acc = i64;
    /// A product is below `2^8 * 2^8`.
    const RUN: usize = 1 << 15;

    #[inline(always)]
    fn factor(value: i8, zero_point: i8) -> i16 {
        <i8 as Input>::factor(value, zero_point)
    }

    #[inline(always)]
    fn multiply_add(partial: i32, value: i16, weight: i16) -> i32 {
        <i8 as Input>::multiply_add(partial, value, weight)
    }

    #[inline(always)]
    fn start_run(acc: i64) -> i32 {
        <i16 as Input>::start_run(acc)
    }

    #[inline(always)]
    fn end_run(acc: i64, partial: i32) -> i64 {
        <i16 as Input>::end_run(acc, partial)
    }
}

impl Input for f32 {
    type Value = f32;
    type Factor = f32;
    type Partial = f32;
    type Acc = f32;

    #[inline(always)]
    fn factor(value: f32, _: i8) -> f32 {
        value
    }

    #[inline(always)]
    fn multiply_add(partial: f32, value: f32, weight: f32) -> f32 {
        partial + value * weight
    }

    #[inline(always)]
    fn start_run(acc: f32) -> f32 {
        acc
    }

    #[inline(always)]
    fn end_run(_: f32, partial: f32) -> f32 {
        partial
    }
}

/// An element that a convolution makes from accumulators `S`.
pub(super) trait Output<S>: Element {
    /// Fills `outputs`, which are the channels from `first` on.
    fn write(table: &Table<'_>, first: usize, accs: &[S; LANES], outputs: GridMut<'_, Self, 1>)
    -> Option<()>;
}

impl<Y: Integer> Output<i32> for Y {
    #[inline(always)]
    fn write(table: &Table<'_>, first: usize, accs: &[i32; LANES], outputs: GridMut<'_, Y, 1>) -> Option<()> {
        if table.can_overflow {
            return table.write(first, accs, outputs, |acc, [bias], scale| {
                requantize::<Y, true>(table, scale, i64::from(acc) + i64::from(bias))
            });
        }
        table.write(first, accs, outputs, |acc, [bias], scale| {
            requantize::<Y, false>(table, scale, acc.wrapping_add(bias).into())
        })
    }
}

impl<Y: Integer> Output<i64> for Y {
    #[inline(always)]
    fn write(table: &Table<'_>, first: usize, accs: &[i64; LANES], outputs: GridMut<'_, Y, 1>) -> Option<()> {
        if table.can_overflow {
            return table.write(first, accs, outputs, |acc, bias: [i32; 2], scale| {
                requantize::<Y, true>(table, scale, acc.saturating_add(bytemuck::must_cast(bias)))
            });
        }
        table.write(first, accs, outputs, |acc, bias: [i32; 2], scale| {
            requantize::<Y, false>(table, scale, acc.wrapping_add(bytemuck::must_cast(bias)))
        })
    }
}

impl Output<f32> for f32 {
    #[inline(always)]
    fn write(
        table: &Table<'_>,
        first: usize,
        accs: &[f32; LANES],
        outputs: GridMut<'_, f32, 1>,
    ) -> Option<()> {
        let [low, high]: [f32; 2] = bytemuck::must_cast(table.limits);
        table.write(first, accs, outputs, |acc, [bias], [scale]| {
            let [bias, scale]: [f32; 2] = bytemuck::must_cast([bias, scale]);
            limit(acc * scale + bias, low, high)
        })
    }
}

#[inline(always)]
fn requantize<Y: Element, const SATURATES: bool>(table: &Table<'_>, scale: [i32; 2], acc: i64) -> Y {
    let ([min, max], steps) = (table.limits, table.rounding.apply::<SATURATES>(scale, acc));
    steps.saturating_add(table.output_zero_point).max(min).min(max).cast_to()
}
