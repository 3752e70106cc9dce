//! Which of a model's constants `f16` can hold.

use std::collections::HashMap;

use tensorlet::{DType, f16};

use crate::graph::{BufferId, Content, ConvLayer, Graph, Value};

/// Numbers whose greatest is less would lose most of their digits among the subnormals.
const LEAST_PEAK: f32 = 1.0 / 1024.0;
/// A greater number leaves too little room to add an activation to it. It is most likely a mask's.
pub(super) const LARGE: f32 = 32768.0;

/// Remembers what it has scanned, since a loop's iterations share their constants.
#[derive(Default)]
pub(super) struct Ranges {
    layers: HashMap<[*const u8; 3], bool>,
    buffers: HashMap<BufferId, Peaks>,
}

#[derive(Clone, Copy, Default)]
struct Peaks {
    finite: f32,
    with_infinities: f32,
}

impl Ranges {
    pub(super) fn weights_suit_f16(&mut self, layer: &ConvLayer) -> bool {
        *self.layers.entry(layer.constants().map(<[u8]>::as_ptr)).or_insert_with(|| weights_suit_f16(layer))
    }

    /// It is true of whatever is no constant.
    pub(super) fn suits_f16(&mut self, graph: &Graph, value: &Value) -> bool {
        peak_suits_f16(self.peaks(graph, value).finite)
    }

    pub(super) fn is_large_constant(&mut self, graph: &Graph, value: &Value) -> bool {
        self.peaks(graph, value).with_infinities > LARGE
    }

    fn peaks(&mut self, graph: &Graph, value: &Value) -> Peaks {
        let (Content::Constant(bytes), DType::F32) = (&graph[value.buffer].content, value.dtype()) else {
            return Peaks::default();
        };
        *self.buffers.entry(value.buffer).or_insert_with(|| {
            let magnitudes = || floats(bytes).map(f32::abs);
            Peaks {
                finite: magnitudes().filter(|it| it.is_finite()).fold(0.0, f32::max),
                with_infinities: magnitudes().fold(0.0, f32::max),
            }
        })
    }
}

pub(super) fn weights_suit_f16(layer: &ConvLayer) -> bool {
    let scale = layer.scales.iter().fold(0.0_f32, |peak, scale| peak.max(scale.abs()));
    peak_suits_f16(layer.filter.peak(layer.zero_point) * scale)
}

fn peak_suits_f16(peak: f32) -> bool {
    peak == 0.0 || (LEAST_PEAK..=f16::MAX.to_f32()).contains(&peak)
}

pub(super) fn floats(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes))
}
