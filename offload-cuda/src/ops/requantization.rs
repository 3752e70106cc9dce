//! How integer sums become steps of an output. `kernels/requantization.cuh` has the twins.

use bytemuck::{Pod, Zeroable};
use tensorlet::DType;
use tensorlet::hook::{CheckedWeights, Multiplier};
use tensorlet::op::Add;

/// A `Scaling` doubles its value, so that must be smaller than this.
const VALUE_LIMIT: u64 = 1 << 30;
/// Of the product of two int8 values, each less its zero point.
const LARGEST_TERM: u64 = 255 * 255;

/// [`Multiplier::apply`] and the addition of a zero point, in the form that takes a GPU the fewest instructions.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Scaling {
    doubled_bias: i32,
    mantissa: i32,
    offset: i32,
    shift: i32,
}

impl Scaling {
    /// For values of no more than `peak` either side of zero, once `bias` is added. `None` if 32 bits are too few, or if
    /// the factor is a half or more, which leaves out the second rounding.
    fn new(multiplier: Multiplier, bias: i32, zero_point: i32, peak: u64) -> Option<Self> {
        let Multiplier { mantissa, exponent } = multiplier;
        let shift =
            Some(if mantissa == 0 { 1 } else { -exponent }).filter(|shift| (1..32).contains(shift))?;
        let offset = (2 * i64::from(zero_point) + 1) << (shift - 1);
        let fits = peak < VALUE_LIMIT && peak + offset.unsigned_abs() < i32::MAX as u64;
        fits.then_some(Self { doubled_bias: bias.wrapping_mul(2), mantissa, offset: offset as i32, shift })
    }

    /// For a sum of `depth` products of int8 values.
    pub(super) fn of_product(
        multiplier: Multiplier,
        bias: i32,
        zero_point: i32,
        depth: usize,
    ) -> Option<Self> {
        Self::new(multiplier, bias, zero_point, LARGEST_TERM.saturating_mul(depth as u64))
    }

    /// For a filter of `depth` weights in a layer that rounds twice and cannot overflow. `bias` is as the kernel needs it.
    pub(super) fn of_filter(
        weights: &CheckedWeights<'_>,
        filter: usize,
        depth: usize,
        bias: i32,
    ) -> Option<Self> {
        let (multiplier, [zero_point, lowest, highest]) =
            (weights.multiplier(filter)?, weights.output_limits());
        let peak = (LARGEST_TERM * depth as u64).saturating_add(weights.wide_bias(filter).unsigned_abs());
        // Most filters are safe whatever their weights are, which saves reading them.
        Self::new(multiplier, bias, zero_point, peak).or_else(|| {
            let sums @ [least, greatest] = weights.accumulator_range(filter);
            let result =
                |sum: i64| multiplier.apply(sum as i32).saturating_add(zero_point).max(lowest).min(highest);
            Self::new(multiplier, bias, zero_point, least.unsigned_abs().max(greatest.unsigned_abs()))
                .or_else(|| Self::of_step(result, bias, sums))
        })
    }

    /// For a rising function that takes only two neighbouring values, as a filter that training has all but switched off
    /// does. With no mantissa, a value's sign alone decides.
    fn of_step(result: impl Fn(i64) -> i32, bias: i32, [least, greatest]: [i64; 2]) -> Option<Self> {
        let upper = result(greatest);
        if upper - result(least) > 1 || greatest.abs_diff(least) >= VALUE_LIMIT {
            return None;
        }
        let (mut threshold, mut end) = (least, greatest);
        while threshold < end {
            let middle = (threshold + end) >> 1;
            (threshold, end) = if result(middle) < upper { (middle + 1, end) } else { (threshold, middle) };
        }
        let doubled_bias = bias.wrapping_sub(threshold as i32).wrapping_mul(2);
        Some(Self { doubled_bias, mantissa: 0, offset: upper, shift: 0 })
    }
}

