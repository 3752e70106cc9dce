//! The recurrence of a quantised LSTM, [`LANES`] units at a time.

use bytemuck::Pod;

use super::LANES;
use super::lanes::{self, Lanes, lanewise, scaled};
use super::unpacked::{self, RowProducts};
use super::vectors::{DotProducts, Vectors, uniform_table};
use crate::layout::indices;
use crate::op::{BoundLstm, GATES, LstmCall, LstmScaling};
use crate::quant::{Multiplier, sigmoid};
use crate::{Code, DType, Host};

/// With fewer, most lanes would be idle.
const LEAST_UNITS: usize = 6;
/// The sigmoid table's steps in one of a gate's.
const STEPS: i32 = sigmoid::STEPS_IN_ONE >> 12;

pub(crate) fn suits(bound: &BoundLstm) -> bool {
    let (weights, output) = (&bound.inputs()[1], bound.output());
    bound
        .op()
        .scaling
        .as_ref()
        .is_some_and(|it| !it.can_overflow && (output.dtype() == DType::I8 || it.zero_point == 0))
        && output.layout().dims()[2] >= LEAST_UNITS
        && unpacked::suits(weights)
}

#[inline(always)]
pub(crate) fn run(vectors: impl DotProducts, call: LstmCall<'_, Host>) -> Option<()> {
    if call.bound().output().dtype() == DType::I8 {
        recur::<_, i8>(vectors, call)
    } else {
        recur::<_, i16>(vectors, call)
    }
}

fn recur<V: DotProducts, T: Code + Pod + Into<i32>>(vectors: V, call: LstmCall<'_, Host>) -> Option<()> {
    let (scaling, outputs) = (call.bound().op().scaling.as_ref()?, call.output::<T>()?);
    let (shares, weights) = (call.input::<i16>(0)?, call.input::<i8>(1)?.at(0)?);
    let (states, cells) = (call.updated::<T>(2)?.at(0)?, call.updated::<i16>(3)?.at(0)?);
    let ([steps, batch, units], mut products) = (outputs.dims(), RowProducts::new(vectors, weights)?);
    vectors.enable(
        #[inline(always)]
        || {
            let unit = Unit::new(vectors, scaling);
            for [row, time] in indices([batch, steps]) {
                let (hidden, cells) = (states.at(row)?, cells.at(row)?);
                let (shares, output) = (shares.at(time)?.at(row)?, outputs.at(time)?.at(row)?);
                products.set_line(hidden.read_only(), scaling.zero_point)?;
                for first in (0..units).step_by(LANES) {
                    let (count, mut gates) = (LANES.min(units - first), [[0; LANES]; GATES]);
                    each!(gate < GATES => {
                        let first = gate * units + first;
                        let recurrent = if T::DTYPE == DType::I8 {
                            scaled(vectors, products.totals(first, count)?, &unit.recurrent[gate])
                        } else {
                            let totals = products.wide_totals(first, count)?;
                            lanewise(|lane| scaling.recurrent[gate].apply_wide(totals[lane]))
                        };
                        let shares = lanes::load(shares, first)?;
                        gates[gate] = lanewise(|lane| STEPS * saturated(shares[lane] + saturated(recurrent[lane])));
                    });
                    let (cell, steps) = unit.advance(&gates, lanes::load(cells.read_only(), first)?);
                    let values = lanewise(|lane| T::saturate(steps[lane].saturating_add(scaling.zero_point)));
                    lanes::store(cells, first, lanewise(|lane| cell[lane] as i16))?;
                    lanes::store(hidden, first, values)?;
                    lanes::store(output, first, values)?;
                }
            }
            Some(())
        },
    )
}

/// An LSTM's scaling, in the form that vectors take.
struct Unit<'a, V: Vectors> {
    vectors: V,
    scaling: &'a LstmScaling,
    recurrent: [V::Factors; GATES],
    fraction: V::Factors,
    to_cell: V::Factors,
    to_hidden: V::Factors,
}

