//! The recurrent product of an int8 LSTM.

use super::asm::gates::{Frame, multiply};
use crate::kernel::nest::lstm::Product;
use crate::op::{GATES, Recurrent};
use crate::tensor::Grid;

/// Takes adjacent values four at a time.
pub(crate) struct ByWords;

impl Product<i8> for ByWords {
    #[inline(always)]
    fn totals(hidden: Grid<'_, i8, 1>, zero_point: i32, rows: Grid<'_, i8, 2>) -> Option<[i32; GATES]> {
        let (hidden, len, step) = (hidden.contiguous()?, hidden.len(), rows.strides()[0]);
        let first_row = rows.at(0)?.contiguous().filter(|_| rows.dims() == [GATES, len])?;
        let (mut totals, whole) = ([0; GATES], len / 4 * 4);
        if whole > 0 {
            let frame = Frame {
                values: hidden.as_ptr(),
                first_row: first_row.as_ptr(),
                steps: [step, step.wrapping_mul(3)],
                offsets: bytemuck::cast([zero_point.wrapping_neg() as i16; 2]),
                end: hidden.as_ptr().wrapping_add(whole),
            };
            // SAFETY: the values and four rows are adjacent, and have at least that many whole words.
            unsafe { multiply(&frame, &mut totals) };
        }
        for k in whole..len {
            keep_rolled!();
            let value = hidden.get([k])?;
            each!(gate < GATES => { totals[gate] = value.accumulate(zero_point, rows.get([gate, k])?, totals[gate]) });
        }
        Some(totals)
    }
}
