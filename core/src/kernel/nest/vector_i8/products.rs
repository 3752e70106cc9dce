//! The inner loops of dense and depthwise layers. They count with `each!`, since an adaptor that is not inlined
//! puts the accumulators in memory.

use bytemuck::{Pod, Zeroable};

use super::LANES;
use super::format::Format;
use super::vectors::Vectors;

/// The accumulators of a dense or a depthwise layer.
pub(super) trait Products<V: Vectors> {
    /// The type of the input tile.
    type Value: Pod + From<i8> + Into<i32>;

    /// Whether every panel meets the same values. The weights then still have their zero point.
    const IS_DENSE: bool;

    /// How many values [`add`](Self::add) may read from the start of a run.
    fn reach(format: &Format) -> usize;

    /// Adds each window's products with each panel.
    ///
    /// # Safety
    /// From each window, [`reach`](Self::reach) values must be readable at each of `runs`. The panels must
    /// be that format's.
    unsafe fn add<const P: usize, const N: usize>(
        vectors: V,
        accs: &mut [[V::Accumulators; P]; N],
        windows: [*const Self::Value; P],
        panels: &Panels<'_, N>,
    ) -> Option<()>;
}

/// The weights of neighbouring panels, with what says which values they meet.
pub(super) struct Panels<'a, const N: usize> {
    pub(super) weights: [&'a [i32]; N],
    pub(super) runs: &'a [u32],
    pub(super) padded_len: usize,
    /// Their lowest filter: a multiple of [`LANES`]. Each panel starts below the format's `group_filters`.
    pub(super) first: usize,
}

pub(super) struct Dense;

impl<V: Vectors> Products<V> for Dense {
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
        let steps = panels.padded_len / (size_of::<V::Step>() / size_of::<V::Value>());
        let mut rest: [&[V::Weights]; N] = [&[]; N];
        each!(panel < N => { rest[panel] = bytemuck::try_cast_slice(panels.weights[panel]).ok()? });
        each!(panel < N => { vectors.reorder(&mut accs[panel]) });
        for &run in panels.runs {
            let mut weights = rest;
            each!(panel < N => { weights[panel] = rest[panel].split_off(..steps)? });
            each!(step < steps => {
                let mut values = [V::Step::zeroed(); P];
                each!(pixel < P => {
                    // SAFETY: the steps of a run cover no more than `padded_len` values, which is the reach.
                    values[pixel] =
                        unsafe { windows[pixel].add(run as usize).cast::<V::Step>().add(step).read_unaligned() };
                });
                each!(panel < N => { vectors.dense(&mut accs[panel], values, weights[panel].get(step)?) });
            });
        }
        each!(panel < N => { vectors.reorder(&mut accs[panel]) });
        Some(())
    }
}

pub(super) struct Depthwise;

impl<V: Vectors> Products<V> for Depthwise {
    type Value = i16;

    const IS_DENSE: bool = false;

    fn reach(format: &Format) -> usize {
        format.group_filters.next_multiple_of(LANES)
    }

    #[inline(always)]
    unsafe fn add<const P: usize, const N: usize>(
        vectors: V,
        accs: &mut [[V::Accumulators; P]; N],
        windows: [*const i16; P],
        panels: &Panels<'_, N>,
    ) -> Option<()> {
        each!(panel < N => {
            let weights = bytemuck::must_cast_slice::<_, i16>(panels.weights[panel]).as_chunks().0;
            for (pair, weights) in panels.runs.as_chunks::<2>().0.iter().zip(weights) {
                each!(pixel < P => {
                    // SAFETY: the panel's lanes end within the reach.
                    let taps = unsafe {
                        let lanes = windows[pixel].add(panels.first + panel * LANES);
                        [*lanes.add(pair[0] as usize).cast(), *lanes.add(pair[1] as usize).cast()]
                    };
                    accs[panel][pixel] = vectors.depthwise(accs[panel][pixel], taps, weights);
                });
            }
        });
        Some(())
    }
}
