//! Requantisation as one multiplication and a constant shift, for a channel whose zero point is the lowest output:
//!
//! ```text
//! output = saturate((high_word(((acc << shifts.acc) + nudge) * mantissa) + addend) >> shifts.output)
//! ```
//!
//! The shifts are the kernel's, so the mantissa has fewer bits than TFLite's. But both rules only ever rise, so
//! they agree everywhere if they step up at the same accumulators. The search meets each of those 255 thresholds.

use super::scaling::Requantization;
use crate::Code;
use crate::quant::Multiplier;

/// Each nudge that is tried fits with the chance that a random word does.
const NUDGES_TO_TRY: i64 = 32;

/// What a kernel shifts by.
#[derive(Clone, Copy)]
pub(crate) struct Shifts {
    pub(crate) acc: u32,
    /// At most 16.
    pub(crate) output: u32,
}

/// One channel's terms. The nudge goes into the bias, and gives the addend its fraction at no cost.
#[derive(Clone, Copy)]
pub(crate) struct Linear {
    pub(crate) mantissa: i32,
    pub(crate) nudge: i32,
    pub(crate) addend: i32,
}

impl Linear {
    /// Terms that give TFLite's output for every accumulator in the channel's range, if there are any.
    pub(crate) fn search(channel: &Requantization, shifts: Shifts) -> Option<Self> {
        let &Requantization { multiplier, zero_point, range: [least, greatest], .. } = channel;
        let output = |acc| i8::saturate(multiplier.apply_saturating(acc).saturating_add(zero_point.into()));
        if output(least) == output(greatest) {
            return Some(Self { mantissa: 0, nudge: 0, addend: i32::from(output(least)) << shifts.output });
        }
        // Negative accumulators round the other way, so no line fits them too.
        (zero_point == i8::MIN && multiplier.exponent < 0).then_some(())?;
        let shifted = |acc: i64| i32::try_from(acc.checked_mul(1 << shifts.acc)?).ok();
        let range = [shifted(least)?, shifted(greatest)?];
        let lost_bits = shifts.acc as i32 - shifts.output as i32 - 1 - multiplier.exponent;
        let below = multiplier.mantissa.checked_shr(u32::try_from(lost_bits).ok()?).unwrap_or(0);
        // The slopes that fit form an interval around the true one, so no other is worth trying.
        (below.max(1)..=below.saturating_add(1))
            .find_map(|mantissa| Self::with_offset(mantissa, offsets(channel, mantissa, shifts)?, range))
    }

    /// Makes `addend * 2^32 + nudge * mantissa` fall in `low..high`, with no overflow over the shifted `range`.
    fn with_offset(mantissa: i32, [low, high]: [i64; 2], range: [i32; 2]) -> Option<Self> {
        let zeros = mantissa.trailing_zeros() % 32;
        let odd = mantissa >> zeros;
        // Each of Newton's steps doubles the right bits of the inverse modulo 2^32.
        let inverse = (0..4).fold(odd, |it, _| it.wrapping_mul(2_i32.wrapping_sub(odd.wrapping_mul(it))));
        let multiple = |bits: u32, index: i64| (((low - 1) >> bits) + 1 + index) << bits;
        let offsets = (0..=NUDGES_TO_TRY).map(|index| match index {
            0 => multiple(32, 0),
            _ => multiple(zeros, index - 1),
        });
        offsets.filter(|&offset| offset < high).find_map(|offset| {
            let nudge = ((offset >> zeros) as i32).wrapping_mul(inverse) << zeros >> zeros;
            let addend = i32::try_from((offset - i64::from(nudge) * i64::from(mantissa)) >> 32).ok()?;
            let line = Self { mantissa, nudge, addend };
            range.iter().all(|&shifted| line.apply(shifted).is_some()).then_some(line)
        })
    }

    /// The value before the output's shift, unless a step overflows.
    fn apply(self, shifted: i32) -> Option<i32> {
        let product = i64::from(shifted.checked_add(self.nudge)?) * i64::from(self.mantissa);
        self.addend.checked_add((product >> 32) as i32)
    }
}

