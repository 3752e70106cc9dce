//! How the mixed-precision micro-kernels want their weights: a vector of each filter in turn.

use crate::kernel::nest::int8::LANES;
use crate::kernel::nest::mixed::Packing;

pub(super) struct MicroKernels;

impl Packing for MicroKernels {
    const CHUNKS: [usize; 2] = [16, 8];

    fn position(bits: usize, chunk: usize, [lane, tap]: [usize; 2]) -> usize {
        let (first, within) = (tap & !(chunk - 1), tap & (chunk - 1));
        // The nibbles of two filters share their bytes.
        let in_chunk =
            if bits == 8 { lane * chunk + within } else { (lane / 2 * chunk + within) * 2 + lane % 2 };
        first * LANES + in_chunk
    }
}
