//! Nests for cores with no SIMD. Most get two multiply-adds from one 32-bit multiplication: an operand that holds
//! `a + (b << 16)` gives the products `A + (B << 16)`. A few such words add up before a half overflows. Then the sum is
//! *split*: it joins a total of words, which may wrap, and its top half joins a total of its own.

pub(crate) mod filter_pairs;
pub(crate) mod pixel_pairs;
pub(crate) mod winograd;

use super::scaling::{Channel, Packer};
use crate::op::CheckedWeights;

/// Added to each half of a sum, so that neither is negative and a plain shift splits them. Biases take it out again.
pub(crate) const HALF_OFFSET: i32 = 0x7fff;

/// [`HALF_OFFSET`] in both halves.
pub(crate) const WORD_OFFSET: i32 = HALF_OFFSET * 0x1_0001;

/// The least and the greatest sum of some weights' products, over all int8 values.
#[derive(Clone, Copy)]
pub(crate) struct Reach([i32; 2]);

impl Reach {
    pub(crate) const ZERO: Self = Self([0; 2]);

    pub(crate) fn with(self, weight: i8) -> Self {
        let [a, b] = [i8::MIN, i8::MAX].map(|value| i32::from(value) * i32::from(weight));
        Self([self.0[0] + a.min(b), self.0[1] + a.max(b)])
    }

    /// Whether every sum, with its offset, fits half a word. That of any two weights does.
    pub(crate) fn fits(self) -> bool {
        self.0.iter().all(|sum| u16::try_from(sum + HALF_OFFSET).is_ok())
    }
}

/// A channel's parameters as `P` proves them, with the input's zero point folded into the bias.
fn proved<P: Packer>(weights: &CheckedWeights<'_>, channel: usize) -> Option<Channel> {
    Channel::proved(P::prove, weights, channel, weights.folded_bias(channel))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fits(weights: &[i8]) -> bool {
        weights.iter().copied().fold(Reach::ZERO, Reach::with).fits()
    }

    #[test]
    fn any_two_weights_fit_half_a_word() {
        assert!((i8::MIN..=i8::MAX).all(|a| (i8::MIN..=i8::MAX).all(|b| fits(&[a, b]))));
    }

    #[test]
    fn more_weights_fit_up_to_the_last_sum_with_room() {
        assert!(fits(&[-64; 4]), "their greatest sum is 32,768");
        assert!(!fits(&[64; 4]), "their least sum is -32,768");
        assert!(fits(&[64, 64, 64, 63]) && !fits(&[-64, -64, -64, -65]));
    }
}