/// The half-open interval of what may be added to the 64-bit product, for it to meet every threshold.
fn offsets(channel: &Requantization, mantissa: i32, shifts: Shifts) -> Option<[i64; 2]> {
    let ([least, greatest], slope) = (channel.range, i64::from(mantissa) << shifts.acc);
    let (mut low, mut high) = (i64::MIN, i64::MAX);
    for (output, threshold) in (-127..=127_i64).zip(thresholds(channel.multiplier)?) {
        let level = output << (32 + shifts.output);
        if threshold > least {
            high = high.min(level - slope * greatest.min(threshold - 1));
        }
        if threshold > greatest {
            break;
        }
        low = low.max(level - slope * least.max(threshold));
    }
    (i64::MIN < low && low < high).then_some([low, high])
}

/// The least accumulator that scales to 1, to 2 and so on, for a negative exponent.
///
/// TFLite's two roundings merge into `(acc * mantissa + 2^30 + 2^(30+s)) >> (31+s)`. The quotients are stepped, since
/// firmware that packs its own weights divides slowly.
fn thresholds(Multiplier { mantissa, exponent }: Multiplier) -> Option<impl Iterator<Item = i64>> {
    let (mantissa, step) = (u64::from(mantissa.unsigned_abs()), 1 << (31 + exponent.unsigned_abs() % 32));
    let divided = |value: u64| Some((value.checked_div(mantissa)?, value.checked_rem(mantissa)?));
    let ((whole, part), (mut threshold, mut rest)) =
        (divided(step)?, divided((step / 2 - (1 << 30)) + mantissa - 1)?);
    Some(core::iter::repeat_with(move || {
        let (current, carries) = (threshold, rest + part >= mantissa);
        threshold += whole + u64::from(carries);
        rest = rest + part - if carries { mantissa } else { 0 };
        current as i64
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHIFTS: [Shifts; 3] =
        [Shifts { acc: 0, output: 4 }, Shifts { acc: 8, output: 12 }, Shifts { acc: 10, output: 14 }];

    fn channel(factor: f64, zero_point: i8, range: [i64; 2]) -> Requantization {
        Requantization { multiplier: Multiplier::new(factor).unwrap(), zero_point, bias: 0, range }
    }

    fn is_exact(line: Linear, channel: &Requantization, shifts: Shifts) -> bool {
        (channel.range[0] as i32..=channel.range[1] as i32).all(|acc| {
            let expected = channel.multiplier.apply(acc) + i32::from(channel.zero_point);
            i8::saturate(line.apply(acc << shifts.acc).unwrap() >> shifts.output) == i8::saturate(expected)
        })
    }

    #[test]
    fn a_line_gives_every_output_of_the_two_roundings() {
        for step in 0..48 {
            // From 2^-9 to 2^-5, with each power of two among them.
            let (factor, shifts) = (2_f64.powf(f64::from(step) / 12.0 - 9.0), SHIFTS[step as usize % 3]);
            let range = [[-2.0, 258.0], [17.3, 140.9]][step as usize % 2].map(|it| (it / factor) as i64);
            let channel = channel(factor, i8::MIN, range);
            assert!(is_exact(Linear::search(&channel, shifts).unwrap(), &channel, shifts), "{factor}");
        }
    }

    #[test]
    fn a_nearly_dead_channel_has_a_line() {
        let threshold = (0.5 / 3e-7) as i64;
        let channel = channel(3e-7, i8::MIN, [threshold - 9000, threshold + 9000]);
        for shifts in SHIFTS {
            let line = Linear::search(&channel, shifts).unwrap();
            assert!(line.mantissa > 0 && is_exact(line, &channel, shifts));
        }
    }

    #[test]
    fn no_line_is_found_where_none_is_exact() {
        let search =
            |factor, zero_point, range| Linear::search(&channel(factor, zero_point, range), SHIFTS[1]);
        assert!(search(0.003, 0, [-5000, 5000]).is_none(), "negative accumulators count");
        assert!(search(0.04, i8::MIN, [-5000, 5000]).is_none(), "the mantissa overflows");
        assert!(search(0.003, i8::MIN, [0, 1 << 23]).is_none(), "the accumulator overflows");
        assert!(search(3.1234567e-5, i8::MIN, [0, 8_000_000]).is_none(), "the mantissa is too short");
    }
}
