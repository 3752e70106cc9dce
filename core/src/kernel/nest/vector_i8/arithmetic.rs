//! Quantised products, squared differences and PReLU.

use super::vectors::{Vectors, uniform_table};
use super::{LANES, pairs};
use crate::call::{Merged, Operands};
use crate::op::{Arithmetic, ArithmeticCall, BoundArithmetic, Formula};
use crate::quant::Multiplier;
use crate::{DType, Host};

pub(crate) fn suits(bound: &BoundArithmetic) -> bool {
    let op = &bound.op().op;
    matches!(op.formula, Formula::Product(_) | Formula::SquaredDifference { .. } | Formula::Prelu { .. })
        && pairs::suits(bound)
        && !op.can_overflow(DType::I8)
}

#[inline(always)]
pub(crate) fn run<V: Vectors>(vectors: V, call: ArithmeticCall<'_, Host>) -> Option<()> {
    let Operands { op: Merged { op, .. }, inputs, output, .. } = call.open::<i8, i8>()?;
    let [a_zero, b_zero, output_zero] = op.zero_points;
    let (a_zero, b_zero, range) = (a_zero as i8, b_zero as i8, [output_zero, op.limits.min, op.limits.max]);
    pairs::run(&inputs, &output, &|lines, output| {
        vectors.enable(
            #[inline(always)]
            move || match op.formula {
                Formula::Product(to_output) => pairs::each_chunk(
                    vectors,
                    (lines, output),
                    range,
                    #[inline(always)]
                    move |[a, b]| {
                        let product = vectors.multiply(vectors.widen(a, a_zero, 1), vectors.widen(b, b_zero, 1));
                        scale(vectors, product, to_output)
                    },
                ),
                Formula::SquaredDifference { to_common: [from_a, from_b], to_output } => pairs::each_chunk(
                    vectors,
                    (lines, output),
                    range,
                    #[inline(always)]
                    move |[a, b]| {
                        let a = scale(vectors, vectors.widen(a, a_zero, 1 << Arithmetic::SQUARE_HEADROOM), from_a);
                        let b = scale(vectors, vectors.widen(b, b_zero, 1 << Arithmetic::SQUARE_HEADROOM), from_b);
                        let difference = vectors.subtract(a, b);
                        scale(vectors, vectors.multiply(difference, difference), to_output)
                    },
                ),
                // One of the two terms is zero in each lane.
                Formula::Prelu { positive, negative } => pairs::each_chunk(
                    vectors,
                    (lines, output),
                    range,
                    #[inline(always)]
                    move |[x, slope]| {
                        let (mut above, mut below) = (x, x);
                        each!(lane < LANES => { (above[lane], below[lane]) = (x[lane].max(a_zero), x[lane].min(a_zero)) });
                        let below = vectors.multiply(vectors.widen(below, a_zero, 1), vectors.widen(slope, b_zero, 1));
                        vectors.add(scale(vectors, vectors.widen(above, a_zero, 1), positive), scale(vectors, below, negative))
                    },
                ),
                _ => None,
            },
        )
    })
}

/// The optimiser takes the factors out of the loop.
#[inline(always)]
fn scale<V: Vectors>(vectors: V, values: V::Accumulators, multiplier: Multiplier) -> V::Accumulators {
    vectors.scale::<false>(values, &vectors.factors::<false>(&uniform_table(multiplier)))
}
