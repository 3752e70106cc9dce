//! A fully connected layer on one row of floats. It uses each weight once, so reading them is most of its time: they stay
//! int8 or float16, and are widened in registers.
//!
//! The packed form is the activation's limits in a cache line, and then panels of [`PANEL`] filters: their biases, their
//! scales, and their weights input by input.

#[cfg(float_vectors)]
mod nest;

#[cfg(float_vectors)]
pub(crate) use self::nest::Widening;
use crate::DType::{F16, F32, I4, I8};
use crate::call::Overlap;
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Scales, Spec};
use crate::op::{BoundConv, CheckedWeights, Needs};
use crate::{Element, ViewMut};

/// So many that no multiply-add waits for the one before.
pub(crate) const PANEL: usize = 64;
const HEADER_WORDS: usize = 16;

/// The family. A row for int8 takes int4 too, and one for `f32` takes float16.
pub(crate) struct GemvF32;

const fn panel_words(depth: usize, weight_bytes: usize) -> usize {
    2 * PANEL + depth * (PANEL * weight_bytes / 4)
}

impl GemvF32 {
    pub(crate) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        let (conv, weights, [input, stored, _]) = (problem.conv.op(), problem.weights, problem.dtypes());
        let fills_panels = 4 * conv.filters() >= 3 * conv.filters().next_multiple_of(PANEL);
        let holds_weights = match (spec.weights, stored) {
            (I8, I4 | I8) => weights.zero_point() == 0,
            (F16 | F32, F16) | (F32, F32) => true,
            _ => false,
        };
        (input == F32
            && problem.is_one_row()
            && fills_panels
            && holds_weights
            && problem.writes_all_adjacent())
        .then_some(Scales::PerChannel)
    }

    pub(crate) const fn attach(spec: &Spec, conv: BoundConv) -> BoundConv {
        let panel_bytes = panel_words(conv.op().depth(), spec.weights.size()).saturating_mul(4);
        let bytes = conv.op().filters().div_ceil(PANEL).saturating_mul(panel_bytes);
        conv.for_kernel(Needs::new(bytes.saturating_add(4 * HEADER_WORDS), 0), [Overlap::Never])
    }

    pub(crate) fn pack(
        spec: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        words.fill(0);
        let (depth, floats) = (conv.op().depth(), bytemuck::must_cast_slice_mut::<_, f32>(words));
        let (header, panels) = floats.split_at_mut_checked(HEADER_WORDS)?;
        *header.first_chunk_mut()? = <[f32; 2]>::from(weights.activation().limits());
        for filter in 0..conv.op().filters() {
            let panel = panels.get_mut(filter / PANEL * panel_words(depth, spec.weights.size())..)?;
            let (lane, (biases, rest)) = (filter % PANEL, panel.split_first_chunk_mut::<PANEL>()?);
            let (scales, slots) = rest.split_first_chunk_mut::<PANEL>()?;
            // Accumulators may start from the bias. `Reference`'s start from zero, which loses the sign of a zero.
            (biases[lane], scales[lane]) = (0.0 + weights.float_bias(filter), weights.scale(filter)?);
            match (spec.weights, weights.int8_tap(filter, [0, 0])) {
                (I8, Some(line)) => fill_lane(slots, lane, line.values()),
                (I8, None) => fill_lane(slots, lane, weights.filter(filter)),
                (F16, _) => fill_lane(slots, lane, weights.filter_bits(filter).map(|bits| bits as i16)),
                _ => weights.write_real_filter(
                    filter,
                    ViewMut::from(slots).grid_mut().select(0, lane, depth, PANEL)?,
                )?,
            }
        }
        Some(())
    }
}

fn fill_lane<W: Element + bytemuck::Pod>(slots: &mut [f32], lane: usize, weights: impl Iterator<Item = W>) {
    let rows = bytemuck::must_cast_slice_mut::<_, W>(slots).as_chunks_mut::<PANEL>().0;
    rows.iter_mut().zip(weights).for_each(|(row, weight)| row[lane % PANEL] = weight);
}
