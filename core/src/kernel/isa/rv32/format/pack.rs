//! Panels for the RV32 kernels: `[biases, taps, scalings]`, where a tap is a byte for each lane.
//!
//! Biases have the input's zero point folded in, so padding must count as that value.

use crate::kernel::nest::int8::LANES;
use crate::kernel::nest::int8::format::{Format, pack_by_tap, weight_words};
use crate::kernel::nest::int8::scaling::{Channel, Packer, Requantization, Scaling, own_words, table_words};
use crate::kernel::nest::spec::Spec;
use crate::op::ConvGeometry;

#[inline(always)]
pub(crate) const fn format(spec: &Spec, conv: &ConvGeometry) -> Format {
    let panel_words = LANES + weight_words(spec.nest, conv.depth()) + own_words(spec.scales);
    Format::new(spec.nest, conv, table_words(spec.scales), panel_words)
}

pub(crate) struct Panels;

impl Packer for Panels {
    fn prove(channel: &Requantization) -> Option<Scaling> {
        super::scaling::prove(channel)
    }

    fn pack_channel(spec: &Spec, panel: &mut [i32], lane: usize, channel: &Channel) -> Option<()> {
        *panel.get_mut(lane)? = channel.bias;
        channel.scaling.pack_own(spec.scales, lane, panel)
    }

    fn pack_weight(_: &Spec, panel: &mut [i32], at: [usize; 2], weight: i8) -> Option<()> {
        pack_by_tap(panel.get_mut(LANES..)?, at, weight)
    }
}
