//! The recurrence of an LSTM.

use super::{GATES, LstmCall, Recurrent};
use crate::Host;
use crate::layout::indices;

#[inline(never)]
pub(crate) fn reference<T: Recurrent>(call: LstmCall<'_, Host>) -> Option<()> {
    let (lstm, output) = (call.bound().op(), call.output::<T>()?);
    let (gates, weights) = (call.input::<T::Cell>(0)?, call.input::<T::Weight>(1)?);
    let (hidden, cells) = (call.updated::<T>(2)?, call.updated::<T::Cell>(3)?);
    let [steps, batch, units] = output.dims();
    for [time, row] in indices([steps, batch]) {
        for unit in 0..units {
            let (mut shares, mut totals) = ([T::Cell::default(); GATES], [T::Wide::default(); GATES]);
            for (gate, (share, total)) in shares.iter_mut().zip(&mut totals).enumerate() {
                *share = gates.get([time, row, gate * units + unit])?;
                for k in 0..units {
                    let weight = weights.get([0, gate * units + unit, k])?;
                    *total = hidden.get([0, row, k])?.accumulate(lstm.zero_point(), weight, *total);
                }
            }
            let mut cell = cells.get([0, row, unit])?;
            output.set([time, row, unit], T::advance::<true>(lstm, shares, totals, &mut cell)?)?;
            cells.set([0, row, unit], cell)?;
        }
        for unit in 0..units {
            hidden.set([0, row, unit], output.get([time, row, unit])?)?;
        }
    }
    Some(())
}
