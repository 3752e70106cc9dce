//! The matrix product of paired pixels, behind checks of everything that the routine relies on.

use super::asm::pairs::{self, Frame};
use super::format::RiscV;
use super::format::pairs::{FILTERS, PIXELS, half_panel_words};
use super::format::requantize::OutputRange;
use crate::kernel::nest::int8::gemm::Filters;
use crate::kernel::nest::int8::scalar::pixel_pairs::{MicroKernels, Pair};

/// The words of a tile are `[tap][pair]`.
const PAIRS: usize = PIXELS / 2;

impl MicroKernels<PIXELS> for RiscV {
    type Group<'a> = Frame;

    const HAS_SINGLES: bool = false;

    #[inline(always)]
    fn group(Filters { packed, conv, .. }: Filters<'_>) -> Option<Frame> {
        // Binding keeps these above zero, and their product far from overflow.
        let (channels, steps) = (conv.group_filters, conv.depth().div_ceil(4));
        let panels = packed.panels.get(..channels.div_ceil(FILTERS) * half_panel_words(steps))?.as_ptr();
        let is_relu = (packed.header.clamp.min == packed.header.output_zero_point).into();
        Some(Frame { panels, channels, steps, range: OutputRange::new(packed.header), is_relu })
    }

    #[inline(never)]
    unsafe fn spread(&Pair { mut starts, len, rows, row_step }: &Pair, tile: *mut i32, index: usize) {
        // SAFETY: the loops go over each row's values once, and the tile has a word for each.
        unsafe {
            let (mut word, tile_end) = (tile.add(index), tile.wrapping_add(index + PAIRS * len * rows));
            while word != tile_end {
                let ([mut low, mut high], fours_end) = (starts, starts[0].add(len & !3));
                let mut spread = |low: *const i8, high: *const i8, at: usize| {
                    // Volatile reads keep the loops from being unrolled further.
                    let [low, high] = [low, high].map(|row| i32::from(row.add(at).read_volatile()));
                    word.write(low + (high << 16));
                    word = word.wrapping_add(PAIRS);
                };
                while low != fours_end {
                    unrolled!(at < 4 => { spread(low, high, at) });
                    (low, high) = (low.add(4), high.add(4));
                }
                while low != starts[0].add(len) {
                    spread(low, high, 0);
                    (low, high) = (low.add(1), high.add(1));
                }
                starts = starts.map(|start| start.wrapping_offset(row_step));
            }
        }
    }

    #[inline(always)]
    unsafe fn multiply(frame: &Frame, tile: &[i32], outputs: &[*mut i8; PIXELS]) -> Option<()> {
        // SAFETY: the panels were measured for the frame, and so is the tile. The caller answers for the outputs.
        unsafe { pairs::multiply(frame, tile.get(..4 * PAIRS * frame.steps)?.as_ptr(), outputs) };
        Some(())
    }
}
