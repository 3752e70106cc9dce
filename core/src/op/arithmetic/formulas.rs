//! What each [`Formula`] computes.

use core::cell::Cell;

use super::{Arithmetic, ArithmeticCall, Formula};
use crate::call::completed;
use crate::op::loops::Map;
use crate::op::pair::Limits;
use crate::op::{Binary, Compare};
use crate::quant::Multiplier;
use crate::quant::fixed::{multiply, reciprocal_of_one_plus};
use crate::{Cast, Code, DType, Error, ErrorKind, Host, Number};

/// Computes the op on any way `M` to visit elements. It is inlined, so that a `static` op links only its own formula.
#[inline(always)]
pub(crate) fn run<M: Map>(call: ArithmeticCall<'_, Host>) -> Result<(), Error> {
    let met_zero = Cell::new(false);
    let outcome = match (call.bound().op().op.formula, call.bound().inputs()[0].dtype()) {
        (Formula::CheckedDivision(op), _) => checked_division::<M>(op, call, &met_zero),
        (_, DType::I8) => arithmetic_of::<M, i8>(call, &met_zero),
        _ => arithmetic_of::<M, i16>(call, &met_zero),
    };
    completed("arithmetic", outcome)?;
    ensure!(!met_zero.get(), "divide", ErrorKind::ZeroDivisor);
    Ok(())
}

#[inline(always)]
fn checked_division<M: Map>(op: Binary, call: ArithmeticCall<'_, Host>, met_zero: &Cell<bool>) -> Option<()> {
    M::zip(call, move |a: i32, b: i32| {
        met_zero.set(met_zero.get() || b == 0);
        a.binary(op, b)
    })
}

#[inline(always)]
fn arithmetic_of<M: Map, T: Code>(call: ArithmeticCall<'_, Host>, met_zero: &Cell<bool>) -> Option<()> {
    match call.bound().op().op.formula {
        Formula::Product(_) | Formula::SquaredDifference { .. } | Formula::Prelu { .. } => {
            match M::ALWAYS_SATURATES || call.bound().op().op.can_overflow(T::DTYPE) {
                true => products::<M, T, true>(call),
                false => products::<M, T, false>(call),
            }
        }
        Formula::Quotient(to_output) => in_steps::<M, T>(call, move |a, b| {
            met_zero.set(met_zero.get() || b == 0);
            quotient(a, b, to_output)
        }),
        Formula::Sum { to_common: [from_a, from_b], to_output } => in_steps::<M, T>(call, move |a, b| {
            to_output.apply_saturating(from_a.apply_unbounded(a.into()) + from_b.apply_unbounded(b.into()))
        }),
        Formula::Comparison { op, to_common } => {
            let zero_points = call.bound().op().op.zero_points;
            let [if_less, if_equal, if_greater] = outcomes(op);
            M::zip(call, move |a: T, b: T| {
                let real = |quantized: T, input: usize| {
                    let steps = quantized.cast_to::<i32>() - i32::from(zero_points[input]);
                    to_common[input].apply(steps << Arithmetic::COMPARISON_HEADROOM)
                };
                let (a, b) = (real(a, 0), real(b, 1));
                if a < b {
                    if_less
                } else if a == b {
                    if_equal
                } else {
                    if_greater
                }
            })
        }
        Formula::CheckedDivision(_) => None,
    }
}

/// The formulas that scale a product.
#[inline(always)]
fn products<M: Map, T: Code, const SATURATES: bool>(call: ArithmeticCall<'_, Host>) -> Option<()> {
    match call.bound().op().op.formula {
        Formula::Product(to_output) => in_steps::<M, T>(call, product::<SATURATES>(to_output)),
        Formula::SquaredDifference { to_common: [from_a, from_b], to_output } => {
            in_steps::<M, T>(call, move |a, b| {
                let headroom = if T::DTYPE == DType::I8 { Arithmetic::SQUARE_HEADROOM } else { 0 };
                let difference = from_a.apply(a << headroom) - from_b.apply(b << headroom);
                to_output.scale::<SATURATES>(difference * difference)
            })
        }
        Formula::Prelu { positive, negative } => in_steps::<M, T>(call, move |x, slope| {
            if x >= 0 { positive.scale::<SATURATES>(x) } else { negative.scale::<SATURATES>(x * slope) }
        }),
        _ => None,
    }
}

/// [`Formula::Product`], in steps.
#[inline(always)]
pub(crate) fn product<const SATURATES: bool>(to_output: Multiplier) -> impl Fn(i32, i32) -> i32 {
    move |a, b| to_output.scale::<SATURATES>(a * b)
}

/// Runs a function from the inputs' steps to the output's.
#[inline(always)]
fn in_steps<M: Map, T: Code>(
    call: ArithmeticCall<'_, Host>,
    function: impl Fn(i32, i32) -> i32,
) -> Option<()> {
    let Arithmetic { zero_points, limits, .. } = call.bound().op().op;
    M::zip(call, on_codes::<T>(zero_points.map(i32::from), limits, function))
}

/// Makes a function of steps into one of codes. The zero points are those of the inputs, then that of the output.
#[inline(always)]
pub(crate) fn on_codes<T: Code>(
    [lhs, rhs, output]: [i32; 3],
    limits: Limits,
    function: impl Fn(i32, i32) -> i32,
) -> impl Fn(T, T) -> T {
    move |a: T, b: T| {
        limits
            .apply(function(a.cast_to::<i32>() - lhs, b.cast_to::<i32>() - rhs).saturating_add(output))
            .cast_to()
    }
}

/// The result if the first is less, equal and greater.
#[inline(always)]
fn outcomes(op: Compare) -> [bool; 3] {
    use Compare::{Eq, Ge, Gt, Le, Lt, Ne};
    [matches!(op, Lt | Le | Ne), matches!(op, Le | Eq | Ge), matches!(op, Gt | Ge | Ne)]
}

/// `dividend / divisor` times `to_output`, by TFLite's reciprocal. Both are within 17 bits.
#[inline(always)]
fn quotient(dividend: i32, divisor: i32, to_output: Multiplier) -> i32 {
    if divisor == 0 {
        return dividend.signum() * i32::MAX;
    }
    let (dividend, divisor) = (if divisor < 0 { -dividend } else { dividend }, divisor.unsigned_abs());
    let reciprocal = reciprocal_of_one_plus((divisor << divisor.leading_zeros()).cast_signed() & i32::MAX);
    let headroom = (dividend ^ dividend >> 31).leading_zeros() - 1;
    let ratio = multiply(dividend << headroom, reciprocal);
    match to_output.exponent - (31 - divisor.leading_zeros() + headroom) as i32 {
        ..-31 => 0,
        1.. => ratio.signum() * i32::MAX,
        exponent => Multiplier { exponent, ..to_output }.apply(ratio),
    }
}
