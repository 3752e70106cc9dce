//! The steps of an unrolled quantised recurrence. Their parameters may be any numbers, and those that no converter
//! writes go to the scalar code.

use super::LANES;
use super::lanes::{self, lanewise, scaled};
use super::pairwise::{Pairwise, has_long_lines};
use super::unpacked::{self, RowProducts};
use super::vectors::DotProducts;
use crate::kernel::nest::{self, lstm::Adjacent};
use crate::op::scaled::Parameters;
use crate::op::{BoundScaled, ScaledCall, ScaledForm};
use crate::quant::Multiplier;
use crate::{DType, Host};

pub(crate) fn suits(bound: &BoundScaled) -> bool {
    has_long_lines(bound.output())
        && (bound.op().form != ScaledForm::FullyConnected || unpacked::suits(&bound.inputs()[1]))
}

#[inline(always)]
pub(crate) fn run(vectors: impl DotProducts, call: ScaledCall<'_, Host>) -> Option<()> {
    let (parameters, form) = (Parameters::of(&call)?, call.bound().op().form);
    let Parameters { zero_points: [lhs_zero, rhs_zero], output_zero_point, limits, .. } = parameters;
    if form != ScaledForm::FullyConnected {
        let side = |index| {
            parameters.multiplier(if matches!(form, ScaledForm::Add | ScaledForm::Subtract) {
                index
            } else {
                0
            })
        };
        let multipliers = [side(0)?, side(1)?, side(2)?];
        if multipliers.into_iter().all(is_ordinary) {
            let zero_points = [lhs_zero, rhs_zero, output_zero_point];
            return Pairwise { form, zero_points, limits, multipliers }.run(vectors, &call);
        }
    } else if call.bound().output().dtype() == DType::I8 {
        return fully_connected(vectors, &parameters, &call);
    } else if lhs_zero == 0 {
        return int16_fully_connected(vectors, &parameters, &call);
    }
    nest::scaled::run::<Adjacent>(call)
}

/// Whether vectors scale by it as [`Multiplier::apply`] does.
#[inline(always)]
fn is_ordinary(Multiplier { mantissa, exponent }: Multiplier) -> bool {
    (mantissa >= 0) & (exponent.unsigned_abs() < i32::BITS)
}

#[inline(never)]
fn fully_connected(
    vectors: impl DotProducts,
    parameters: &Parameters<'_>,
    call: &ScaledCall<'_, Host>,
) -> Option<()> {
    let (input, output) = (call.input::<i8>(0)?, call.output::<i8>()?);
    let ([rows, units], mut products) = (output.dims(), RowProducts::new(vectors, call.input(1)?)?);
    let (is_per_channel, [mantissas, exponents, biases]) =
        (call.bound().op().is_per_channel, parameters.tables()?);
    let (shared, exponents) = (parameters.multiplier(0)?, exponents.as_bytes()?);
    vectors.enable(
        #[inline(always)]
        || {
            for row in 0..rows {
                products.set_line(input.at(row)?, parameters.zero_points[0])?;
                for first in (0..units).step_by(LANES) {
                    let count = LANES.min(units - first);
                    let totals = products.totals(first, count)?;
                    let (mantissas, exponents) = match is_per_channel {
                        true => (lanes::load(mantissas, first)?, lanes::load(exponents, first)?),
                        false => ([shared.mantissa; LANES], [shared.exponent; LANES]),
                    };
                    let mut are_ordinary = true;
                    each!(lane < LANES => {
                        are_ordinary &= is_ordinary(Multiplier { mantissa: mantissas[lane], exponent: exponents[lane] });
                    });
                    if !are_ordinary {
                        for (unit, &total) in (first..units).zip(&totals) {
                            output.set([row, unit], parameters.requantize(unit, total)?)?;
                        }
                        continue;
                    }
                    let biases = if biases.len() > 0 { lanes::load(biases, first)? } else { [0; LANES] };
                    let (left, right) = (lanewise(|lane| exponents[lane].max(0)), lanewise(|lane| -exponents[lane].min(0)));
                    let factors = vectors.factors::<false>(&[biases, mantissas, left, right]);
                    let steps = scaled(vectors, lanewise(|lane| totals[lane].wrapping_add(biases[lane])), &factors);
                    lanes::store(output.at(row)?, first, lanewise(|lane| parameters.quantized(steps[lane])))?;
                }
            }
            Some(())
        },
    )
}

#[inline(never)]
fn int16_fully_connected(
    vectors: impl DotProducts,
    parameters: &Parameters<'_>,
    call: &ScaledCall<'_, Host>,
) -> Option<()> {
    let (input, output) = (call.input::<i16>(0)?, call.output::<i16>()?);
    let ([rows, units], mut products) = (output.dims(), RowProducts::new(vectors, call.input(1)?)?);
    for row in 0..rows {
        products.set_line(input.at(row)?, 0)?;
        for first in (0..units).step_by(LANES) {
            for (unit, total) in (first..units).zip(products.wide_totals(first, LANES.min(units - first))?) {
                output.set([row, unit], parameters.requantize(unit, total)?)?;
            }
        }
    }
    Some(())
}
