//! Widens one tap of a panel, from each type that weights are stored in.

use core::array::from_fn;

use super::LANES;
use crate::{I4, f16};

/// Weights that become factors `F`.
pub(super) trait Widen<F> {
    /// What the weights are addressed in.
    type Unit: bytemuck::Pod;
    /// The weights in a unit.
    const PER_UNIT: usize = 1;

    /// The first [`LANES`] weights, less their zero point.
    fn widen(units: &[Self::Unit], zero_point: i8) -> Option<[F; LANES]>;
}

impl<F: From<i16>> Widen<F> for i8 {
    type Unit = i8;

    #[inline(always)]
    fn widen(units: &[i8], zero_point: i8) -> Option<[F; LANES]> {
        let weights: &[i8; LANES] = units.first_chunk()?;
        Some(from_fn(|lane| F::from(i16::from(weights[lane]) - i16::from(zero_point))))
    }
}

impl<F: From<i16>> Widen<F> for I4 {
    type Unit = u8;
    const PER_UNIT: usize = 2;

    #[inline(always)]
    fn widen(units: &[u8], zero_point: i8) -> Option<[F; LANES]> {
        let &[a, b, c, d] = units.first_chunk()?;
        let halves = [i16::from_le_bytes([a, b]), i16::from_le_bytes([c, d])];
        Some(from_fn(|lane| F::from((halves[lane / 4] << (12 - lane % 4 * 4) >> 12) - i16::from(zero_point))))
    }
}

impl Widen<f32> for f32 {
    type Unit = f32;

    #[inline(always)]
    fn widen(units: &[f32], _: i8) -> Option<[f32; LANES]> {
        units.first_chunk().copied()
    }
}

impl Widen<f32> for f16 {
    type Unit = u16;

    #[inline(always)]
    fn widen(units: &[u16], _: i8) -> Option<[f32; LANES]> {
        let weights: &[u16; LANES] = units.first_chunk()?;
        Some(from_fn(|lane| float_of_half(weights[lane].into())))
    }
}

/// Unlike [`f16::to_f32`], this has no branch that stops a loop from being vectorised.
#[inline(always)]
fn float_of_half(bits: u32) -> f32 {
    const EXPONENT: u32 = 0x7C00;
    /// The difference between the two types' exponent biases.
    const REBIAS: u32 = 112 << 23;
    /// The least normal `f16`.
    const LEAST_NORMAL: u32 = REBIAS + (1 << 23);

    let normal = ((bits & 0x7FFF) << 13) + REBIAS;
    let large = normal + if bits & EXPONENT == EXPONENT { REBIAS } else { 0 };
    let subnormal = f32::from_bits(normal + (1 << 23)) - f32::from_bits(LEAST_NORMAL);
    let magnitude = if bits & EXPONENT == 0 { subnormal.to_bits() } else { large };
    f32::from_bits(magnitude | (bits & 0x8000) << 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_widens_exactly() {
        for bits in 0..=u16::MAX {
            let (got, expected) = (float_of_half(bits.into()), f16::from_bits(bits).to_f32());
            assert!(got.to_bits() == expected.to_bits() || got.is_nan() && expected.is_nan(), "{bits:#x}");
        }
    }
}