/// The addition of an int8 residual: both terms go to a common scale, and their total to the output's.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Addition {
    terms: [Scaling; 2],
    total: Scaling,
    gains: [i32; 2],
    sign: i32,
}

impl Addition {
    /// `add` is bound to int8.
    pub(super) fn new(add: &Add) -> Option<Self> {
        let headroom = Add::headroom(DType::I8);
        let [left, right] = add.terms.map(|(zero_point, multiplier)| {
            // The coarser term's factor is a half. A quarter of twice the value is as exact, and has a shift.
            let is_half = multiplier == Multiplier { mantissa: 1 << 30, exponent: 0 };
            let bits = headroom + u32::from(is_half);
            let multiplier = Multiplier { exponent: multiplier.exponent - i32::from(is_half), ..multiplier };
            Some((Scaling::new(multiplier, -zero_point << bits, 0, 255 << bits)?, 2 << bits))
        });
        let (left, right) = left.zip(right)?;
        Some(Self {
            terms: [left.0, right.0],
            total: Scaling::new(add.to_output, 0, add.output_zero_point.into(), 255 << headroom)?,
            gains: [left.1, right.1],
            sign: if add.subtracts { -1 } else { 1 },
        })
    }
}

/// A filter's parameters where a [`Scaling`] will not do.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Record {
    bias: i32,
    factor: [i32; 2],
    high_bias: i32,
}

impl Record {
    pub(super) fn new(weights: &CheckedWeights<'_>, filter: usize, bias: i64) -> Option<Self> {
        Some(Self {
            bias: bias as i32,
            factor: weights.factor_words(filter)?,
            high_bias: (bias >> 32) as i32,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As `kernels/requantization.cuh` has it.
    fn apply(scaling: Scaling, value: i32) -> i32 {
        let doubled = value.wrapping_mul(2).wrapping_add(scaling.doubled_bias);
        let product = i64::from(doubled) * i64::from(scaling.mantissa) + (1 << 31);
        ((product >> 32) as i32 + scaling.offset + (doubled >> 31)) >> scaling.shift
    }

    #[test]
    fn a_scaling_rounds_as_its_multiplier_does_at_ties_and_at_its_peak() {
        const PEAK: i32 = (1 << 29) + 5;
        for exponent in -22..0 {
            for mantissa in [0, 1 << 30, (1 << 30) + 1, 0x5555_5555, i32::MAX] {
                let (multiplier, tie) = (Multiplier { mantissa, exponent }, 1 << -exponent);
                let near = [0, tie, -tie, 3 * tie, -3 * tie, PEAK - 2, 2 - PEAK];
                for (bias, zero_point) in [(0, 0), (-70_001, -128), (9, 127)] {
                    let scaling = Scaling::new(multiplier, bias, zero_point, PEAK as u64).unwrap();
                    for sum in near.into_iter().flat_map(|sum| sum - 2..=sum + 2) {
                        assert_eq!(apply(scaling, sum - bias), multiplier.apply(sum) + zero_point, "{sum}");
                    }
                }
            }
        }
    }

    #[test]
    fn what_would_overflow_or_has_no_shift_is_refused() {
        let with = |exponent, peak| Scaling::new(Multiplier { mantissa: 1 << 30, exponent }, 0, 127, peak);
        assert!(with(-1, VALUE_LIMIT).is_none() && with(0, 1).is_none() && with(-25, 1).is_none());
    }

    #[test]
    fn a_step_lies_at_its_threshold() {
        let result = |sum: i64| if sum < 4321 { -7 } else { -6 };
        let scaling = Scaling::of_step(result, 100, [-50_000, 60_000]).unwrap();
        for sum in [-50_000, 4320, 4321, 60_000] {
            assert_eq!(apply(scaling, sum - 100), result(sum.into()));
        }
        assert!(Scaling::of_step(|sum| sum as i32, 0, [0, 2]).is_none());
    }
}
