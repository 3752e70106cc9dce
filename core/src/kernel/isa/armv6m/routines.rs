//! Addition without a long multiplication, which on these cores is a slow library call.

use crate::Host;
use crate::kernel::nest::add::{self, HighProduct};
use crate::kernel::nest::routines;
use crate::op::AddCall;

pub(crate) struct Routines;

impl routines::Routines for Routines {
    #[inline(always)]
    fn add(call: AddCall<'_, Host>) -> Option<()> {
        add::run::<Self>(call)
    }
}

impl HighProduct for Routines {
    #[inline(always)]
    fn rounded_high(value: i32, mantissa: i32) -> i32 {
        let [(value_top, value_bottom), (top, bottom)] =
            [value, mantissa].map(|word| (word >> 16, word & 0xffff));
        let carried = (value_bottom as u32 * bottom as u32) >> 16;
        let first = (value_bottom.wrapping_mul(top) as u32).wrapping_add(carried + (1 << 15));
        let second = value_top * bottom + (first & 0xffff) as i32;
        value_top * top + (first >> 16) as i32 + (second >> 16)
    }

    #[cfg(kernels = "armv6m")]
    #[inline(always)]
    fn add_first<const COARSE: i32>(
        op: &crate::op::Add,
        table: &[i32; 256],
        lines: &add::Lines<'_>,
    ) -> Option<usize> {
        use super::asm::add::{Frame, add};

        let (len, (addend, shift)) =
            (lines.adjacent_len().filter(|&len| len > 0)?, add::saturating_terms(op)?);
        let bytes = ([lines.coarse.as_ptr().cast_const(), lines.fine.as_ptr()], lines.output.as_ptr(), len);
        let frame = Frame::new(bytes, table, [op.to_output.mantissa, addend], shift);
        // SAFETY: all three lines are adjacent bytes, and have `len`.
        unsafe { add::<COARSE, { add::HEADROOM }>(&frame) };
        Some(len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_equals_the_long_product_at_the_ends_of_every_half() {
        let halves = [0, 1, 2, 0x3fff, 0x4000, 0x7ffe, 0x7fff, 0x8000, 0x8001, 0xa5c3, 0xfffe, 0xffff_u32];
        let words = || halves.into_iter().flat_map(|top| halves.map(|bottom| (top << 16 | bottom) as i32));
        for value in words() {
            for mantissa in words().filter(|&word| word >= 0) {
                let long = (i64::from(value) * i64::from(mantissa) + (1 << 31)) >> 32;
                assert_eq!(i64::from(Routines::rounded_high(value, mantissa)), long, "{value} by {mantissa}");
            }
        }
    }
}
