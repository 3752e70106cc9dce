//! The inner loop of a dense layer whose weights stay int4. Each becomes the upper half of an int8, so the accumulators
//! are 16 times too large until the end.

use bytemuck::{Pod, Zeroable, must_cast as cast};

use crate::kernel::nest::vector_i8::format::Format;
use crate::kernel::nest::vector_i8::lanes::{Lanes, lanewise};
use crate::kernel::nest::vector_i8::products::{Panels, Products};
use crate::kernel::nest::vector_i8::vectors::Vectors;

/// For a filter of one run, and accumulators that start from zero.
pub(super) struct Nibbles;

impl<V: Vectors> Products<V> for Nibbles {
    type Value = V::Value;

    const IS_DENSE: bool = true;

    fn reach(format: &Format) -> usize {
        format.padded_len
    }

    #[inline(always)]
    unsafe fn add<const P: usize, const N: usize>(
        vectors: V,
        accs: &mut [[V::Accumulators; P]; N],
        windows: [*const V::Value; P],
        panels: &Panels<'_, N>,
    ) -> Option<()> {
        const { assert!(P == 1, "several pixels may need their accumulators reordered") };
        let (pairs, &run) =
            (panels.padded_len / (2 * size_of::<V::Step>() / size_of::<V::Value>()), panels.runs.first()?);
        let mut weights: [&[V::Weights]; N] = [&[]; N];
        each!(panel < N => { weights[panel] = bytemuck::try_cast_slice(panels.weights[panel]).ok()?.get(..pairs)? });
        each!(pair < pairs => {
            each!(half < 2 => {
                let mut values = [V::Step::zeroed(); P];
                // SAFETY: the steps cover no more than `padded_len` values, which is the reach.
                values[0] = unsafe { windows[0].add(run as usize).cast::<V::Step>().add(2 * pair + half).read_unaligned() };
                each!(panel < N => { vectors.dense(&mut accs[panel], values, &raised(*weights[panel].get(pair)?, 4 - 4 * half)) });
            });
        });
        each!(panel < N => {
            let sums: Lanes = cast(accs[panel][0]);
            accs[panel][0] = vectors.load(&lanewise(|lane| sums[lane] >> 4));
        });
        Some(())
    }
}

/// The upper halves of the bytes, once they are shifted left.
#[inline(always)]
fn raised<W: Pod>(mut weights: W, shift: usize) -> W {
    let words = bytemuck::bytes_of_mut(&mut weights).as_chunks_mut().0;
    each!(index < words.len() => { words[index] = (u32::from_le_bytes(words[index]) << shift & 0xf0f0_f0f0).to_le_bytes() });
    weights
}
