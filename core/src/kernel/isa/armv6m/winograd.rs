//! Hands Winograd's tiles to the assembly.

use super::asm::Frame;
use super::asm::winograd::{Tiles, multiply, transform};
use super::format::Thumb;
use super::format::requantize::Range;
use crate::kernel::nest::int8::scalar::winograd::{MicroKernels, Operands, TILES};
use crate::kernel::nest::int8::winograd::CELLS;

impl MicroKernels for Thumb {
    #[inline(always)]
    unsafe fn transform(operands: &Operands<i32>, cells: &[*const i8; CELLS], slot: usize) {
        // SAFETY: the caller's promise, and the values have a word for each cell, channel and slot.
        unsafe { transform(cells, operands.values.add(slot), operands.channels) }
    }

    #[inline(never)]
    unsafe fn multiply(operands: &Operands<i32>, outputs: &[[*mut i8; 4]]) {
        let &Operands { panels, filters, values, channels, sums, header } = operands;
        let own = Tiles {
            cell_bytes: 4 * TILES * channels,
            sums,
            filter: 0,
            filters,
            outputs: outputs.as_ptr().cast(),
            output_bytes: size_of_val(outputs),
        };
        let (source, source_end) = (values.cast(), values.wrapping_add(CELLS * TILES * channels).cast());
        // SAFETY: the caller's promise, and the operands were measured.
        unsafe { multiply(Frame { panels, source, source_end, range: Range::new(header), own }) }
    }
}
