//! Packing for the kernels that requantise for themselves, each in a short form that is exact only for some
//! multipliers and accumulators. The set brings the proof; the loops over channels and panels are here.

use super::LANES;
use super::format::Format;
use crate::Code;
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Nest, Scales, Spec};
use crate::op::{CheckedWeights, ConvGeometry};
use crate::quant::Multiplier;

/// A mantissa for each lane, then a byte of shift for each.
pub(crate) const SCALING_WORDS: usize = LANES + 1;

/// The multiplier of a constant channel.
const QUARTER: Multiplier = Multiplier { exponent: -1, ..Multiplier::HALF };

/// A multiplier in the form that one set's kernels read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Scaling {
    pub(crate) mantissa: i32,
    pub(crate) shift: u8,
}

/// One output channel's requantisation, as TFLite defines it.
pub(crate) struct Requantization {
    pub(crate) multiplier: Multiplier,
    pub(crate) zero_point: i8,
    /// What the accumulator starts from.
    pub(crate) bias: i32,
    /// The least and the greatest accumulator, over all inputs.
    pub(crate) range: [i64; 2],
}

/// The per-channel parameters that a kernel reads.
pub(crate) struct Channel {
    pub(crate) bias: i32,
    pub(crate) scaling: Scaling,
    /// The bias alone gives the output, and the weights are left at zero.
    pub(crate) is_constant: bool,
}

/// A set's packed form.
pub(crate) trait Packer {
    /// The set's scaling for a channel, if that gives TFLite's output for every accumulator in the range.
    fn prove(channel: &Requantization) -> Option<Scaling>;
    /// Stores a lane's parameters in its panel, but for a scaling that is shared.
    fn pack_channel(spec: &Spec, panel: &mut [i32], lane: usize, channel: &Channel) -> Option<()>;
    /// Stores the weight of a `[lane, tap]`.
    fn pack_weight(spec: &Spec, panel: &mut [i32], at: [usize; 2], weight: i8) -> Option<()>;

    /// What a channel's accumulator starts from. By default the input's zero point is folded in, so padding
    /// must count as that value.
    fn bias(_: Nest, weights: &CheckedWeights<'_>, channel: usize) -> i32 {
        weights.folded_bias(channel)
    }

    /// Whether the set's kernels can clamp to the layer's range.
    fn takes_range(_: &CheckedWeights<'_>) -> bool {
        true
    }

    /// Whether two channels can read one shared scaling.
    fn can_share(first: Scaling, other: Scaling) -> bool {
        first == other
    }

    /// Fills the table with the shared scaling.
    fn pack_shared(scaling: Scaling, table: &mut [i32]) -> Option<()> {
        (0..LANES).try_for_each(|lane| scaling.pack(lane, table))
    }
}

impl Requantization {
    pub(crate) fn new(weights: &CheckedWeights<'_>, channel: usize, bias: i32) -> Option<Self> {
        let (multiplier, zero_point) = (weights.multiplier(channel)?, weights.output_zero_point());
        Some(Self { multiplier, zero_point, bias, range: weights.accumulator_range(channel) })
    }
}

impl Channel {
    fn new<P: Packer>(nest: Nest, weights: &CheckedWeights<'_>, channel: usize) -> Option<Self> {
        Self::proved(P::prove, weights, channel, P::bias(nest, weights, channel))
    }

    /// `None` if some input would make the set's form differ from TFLite's.
    pub(crate) fn proved(
        prove: impl Fn(&Requantization) -> Option<Scaling>,
        weights: &CheckedWeights<'_>,
        channel: usize,
        bias: i32,
    ) -> Option<Self> {
        let requantization @ Requantization { zero_point, range, .. } =
            Requantization::new(weights, channel, bias)?;
        if let Some(scaling) = prove(&requantization) {
            return Some(Self { bias, scaling, is_constant: false });
        }
        // Training leaves dead channels with huge biases, which would take the whole layer off the kernel.
        // Such a channel has one output for all inputs, which a small bias gives too.
        let [least, greatest] = weights.unclamped_range(channel, range)?.map(i8::saturate);
        let bias = (least == greatest).then(|| 4 * (i32::from(least) - i32::from(zero_point)))?;
        let constant = Requantization { multiplier: QUARTER, zero_point, bias, range: [bias.into(); 2] };
        Some(Self { bias, scaling: prove(&constant)?, is_constant: true })
    }
}

/// The scales to pack, if `P` can prove every channel exact.
pub(crate) fn prove<P: Packer>(nest: Nest, problem: &Problem<'_, '_>) -> Option<Scales> {
    let first = Channel::new::<P>(nest, problem.weights, 0)?.scaling;
    // Only a lone pixel leaves a register for a shared scaling, and such a layer has the most flash to save.
    let mut is_shared = nest == Nest::Gemv;
    for channel in 1..problem.conv.op().filters() {
        is_shared &= P::can_share(first, Channel::new::<P>(nest, problem.weights, channel)?.scaling);
    }
    Some(if is_shared { Scales::Shared } else { Scales::PerChannel })
}

/// Packs a layer that [`prove`] has accepted.
pub(crate) fn pack<P: Packer>(
    format: Format,
    spec: &Spec,
    (conv, weights): (&ConvGeometry, &CheckedWeights<'_>),
    words: &mut [i32],
) -> Option<()> {
    let (table, panels) = format.start_packing(weights, words)?;
    P::pack_shared(Channel::new::<P>(spec.nest, weights, 0)?.scaling, table)?;
    format.for_each_lane(spec.nest, conv, panels, &|panel, lane, channel| {
        let parameters = Channel::new::<P>(spec.nest, weights, channel)?;
        P::pack_channel(spec, panel, lane, &parameters)?;
        let mut taps = weights.filter(channel).enumerate().filter(|_| !parameters.is_constant);
        taps.try_for_each(|(tap, weight)| P::pack_weight(spec, panel, [lane, tap], weight))
    })
}

/// A shared scaling is in the table, and not in the panels.
pub(crate) const fn table_words(scales: Scales) -> usize {
    match scales {
        Scales::PerChannel => 0,
        Scales::Shared => SCALING_WORDS,
    }
}

/// The words of scalings that end each panel.
pub(crate) const fn own_words(scales: Scales) -> usize {
    SCALING_WORDS - table_words(scales)
}

impl Scaling {
    /// Stores it at the end of a panel, unless scalings are shared.
    pub(crate) fn pack_own(self, scales: Scales, lane: usize, panel: &mut [i32]) -> Option<()> {
        let first = panel.len().checked_sub(own_words(scales))?;
        self.pack(lane, panel.get_mut(first..)?)
    }

    /// Does nothing if `words` is empty.
    pub(crate) fn pack(self, lane: usize, words: &mut [i32]) -> Option<()> {
        if let Some((shifts, mantissas)) = words.split_last_mut() {
            *mantissas.get_mut(lane)? = self.mantissa;
            *bytemuck::bytes_of_mut(shifts).get_mut(lane)? = self.shift;
        }
        Some(())
    }
}
