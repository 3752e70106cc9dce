//! Winograd's input transform, and the loop over panels.

use super::asm::winograd::{products, store};
use super::format::RiscV;
use super::format::requantize::OutputRange;
use crate::kernel::nest::int8::LANES;
use crate::kernel::nest::int8::scalar::winograd::{MicroKernels, Operands, Parameters, TILES};
use crate::kernel::nest::int8::winograd::CELLS;

impl MicroKernels for RiscV {
    #[inline(never)]
    unsafe fn transform(operands: &Operands<i16>, cells: &[*const i8; CELLS], slot: usize) {
        let transform = |[a, b, c, d]: [i32; 4]| [a - c, b + c, c - b, b - d];
        let (values, cells) = (operands.values, *cells);
        for channel in 0..operands.channels {
            // SAFETY: each cell has the channel, and the values have a halfword for each channel, cell and slot.
            unsafe {
                let value = |cell: usize| i32::from(cells[cell].add(channel).read());
                let row =
                    |first| transform([value(first), value(first + 1), value(first + 2), value(first + 3)]);
                let (rows, values) =
                    ([row(0), row(4), row(8), row(12)], values.add(CELLS * TILES * channel + slot));
                unrolled!(column < 4 => {
                    let cells = transform([rows[0][column], rows[1][column], rows[2][column], rows[3][column]]);
                    unrolled!(row < 4 => { values.add(TILES * (4 * row + column)).write(cells[row] as i16) });
                });
            }
        }
    }

    #[inline(never)]
    unsafe fn multiply(operands: &Operands<i16>, outputs: &[[*mut i8; 4]]) {
        let &Operands { mut panels, filters, values, channels, sums, header } = operands;
        let (range, mut filter) = (OutputRange::new(header), 0);
        while filter < filters {
            // SAFETY: the operands were measured, and each output has a byte for each filter.
            unsafe {
                if filter.is_multiple_of(LANES) {
                    products(panels, values, channels, sums);
                    panels = panels.add(LANES * CELLS / 2 * channels);
                }
                store(&range, &*panels.cast(), sums.add(filter % LANES * TILES), outputs, filter);
                panels = panels.byte_add(size_of::<Parameters>());
            }
            filter += 1;
        }
    }
}
