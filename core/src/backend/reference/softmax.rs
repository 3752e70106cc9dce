//! Softmax: of int8 in gemmlowp's fixed point, and of int16 through tables.

use crate::backend::host::Operands;
use crate::hook::{SoftmaxCall, SoftmaxKind};
use crate::op::Softmax;
use crate::quant::fixed::{exp_of_negative, multiply, reciprocal_of_one_plus, shift_right};
use crate::quant::norms::logarithm;
use crate::quant::softmax_tables::{EXPONENTIAL, RECIPROCAL};
use crate::tensor::{Grid, GridMut};
use crate::{Code, DType, Host, MAX_RANK};

/// The integer bits of the sum of exponentials.
const SUM_BITS: u32 = 12;

#[inline(always)]
pub(in crate::backend) fn run(call: SoftmaxCall<'_, Host>) -> Option<()> {
    match (call.bound().op().kind, call.bound().output().dtype()) {
        (SoftmaxKind::Int8, DType::I16) => each_row(call, of_int8::<i16>),
        (SoftmaxKind::Int8, _) => each_row(call, of_int8::<i8>),
        (SoftmaxKind::Logarithm, _) => each_row(call, logarithms),
        (SoftmaxKind::Int16, _) => each_row(call, of_int16),
    }
}

/// Inlined, so that for a `static` op with one row no loop is left.
#[inline(always)]
fn each_row<X: Code, Y: Code>(
    call: SoftmaxCall<'_, Host>,
    row: fn(&Softmax, Grid<'_, X, 1>, GridMut<'_, Y, 1>) -> Option<()>,
) -> Option<()> {
    let Operands { op: softmax, inputs: [input], output, .. } = call.open::<X, Y>()?;
    if matches!(output.dims(), [1, 1, 1, 1, 1, len] if len > 0) {
        return row(softmax, input.line([0; MAX_RANK])?, output.line([0; MAX_RANK])?);
    }
    output.line_starts().try_for_each(|start| row(softmax, input.line(start)?, output.line(start)?))
}

#[inline(never)]
fn of_int8<Y: Code>(softmax: &Softmax, input: Grid<'_, i8, 1>, output: GridMut<'_, Y, 1>) -> Option<()> {
    let codes = input.values().inspect(|_| keep_rolled!());
    let peak = codes.clone().max()?;
    let exponentials = codes.map(|code| exponential(softmax, i32::from(code) - i32::from(peak)));
    let (sum, halvings) = match size_of::<Y>() {
        1 => (saturated_sum(exponentials.clone()), 0),
        _ => halved_sum(exponentials.clone()),
    };

    // The peak alone adds 1, so the sum is (1 + fraction) * 2^doublings.
    let doublings = SUM_BITS.checked_sub(sum.leading_zeros())? + halvings;
    let reciprocal = reciprocal_of_one_plus((sum << sum.leading_zeros()) & i32::MAX);
    let to_steps = doublings + 31 - 8 * size_of::<Y>() as u32;
    output.fill_from(exponentials.map(|exp| {
        let steps = if to_steps < 32 { shift_right(multiply(reciprocal, exp), to_steps) } else { 0 };
        Y::saturate(steps + Y::LOWEST.cast_to::<i32>())
    }));
    Some(())
}

#[inline(never)]
fn logarithms(softmax: &Softmax, input: Grid<'_, i8, 1>, output: GridMut<'_, i8, 1>) -> Option<()> {
    /// From Q5 to the output's 16ths.
    const TO_STEPS: u32 = 22;
    /// In Q5.
    const LN_2: i32 = 46_516_320;

    let peak = input.values().max()?;
    let offsets = input.values().map(|code| i32::from(code) - i32::from(peak));
    let (sum, halvings) = halved_sum(offsets.clone().map(|offset| exponential(softmax, offset)));
    let log_of_sum = logarithm(sum).saturating_add(LN_2.saturating_mul(halvings as i32));
    output.fill_from(offsets.map(|offset| {
        if offset < -i32::from(softmax.radius) {
            return i8::MIN;
        }
        let log = softmax.to_exponent.apply(offset).saturating_sub(log_of_sum);
        i8::saturate(shift_right(log, TO_STEPS) + Softmax::LOG_OUTPUT.zero_point())
    }));
    Some(())
}

/// The exponential, in Q0, of an int8 code that is `offset` from its row's peak.
#[inline(never)]
fn exponential(softmax: &Softmax, offset: i32) -> i32 {
    if offset < -i32::from(softmax.radius) { 0 } else { exp_of_negative(softmax.to_exponent.apply(offset)) }
}

/// Saturating changes no int8 probability: past a sum of 512, they all round to zero.
#[inline(always)]
fn saturated_sum(exponentials: impl Iterator<Item = i32>) -> i32 {
    exponentials.fold(0, |sum, exp| sum.saturating_add(shift_right(exp, SUM_BITS)))
}

/// The sum, and how many times it was halved to fit. It takes a row of 4,096 values to need that.
#[inline(always)]
fn halved_sum(exponentials: impl Iterator<Item = i32>) -> (i32, u32) {
    let sum = exponentials.fold(0_u64, |sum, exp| sum.wrapping_add(shift_right(exp, SUM_BITS) as u64));
    let halvings = 33_u32.saturating_sub(sum.leading_zeros());
    ((sum >> halvings) as i32, halvings)
}

#[inline(never)]
fn of_int16(softmax: &Softmax, input: Grid<'_, i16, 1>, output: GridMut<'_, i16, 1>) -> Option<()> {
    let peak = input.values().max()?;
    let exponentials =
        input.values().map(|code| tabled_exponential(softmax, i32::from(code) - i32::from(peak)));
    let sum = exponentials.clone().fold(0, i32::saturating_add);

    // The sum's leading bits are 1 + x in 65536ths, and the table's codes have x = 1/2 at zero.
    let bits = sum.checked_ilog2()?;
    let reciprocal = RECIPROCAL.at(shift_right(sum << (30 - bits), 14) - (3 << 15));
    output.fill_from(exponentials.map(|exp| i16::saturate(shift_right(exp * reciprocal, bits))));
    Some(())
}

/// The exponential, in 32768ths, of an int16 code that is `offset` from its row's peak.
#[inline(never)]
fn tabled_exponential(softmax: &Softmax, offset: i32) -> i32 {
    EXPONENTIAL.at(softmax.to_exponent.apply(offset.max(-i32::from(softmax.radius))) + i32::from(i16::MAX))
}
