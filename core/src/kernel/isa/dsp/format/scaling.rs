//! The two forms of requantisation, and the proofs that they are exact for a channel. Each reads two words.
//!
//! A `relu` kernel takes `smmla` and `ssat`, with a mantissa and an addend that [`Linear`] searches for.
//!
//! Any other follows TFLite, which rounds twice: `h = (acc * mantissa + 2^30) >> 31`, then
//! `(h + 2^(s-1) - (h < 0)) >> s`. Both are floors, so they merge into one. With `high` the top word of
//! `(acc << 8) * mantissa`:
//!
//! ```text
//! output = ((high + 2^6 + ((2 * zero_point + 1) << (s+6)) - (acc < 0) * 2^7) >> (s+6)) >> 1
//! ```
//!
//! Its second word is the constant addend, with `s + 6` in the five bits that this leaves clear. It holds while nothing
//! overflows, which the weights decide: they bound the accumulator for every input.

use crate::kernel::nest::int8::linear::{Linear, Shifts};
use crate::kernel::nest::int8::scaling::{Channel, Requantization, Scaling};
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Nest, OutputStage, Scales, Spec};
use crate::op::CheckedWeights;
use crate::quant::{Clamp, Multiplier};

/// The form that follows TFLite takes accumulators shifted left by this many bits.
pub(crate) const ACC_SHIFT: u32 = 8;

/// The fraction bits that `high` has beyond `h`.
const EXTRA_BITS: i32 = ACC_SHIFT as i32 - 1;

/// The words of one channel's scaling.
pub(crate) const SCALING_WORDS: usize = 2;

/// One channel's parameters.
pub(super) struct Lane {
    bias: i32,
    nudge: i32,
    pub(super) scaling: [i32; SCALING_WORDS],
    /// If not, the bias alone gives the output, and the weights must be left at zero.
    pub(super) has_weights: bool,
}

impl Lane {
    /// `None` if some input would give another output than TFLite's. With `shifts` it is for a `relu` kernel.
    pub(super) fn new(
        weights: &CheckedWeights<'_>,
        channel: usize,
        bias: i32,
        shifts: Option<Shifts>,
    ) -> Option<Self> {
        if let Some(shifts) = shifts {
            let line = Linear::search(&Requantization::new(weights, channel, bias)?, shifts)?;
            let scaling = [line.mantissa, line.addend];
            return Some(Self { bias, nudge: line.nudge, scaling, has_weights: true });
        }
        let Channel { bias, scaling, is_constant } = Channel::proved(prove, weights, channel, bias)?;
        let addend = addend(weights.output_zero_point(), scaling.shift) as i32;
        let scaling = [scaling.mantissa, addend | i32::from(scaling.shift)];
        Some(Self { bias, nudge: 0, scaling, has_weights: !is_constant })
    }

    /// What an accumulator starts from, if it is held shifted left by `shift`.
    pub(super) fn start(&self, shift: u32) -> i32 {
        self.bias.wrapping_shl(shift).wrapping_add(self.nudge)
    }
}

/// A channel in the form that follows TFLite, with the input's zero point folded into its bias.
pub(super) fn lane(weights: &CheckedWeights<'_>, channel: usize) -> Option<Lane> {
    Lane::new(weights, channel, weights.folded_bias(channel), None)
}

/// The scales to pack, if a kernel that requantises can take the layer. `lane` proves one channel.
pub(crate) fn prove_layer(
    spec: &Spec,
    problem: &Problem<'_, '_>,
    lane: &dyn Fn(usize) -> Option<[i32; SCALING_WORDS]>,
) -> Option<Scales> {
    // `ssat` is all the clamping that there is.
    let suits = problem.writes_all_adjacent()
        && problem.weights.clamp() == Clamp::ALL
        && (spec.stage != OutputStage::RequantizeRelu || problem.weights.output_zero_point() == i8::MIN);
    let first = suits.then(|| lane(0))??;
    // Only a lone pixel gains by a shared scaling, and such a layer has the most flash to save.
    let mut is_shared = spec.nest == Nest::Gemv;
    for channel in 1..problem.conv.op().filters() {
        is_shared &= lane(channel)? == first;
    }
    Some(if is_shared { Scales::Shared } else { Scales::PerChannel })
}

fn addend(zero_point: i8, shift: u8) -> i64 {
    (1 << (EXTRA_BITS - 1)) + ((2 * i64::from(zero_point) + 1) << shift)
}

/// The scaling, if nothing overflows. Its shift is `s + 6`.
fn prove(&Requantization { multiplier, zero_point, range, .. }: &Requantization) -> Option<Scaling> {
    let Multiplier { mantissa, exponent } = multiplier;
    // With no right shift, TFLite rounds only once.
    let shift = u8::try_from(EXTRA_BITS - 1 - exponent).ok().filter(|&shift| exponent < 0 && shift < 32)?;
    for acc in range {
        let shifted = i32::try_from(acc.checked_mul(1 << ACC_SHIFT)?).ok()?;
        let total = ((i64::from(shifted) * i64::from(mantissa)) >> 32) + addend(zero_point, shift);
        // The addend alone may wrap, if the total does not.
        i32::try_from(total).and(i32::try_from(total - (1 << EXTRA_BITS))).ok()?;
    }
    Some(Scaling { mantissa, shift })
}
