//! One pixel by four filters at a time. Every weight needs a load, so a multiply-add takes about 3.5 cycles.

use super::format::requantize::{OutputRange, accumulate};
use crate::kernel::nest::int8::scaling::SCALING_WORDS;
use crate::kernel::nest::int8::{LANES, Packed};
use crate::tensor::GridMut;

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
