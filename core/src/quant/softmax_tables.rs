//! The two curves of the int16 softmax. They are sampled in `const`, with TFLite Micro's `f32` steps.

const SEGMENTS: usize = 512;

/// A function of an int16, as the ends of equal segments. Its values are in 32768ths.
#[derive(Clone, Copy, Debug)]
pub struct SoftmaxTable(pub [i16; SEGMENTS + 1]);

pub(crate) static EXPONENTIAL: SoftmaxTable = SoftmaxTable::sample(Curve::Exponential, 10.0, i16::MAX);
pub(crate) static RECIPROCAL: SoftmaxTable = SoftmaxTable::sample(Curve::Reciprocal, 1.0, i16::MIN);

#[derive(Clone, Copy)]
enum Curve {
    Exponential,
    Reciprocal,
}

impl Curve {
    const fn at(self, x: f32) -> f32 {
        if matches!(self, Self::Reciprocal) {
            return 1.0 / (1.0 + x);
        }
        // The series of `e^(x / 16)`, squared four times.
        const TERMS: usize = 14;
        let mut power = 1.0;
        each!(i < TERMS => { power = 1.0 + power * x as f64 / (16 * (TERMS - i)) as f64 });
        each!(squarings < 4 => { power *= power });
        power as f32
    }
}

impl SoftmaxTable {
    /// `e^x` for `x` from -10 to 0, and `1 / (1 + x)` for `x` from 0 to 1.
    pub fn both() -> [&'static Self; 2] {
        [&EXPONENTIAL, &RECIPROCAL]
    }

    /// The quantised values span `width`, and `zero` stands for 0.
    const fn sample(curve: Curve, width: f32, zero: i16) -> Self {
        const STEPS: f32 = u16::MAX as f32;
        const LIMITS: [f32; 2] = [i16::MIN as f32, i16::MAX as f32];
        let (scale, output_scale) = (width / STEPS, 2.0 / STEPS);
        let [first, last] = [scale * (LIMITS[0] - zero as f32), scale * (LIMITS[1] - zero as f32)];
        let step = (last - first) / SEGMENTS as f32;
        let to_steps = (STEPS + 1.0) / (output_scale * LIMITS[1] - output_scale * LIMITS[0]);

        let (mut ends, mut value) = ([0; _], curve.at(first));
        each!(i < SEGMENTS => {
            let next = curve.at(first + (i + 1) as f32 * step);
            let (start, middle) = (round(value * to_steps), curve.at(first + i as f32 * step + step / 2.0));
            // The segment's start takes half of the error at its middle.
            let error = round((next * to_steps + start) / 2.0) - round(middle * to_steps);
            ends[i] = (start - round(error / 2.0)) as i16;
            value = next;
        });
        ends[SEGMENTS] = round(curve.at(last) * to_steps) as i16;
        Self(ends)
    }

    /// Interpolates at the int16 that is nearest to `x`.
    pub(crate) fn at(&self, x: i32) -> i32 {
        let place = (x.clamp(i16::MIN.into(), i16::MAX.into()) - i32::from(i16::MIN)) as usize;
        let [start, end] = [0, 1].map(|side| i32::from(self.0[place / 128 % SEGMENTS + side]));
        start + (((end - start) * (place % 128) as i32 + 64) >> 7)
    }
}

/// Ties go away from zero.
const fn round(x: f32) -> f32 {
    (x as f64 + 0.5_f64.copysign(x as f64)) as i32 as f32
}

#[cfg(test)]
mod tests {
    use super::{EXPONENTIAL, RECIPROCAL};

    #[test]
    fn the_tables_follow_the_real_functions() {
        for quantized in -32768..=32767 {
            let x = f64::from(quantized + 32768) / 65536.0;
            assert!((f64::from(EXPONENTIAL.at(quantized)) - 32768.0 * (10.0 * (x - 1.0)).exp()).abs() < 2.5);
            assert!((f64::from(RECIPROCAL.at(quantized)) - 32768.0 / (1.0 + x)).abs() < 2.5);
        }
    }
}
