//! The `cvt` instruction.

use super::lanes::{Function, binary, ternary, unary};
use super::parse::bits;

#[derive(Clone, Copy)]
struct Integer {
    unused_bits: usize,
    signed: bool,
}

impl Integer {
    fn parse(name: &str) -> Option<Self> {
        let unused_bits = 64 - bits(name)?;
        name.starts_with(['s', 'u']).then_some(Self { unused_bits, signed: name.starts_with('s') })
    }

    /// Keeps the low bits, and extends them.
    fn wrap(self, bits: u64) -> u64 {
        let top = bits << self.unused_bits;
        if self.signed { (top as i64 >> self.unused_bits) as u64 } else { top >> self.unused_bits }
    }

    fn value(self, bits: u64) -> i128 {
        if self.signed { (self.wrap(bits) as i64).into() } else { self.wrap(bits).into() }
    }

    fn saturate(self, value: i128) -> u64 {
        let highest = i128::from(u64::MAX >> self.unused_bits >> u32::from(self.signed));
        value.clamp(if self.signed { !highest } else { 0 }, highest) as u64
    }
}

pub(super) fn function(modifiers: &[&str], to: &str, from: &str) -> Option<Function> {
    let rounding = |name: &str| -> Option<fn(f32) -> f32> {
        Some(match name {
            "rni" => f32::round_ties_even,
            "rzi" => f32::trunc,
            "rmi" => f32::floor,
            "rpi" => f32::ceil,
            _ => return None,
        })
    };
    Some(match (modifiers, Integer::parse(to).ok_or(to), Integer::parse(from).ok_or(from)) {
        ([], Ok(to), Ok(from)) => unary(move |a| to.wrap(from.wrap(a))),
        (["sat"], Ok(to), Ok(from)) => unary(move |a| to.saturate(from.value(a))),
        (["pack", "sat", "s8"], Ok(_), Err("b32")) => ternary(|high: i32, low: i32, earlier: u32| {
            let [high, low] = [high, low].map(|value| u32::from(value.clamp(-128, 127) as u8));
            earlier << 16 | high << 8 | low
        }),
        (["rn"], Err("f32"), Ok(from)) if from.signed => unary(move |a| from.wrap(a) as i64 as f32),
        (["rn"], Err("f32"), Ok(from)) => unary(move |a| from.wrap(a) as f32),
        (["rn"], Err("f64"), Ok(from)) => unary(move |a| from.value(a) as f64),
        ([name] | [name, "sat"], Ok(to), Err("f32")) => {
            let round = rounding(name)?;
            // A NaN becomes zero, except in 64 bits.
            let nan = u64::from(to.unused_bits == 0) << 63;
            unary(move |a: f32| if a.is_nan() { nan } else { to.saturate(round(a) as i128) })
        }
        (["sat"], Err("f32"), Err("f32")) => unary(|a: f32| if a > 0.0 { a.min(1.0) } else { 0.0 }),
        ([name], Err("f32"), Err("f32")) => unary(rounding(name)?),
        ([], Err("f32"), Err("f16")) => unary(from_f16),
        (["rn"], Err("f16"), Err("f32")) => unary(to_f16),
        (["rn"], Err("f16x2"), Err("f32")) => {
            binary(|high: f32, low: f32| u32::from(to_f16(high)) << 16 | u32::from(to_f16(low)))
        }
        ([], Err("f64"), Err("f32")) => unary(|a: f32| f64::from(a)),
        (["rn"], Err("f32"), Err("f64")) => unary(|a: f64| a as f32),
        _ => return None,
    })
}

/// Makes up for the two formats' exponent biases, 127 and 15.
const REBIAS: u32 = (127 - 15) << 23;
const F16_SMALLEST: f32 = 1.0 / (1 << 24) as f32;
const F16_INFINITY: u16 = 0x7c00;

#[inline(always)]
pub(crate) fn from_f16(bits: u16) -> f32 {
    let magnitude = match u32::from(bits & 0x7fff) {
        steps if steps < 0x400 => (steps as i32 as f32 * F16_SMALLEST).to_bits(),
        normal if normal < F16_INFINITY.into() => (normal << 13) + REBIAS,
        special if special == F16_INFINITY.into() => f32::INFINITY.to_bits(),
        _ => f32::NAN.to_bits(),
    };
    f32::from_bits(magnitude | u32::from(bits >> 15) << 31)
}

#[inline(always)]
fn to_f16(a: f32) -> u16 {
    if a.is_nan() {
        return 0x7fff;
    }
    // The exponent is that of the smallest normal number or more, and a carry out of the steps raises it.
    let exponent = ((a.abs().to_bits() >> 23) as i32 - 127).clamp(-14, 16);
    let steps =
        (a.abs() * f32::from_bits(((127 + 10 - exponent) as u32) << 23)).round_ties_even().min(2048.0) as i32;
    let magnitude = (((exponent + 14) << 10) + steps).min(F16_INFINITY.into()) as u16;
    u16::from(a.is_sign_negative()) << 15 | magnitude
}
