//! One step of one unit of an LSTM, in each precision.

use super::{GATES, Lstm, LstmScaling};
use crate::dtype::Real;
use crate::op::{Math, Summed};
use crate::quant::sigmoid::{self, TABLE};
use crate::quant::{Multiplier, limit};
use crate::{Code, Number};

/// Takes off a gate's 15 fraction bits.
pub(crate) const FRACTION: Multiplier = Multiplier { exponent: -14, ..Multiplier::HALF };
/// The table's steps in one of a gate's.
pub(crate) const STEPS: i32 = sigmoid::STEPS_IN_ONE >> 12;

/// The type of an [`Lstm`]'s hidden state: `i8`, `i16` or `f32`.
pub trait Recurrent: Number {
    /// The type of the cell state, and of the gates.
    type Cell: Number;
    /// The type of the recurrent weights.
    type Weight: Number;

    /// `total` plus this hidden value's product with `weight`.
    #[doc(hidden)]
    fn accumulate(self, zero_point: i32, weight: Self::Weight, total: Self::Wide) -> Self::Wide;

    /// Updates `cell` and gives the hidden value, from the input's shares and the recurrent totals.
    /// Integers need `SATURATES` if their scaling can overflow.
    #[doc(hidden)]
    fn advance<const SATURATES: bool>(
        lstm: &Lstm,
        shares: [Self::Cell; GATES],
        totals: [Self::Wide; GATES],
        cell: &mut Self::Cell,
    ) -> Option<Self>;
}

impl Lstm {
    /// The hidden state's.
    #[inline(always)]
    pub(crate) fn zero_point(&self) -> i32 {
        self.scaling.as_ref().map_or(0, |scaling| scaling.zero_point)
    }

    #[inline(never)]
    fn squash(&self, x: f32) -> f32 {
        self.activation.map_or_else(|| x.math(Math::Tanh), |activation| activation.apply(x))
    }
}

impl Recurrent for f32 {
    type Cell = f32;
    type Weight = f32;

    #[inline(always)]
    fn accumulate(self, _: i32, weight: f32, total: f32) -> f32 {
        total + self * weight
    }

    #[inline(always)]
    fn advance<const SATURATES: bool>(
        lstm: &Lstm,
        shares: [f32; GATES],
        totals: [f32; GATES],
        cell: &mut f32,
    ) -> Option<f32> {
        let [input, forget, candidate, output] = core::array::from_fn(|gate| shares[gate] + totals[gate]);
        let sum = forget.math(Math::Sigmoid) * *cell + input.math(Math::Sigmoid) * lstm.squash(candidate);
        *cell = limit(sum, -lstm.cell_clip, lstm.cell_clip);
        Some(lstm.squash(*cell) * output.math(Math::Sigmoid))
    }
}

macro_rules! quantized {
    ($($type:ty: $scale:ident),*) => {$(
        impl Recurrent for $type {
            type Cell = i16;
            type Weight = i8;

            #[inline(always)]
            fn accumulate(self, zero_point: i32, weight: i8, total: Self::Wide) -> Self::Wide {
                total.wrapping_add(Self::Wide::from((i32::from(self) - zero_point) * i32::from(weight)))
            }

            #[inline(always)]
            fn advance<const SATURATES: bool>(
                lstm: &Lstm,
                shares: [i16; GATES],
                totals: [Self::Wide; GATES],
                cell: &mut i16,
            ) -> Option<Self> {
                let scaling = lstm.scaling.as_ref()?;
                let mut gates = [0; GATES];
                each!(gate < GATES => {
                    let recurrent = i16::saturate(scaling.recurrent[gate].$scale::<SATURATES>(totals[gate]));
                    gates[gate] = shares[gate].saturating_add(recurrent);
                });
                Some(scaling.advance::<Self, SATURATES>(gates, cell))
            }
        }
    )*};
}

quantized!(i8: scale, i16: scale_wide);

impl LstmScaling {
    #[inline(always)]
    fn advance<T: Summed, const SATURATES: bool>(&self, gates: [i16; GATES], cell: &mut i16) -> T {
        let logistic = |x| i32::from(sigmoid::logistic(&TABLE, x));
        let tanh = |x| i32::from(sigmoid::tanh(&TABLE, x));

        let [input, forget, candidate, output] = gates.map(|gate| STEPS * i32::from(gate));
        let kept = i16::saturate(FRACTION.apply(logistic(forget) * i32::from(*cell)));
        let added = i16::saturate(self.to_cell.scale::<SATURATES>(logistic(input) * tanh(candidate)));
        let [lowest, highest] = self.cell_limits;
        *cell = kept.saturating_add(added).min(highest).max(lowest);

        let (steps, bits) = (STEPS * i32::from(*cell), self.cell_shift.unsigned_abs());
        let steps = match self.cell_shift {
            0.. => steps.wrapping_shl(bits),
            _ => (steps + (1_i32.wrapping_shl(bits) >> 1)).wrapping_shr(bits),
        };
        T::saturate(
            self.to_hidden.scale::<SATURATES>(tanh(steps) * logistic(output)).saturating_add(self.zero_point),
        )
    }
}
