//! The micro-kernel of one row by a panel.

use bytemuck::Pod;

use super::{GemvF32, HEADER_WORDS, PANEL, panel_words};
use crate::Host;
use crate::call::Operands;
use crate::kernel::nest::spec::{Scales, Spec};
use crate::kernel::nest::vector_f32::Vectors;
use crate::op::ConvCall;

/// No set has more vectors in a panel.
const MOST_VECTORS: usize = PANEL / 8;

/// A set that loads weights of type `W` as floats.
pub(crate) trait Widening<W>: Vectors {
    /// # Safety
    /// A weight for each lane may be read.
    unsafe fn load_weights(self, from: *const W) -> Self::Vector;
}

impl<I: Vectors> Widening<f32> for I {
    #[inline(always)]
    unsafe fn load_weights(self, from: *const f32) -> I::Vector {
        // SAFETY: the caller's promise.
        unsafe { self.load(from, None) }
    }
}

impl GemvF32 {
    /// `nest` calls [`multiply`](Self::multiply) with the type of the weights and the set's vectors.
    #[inline(always)]
    pub(crate) fn run(
        _: &Spec,
        _: Scales,
        call: ConvCall<'_, Host>,
        nest: impl FnOnce(ConvCall<'_, Host>) -> Option<()>,
    ) -> Option<()> {
        nest(call)
    }

    /// Weights of `f32` are scaled already, and give the matrix kernels' bits. Narrower ones leave that to the sum.
    #[inline(never)]
    pub(crate) fn multiply<W: Pod, I: Widening<W>>(call: ConvCall<'_, Host>, isa: I) -> Option<()> {
        let Operands { inputs: [input], output, packed, .. } = call.open::<f32, f32>()?;
        let (input, output) = (input.line([0; 4])?, output.line([0; 4])?.contiguous()?);
        let (&[low, high, ..], mut panels) =
            bytemuck::must_cast_slice::<_, f32>(packed).split_first_chunk::<HEADER_WORDS>()?;
        let (vectors, is_scaled) = (PANEL / I::LANES, size_of::<W>() < size_of::<f32>());
        isa.enable(
            #[inline(always)]
            || {
                for first in (0..output.len()).step_by(PANEL) {
                    let panel = panels.split_off(..panel_words(input.len(), size_of::<W>()))?;
                    let (biases, rest) = panel.split_first_chunk::<PANEL>()?;
                    let (scales, weights) = rest.split_first_chunk::<PANEL>()?;
                    let rows = bytemuck::must_cast_slice::<_, W>(weights).as_chunks::<PANEL>().0;
                    let mut accs = [isa.splat(0.0); MOST_VECTORS];
                    // SAFETY: each load is of a vector within a panel's row, and the copy is of results within the output.
                    unsafe {
                        if !is_scaled {
                            each!(index < vectors => { accs[index] = isa.load(biases.as_ptr().add(index * I::LANES), None) });
                        }
                        for (value, row) in input.values().zip(rows) {
                            let value = isa.splat(value);
                            each!(index < vectors => {
                                let weights = isa.load_weights(row.as_ptr().add(index * I::LANES));
                                accs[index] = isa.multiply_add(accs[index], weights, value);
                            });
                        }
                        each!(index < vectors => {
                            let (lane, mut acc) = (index * I::LANES, accs[index]);
                            if is_scaled {
                                let scaled = isa.multiply(acc, isa.load(scales.as_ptr().add(lane), None));
                                acc = isa.add(scaled, isa.load(biases.as_ptr().add(lane), None));
                            }
                            accs[index] = isa.limit(acc, isa.splat(low), isa.splat(high));
                        });
                        let (results, count) = (accs, PANEL.min(output.len() - first));
                        output.as_ptr().add(first).copy_from_nonoverlapping(results.as_ptr().cast(), count);
                    }
                }
                Some(())
            },
        )
    }
}