impl<'a, V: Vectors> Unit<'a, V> {
    #[inline(always)]
    fn new(vectors: V, scaling: &'a LstmScaling) -> Self {
        /// Takes off a gate's 15 fraction bits.
        const FRACTION: Multiplier = Multiplier { exponent: -14, ..Multiplier::HALF };
        let fraction = vectors.factors::<false>(&uniform_table(FRACTION));
        let mut recurrent = [fraction; GATES];
        each!(gate < GATES => { recurrent[gate] = vectors.factors::<false>(&uniform_table(scaling.recurrent[gate])) });
        Self {
            vectors,
            scaling,
            recurrent,
            fraction,
            to_cell: vectors.factors::<false>(&uniform_table(scaling.to_cell)),
            to_hidden: vectors.factors::<false>(&uniform_table(scaling.to_hidden)),
        }
    }

    /// The new cell, and the hidden state's steps. The gates are in the table's steps.
    #[inline(always)]
    fn advance(&self, [input, forget, candidate, output]: &[Lanes; GATES], cell: Lanes) -> (Lanes, Lanes) {
        let (vectors, &LstmScaling { cell_shift, cell_limits: [lowest, highest], .. }) =
            (self.vectors, self.scaling);
        let kept = scaled(vectors, product(logistic(forget), cell), &self.fraction);
        let added = scaled(vectors, product(logistic(input), tanh(candidate)), &self.to_cell);
        let cell = lanewise(|lane| {
            (saturated(kept[lane]) + saturated(added[lane])).min(highest.into()).max(lowest.into())
        });

        let (left, right) = (cell_shift.max(0) as u32, cell_shift.min(0).unsigned_abs());
        let half = 1_i32.wrapping_shl(right) >> 1;
        let steps =
            lanewise(|lane| (STEPS * cell[lane]).wrapping_shl(left).wrapping_add(half).wrapping_shr(right));
        (cell, scaled(vectors, product(tanh(&steps), logistic(output)), &self.to_hidden))
    }
}

#[inline(always)]
fn saturated(value: i32) -> i32 {
    value.clamp(i16::MIN.into(), i16::MAX.into())
}

#[inline(always)]
fn product(a: Lanes, b: Lanes) -> Lanes {
    lanewise(|lane| a[lane] * b[lane])
}

/// For each entry of the sigmoid table, its value in the lower half and the rise to the next in the upper, so that one
/// load gets both. From the last entry on, the value is `last`.
const fn segments(last: u32) -> [u32; 256] {
    let mut segments = [last; 256];
    each!(index < 255 => {
        let (low, high) = (sigmoid::TABLE[index].cast_unsigned(), sigmoid::TABLE[index + 1].cast_unsigned());
        segments[index] = low as u32 | ((high - low) as u32) << 16;
    });
    segments
}

/// The table at each lane's magnitude, which has `BITS` fraction bits. The result gains those.
#[inline(always)]
fn interpolate<const BITS: u32>(segments: &[u32; 256], x: &Lanes) -> Lanes {
    let indices = lanewise(|lane| (x[lane].unsigned_abs() >> BITS).min(255));
    let segments = lanewise(|lane| segments[indices[lane] as usize % 256]);
    lanewise(|lane| {
        let (low, rise) = (segments[lane] & 0xffff, segments[lane] >> 16);
        ((low << BITS) + x[lane].unsigned_abs() % (1 << BITS) * rise).cast_signed()
    })
}

/// As [`sigmoid::logistic`].
#[inline(always)]
fn logistic(x: &Lanes) -> Lanes {
    static SEGMENTS: [u32; 256] = segments(0xfffe);
    let values = interpolate::<9>(&SEGMENTS, x);
    lanewise(|lane| ((values[lane] ^ x[lane] >> 31 & ((1 << 25) - 1)) + (1 << 9)) >> 10)
}

/// As [`sigmoid::tanh`].
#[inline(always)]
fn tanh(x: &Lanes) -> Lanes {
    static SEGMENTS: [u32; 256] = segments(0xffff);
    let values = interpolate::<8>(&SEGMENTS, x);
    lanewise(|lane| (((values[lane] - (1 << 23)) ^ x[lane] >> 31) + (1 << 7)) >> 8)
}
