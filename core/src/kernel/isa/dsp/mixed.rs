//! How the mixed-precision micro-kernels want their weights.

use crate::kernel::nest::int8::LANES;
use crate::kernel::nest::mixed::Packing;

pub(super) struct MicroKernels;

impl Packing for MicroKernels {
    const CHUNKS: [usize; 2] = [8, 8];
    const WIDENS_PATCHES: bool = true;
    const TAKES_SYMMETRIC_INT8: bool = true;

    fn position(bits: usize, _: usize, [lane, tap]: [usize; 2]) -> usize {
        // `sxtb16` takes every other byte of a word, and makes a pair of taps of them.
        if bits == 8 { (tap / 2 * 2 + lane / 2) * 4 + tap % 2 * 2 + lane % 2 } else { tap * LANES + lane }
    }
}
