//! One pixel by four filters at a time, at 3.5 cycles a multiply-add, or by eight in pairs, at 2.4 and up.

use super::format::RiscV;
use super::format::requantize::{OutputRange, accumulate};
use crate::kernel::nest::int8::format::Header;
use crate::kernel::nest::int8::scalar::WORD_OFFSET;
use crate::kernel::nest::int8::scalar::filter_pairs::{
    BLOCK_STEPS, EVEN_BYTES, MicroKernels, ODD_OFFSET, QUADS, Totals,
};
use crate::kernel::nest::int8::scaling::{SCALING_WORDS, Scaling};
use crate::kernel::nest::int8::{LANES, Layer, Packed};
use crate::tensor::GridMut;

/// Runs a layer of one row, which needs none of the loops over patches.
pub(super) fn run(layer: &mut Layer<'_>) -> Option<()> {
    let (input, output) = (layer.input.line([0; 4])?.contiguous()?, layer.output.line([0; 4])?);
    // SAFETY: the input has those values.
    unsafe { multiply(&layer.packed, input.as_ptr(), input.len(), &output) }
}

/// Computes every channel of a pixel.
///
/// # Safety
/// `patch` has `depth` values.
#[inline(never)]
pub(super) unsafe fn multiply(
    packed: &Packed<'_>,
    patch: *const i8,
    depth: usize,
    output: &GridMut<'_, i8, 1>,
) -> Option<()> {
    let (range, mut panels) = (OutputRange::new(packed.header), packed.panels);
    let shared = packed.table.first_chunk::<SCALING_WORDS>();
    let mut channel = 0;
    while channel < output.len() {
        let (biases, rest) = panels.split_first_chunk()?;
        let (taps, rest) = rest.split_at_checked(depth)?;
        let scalings;
        (scalings, panels) = shared.map(|shared| (shared, rest)).or_else(|| rest.split_first_chunk())?;

        let mut accs = *biases;
        let mut values = patch;
        for taps in bytemuck::cast_slice::<_, [i8; LANES]>(taps).as_chunks::<4>().0 {
            for weights in taps {
                // SAFETY: the patch has a value for each tap.
                let value = unsafe { values.read() };
                accumulate(&mut accs, weights, |_| value);
                values = values.wrapping_add(1);
            }
        }
        range.store(&{ accs }, scalings, &output.narrow(0, channel, LANES.min(output.len() - channel))?);
        channel += LANES;
    }
    Some(())
}

impl MicroKernels for RiscV {
    type Range = OutputRange;

    #[inline(never)]
    unsafe fn accumulate(mut blocks: *const i32, mut values: *const i8, mut steps: usize, to: &mut Totals) {
        let mut totals = Totals::default();
        while steps > 0 {
            let spare = BLOCK_STEPS.saturating_sub(steps);
            // SAFETY: another block starts here. Its last step ends a run, whatever the word says.
            let mut ends = (unsafe { blocks.read() } | 1) << spare;
            (blocks, steps) = (blocks.wrapping_add(1), steps.saturating_sub(BLOCK_STEPS));
            while ends != 0 {
                let (mut sums, mut value_sum) = ([[WORD_OFFSET, ODD_OFFSET]; QUADS], 0);
                loop {
                    unrolled!(tap < 2 => {
                        // SAFETY: the block has a step for each bit down to the last that is set.
                        let (value, words) = unsafe { (i32::from(values.add(tap).read()), blocks.add(QUADS * tap)) };
                        value_sum += value;
                        unrolled!(quad < QUADS => {
                            // SAFETY: a tap has a word for each quad.
                            let (word, [even, odd]) = (unsafe { words.add(quad).read() }, sums[quad]);
                            sums[quad] = [
                                even.wrapping_add(value.wrapping_mul(word & EVEN_BYTES)),
                                odd.wrapping_add(value.wrapping_mul(top(word, 24))),
                            ];
                        });
                    });
                    (blocks, values) = (blocks.wrapping_add(2 * QUADS), values.wrapping_add(2));
                    if ends < 0 {
                        break;
                    }
                    ends <<= 1;
                }
                ends <<= 1;
                unrolled!(quad < QUADS => {
                    let ([even, odd], [evens, odds]) = (sums[quad], &mut totals[quad]);
                    let third = split(even.wrapping_sub(value_sum.wrapping_mul(0x80_0080)), evens);
                    split(odd.wrapping_sub(value_sum.wrapping_mul(0x80_8080)).wrapping_sub(third << 8), odds);
                });
            }
        }
        *to = totals;
    }

    #[inline(always)]
    fn range(header: Header) -> OutputRange {
        OutputRange::new(header)
    }

    #[inline(always)]
    fn requantize(range: &OutputRange, acc: i32, scaling: Scaling) -> i8 {
        range.apply(acc, scaling)
    }
}

/// The top `bits` of a word, unsigned.
#[inline(always)]
fn top(word: i32, bits: u32) -> i32 {
    (word as u32 >> (32 - bits)) as i32
}

/// Adds a sum and its top half to their totals, and gives the top half.
#[inline(always)]
fn split(sum: i32, [words, tops]: &mut [i32; 2]) -> i32 {
    (*words, *tops) = (words.wrapping_add(sum), tops.wrapping_add(top(sum, 16)));
    top(sum, 16)
}
