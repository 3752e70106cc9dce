//! One row by pairs of filters.

use super::asm::filter_pairs;
use super::format::Thumb;
use super::format::requantize::{Range, requantize};
use crate::kernel::nest::int8::format::Header;
use crate::kernel::nest::int8::scalar::filter_pairs::{MicroKernels, Totals};
use crate::kernel::nest::int8::scaling::Scaling;

impl MicroKernels for Thumb {
    type Range = Range;

    #[inline(always)]
    unsafe fn accumulate(blocks: *const i32, values: *const i8, steps: usize, totals: &mut Totals) {
        // SAFETY: the caller's promise.
        unsafe { filter_pairs::accumulate(blocks, values, steps, totals) }
    }

    #[inline(always)]
    fn range(header: Header) -> Range {
        Range::new(header)
    }

    #[inline(always)]
    fn requantize(range: &Range, acc: i32, Scaling { mantissa, shift }: Scaling) -> i8 {
        (if acc < range.floor {
            range.zero_point
        } else {
            requantize(shift.into(), mantissa as u32, acc, range)
        }) as i8
    }
}
