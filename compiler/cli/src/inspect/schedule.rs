//! What the schedule has chosen: streaming, and what it has given up for the budgets.

use std::ops::Range;

use serde::Serialize;
use tensorlet_compiler::{Layer, Model, Plan, StreamedInput};

/// Layers that take turns on bands of rows.
#[derive(Serialize)]
pub struct Bands {
    pub first_layer: usize,
    pub last_layer: usize,
    /// What the last operator among them writes in a turn, and in all.
    pub band_rows: usize,
    pub rows: usize,
}

impl Bands {
    pub fn of(plan: &Plan<'_>) -> Vec<Self> {
        let new = |(layers, band_rows, rows): (Range<usize>, _, _)| Self {
            first_layer: layers.start,
            last_layer: layers.end - 1,
            band_rows,
            rows,
        };
        plan.bands().map(new).collect()
    }

    fn describe(&self, plan: &Plan<'_>) -> String {
        let Self { first_layer, last_layer, band_rows, rows } = *self;
        let indices = plan.layers()[first_layer..=last_layer].iter().map(Layer::index);
        let operators = match (indices.clone().min().unwrap_or(0), indices.max().unwrap_or(0)) {
            (first, last) if first == last => format!("operator {first}"),
            (first, last) => format!("operators {first} to {last}"),
        };
        let layers = match first_layer == last_layer {
            true => format!("layer {first_layer} runs"),
            false => format!("layers {first_layer} to {last_layer} run"),
        };
        format!("To save RAM, {layers} {operators} in bands, and each turn gives {band_rows} of {rows} rows.")
    }
}

/// A sentence for each choice.
pub fn notes(model: &Model, plan: &Plan<'_>) -> Vec<String> {
    let streams = model.streamed_inputs().iter().map(|StreamedInput { index, axis, window }| {
        format!(
            "Input {index} streams along axis {axis}: a run takes the newest of a window of {window} frames."
        )
    });
    let mut kernels: Vec<_> = (plan.layers().iter())
        .filter_map(|layer| Some((layer.index(), layer.kernel()?, layer.faster_kernel()?)))
        .collect();
    kernels.sort_unstable();
    kernels.dedup();
    let kernels = kernels.iter().map(|(index, kernel, faster)| {
        format!("To save memory, operator {index} runs on {kernel}, though {faster} is faster.")
    });
    streams.chain(Bands::of(plan).iter().map(|bands| bands.describe(plan))).chain(kernels).collect()
}
