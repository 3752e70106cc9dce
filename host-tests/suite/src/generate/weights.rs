//! The numbers of a convolution. Scales are fitted to the sums, so that few outputs saturate.

use tensorlet::op::{Conv, Weights};
use tensorlet::{Error, Quantization, Tensor};

use super::operand::{activation, codes, limits, zero_point};
use crate::Random;
use crate::case::{Case, Op, Operands, Values};

/// Fused kernels take sums from `-limit` to `limit - 1`. RV32's have the wider range.
const FUSED_LIMITS: [i32; 2] = [1 << 23, 1 << 29];

/// A bias this large leaves no sum that a fused kernel could hold.
const DEAD_BIAS: u32 = 1 << 27;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Conv,
    Depthwise,
    FullyConnected,
}

#[derive(Clone, Copy, PartialEq)]
enum Bias {
    None,
    /// Centres the sums among the output's codes.
    Centring,
    /// As `Centring`, but huge for some channels, as training leaves dead ones.
    SomeDead,
    /// Puts the furthest possible sum this far beyond what fused kernels take.
    AtFusedLimit {
        limit: i32,
        beyond: i32,
    },
    /// So near the ends of `i32` that sums overflow.
    Overflowing,
}

/// Fills in a convolution whose filter is `[filters, height, width, channels]`.
pub(super) fn weighted<'a>(
    random: &mut Random,
    values: &'a mut Values,
    kind: Kind,
    conv: Conv,
    dims @ [filters, height, width, channels]: [usize; 4],
    operands: Operands,
) -> Result<Case<'a>, Error> {
    let round = random.one_in(4);
    let input = Quantization::new(random.scale(-8..=2, round), zero_point(random));
    let (activation, scale) = activation(random, round);
    let output = Quantization::new(scale, if random.one_in(3) { -128 } else { zero_point(random) });
    let limits = limits(activation, output);
    let room = limits.map(|code| i32::from(code) - output.zero_point());

    let Values { inputs, filter, scales, bias, .. } = values;
    let input_codes = &mut inputs[0][..operands.inputs[0].layout().len()];
    codes(random, input.zero_point(), input_codes);
    let spread = Spread::of(input_codes, input.zero_point());
    let depth = height * width * channels;
    let (filter, scales, bias) =
        (&mut filter[..filters * depth], &mut scales[..filters], &mut bias[..filters]);
    fill_filter(random, filter);

    let mode = match random.int(0..=15) {
        0..=1 => Bias::None,
        2..=3 => Bias::SomeDead,
        4..=5 => Bias::AtFusedLimit {
            limit: FUSED_LIMITS[usize::from(random.one_in(4))],
            beyond: random.pick(&[-300, -1, 0, 0, 0, 1, 300]),
        },
        6 => Bias::Overflowing,
        _ => Bias::Centring,
    };
    let wild = random.one_in(12);
    let mut least_scale = f32::MAX;
    for (channel, (scale, bias)) in scales.iter_mut().zip(bias.iter_mut()).enumerate() {
        let (first, step) = if kind == Kind::Depthwise { (channel, filters) } else { (channel * depth, 1) };
        let sums = Sums::of(filter[first..].iter().step_by(step).take(depth), &spread);
        let fitted;
        (*bias, fitted) = sums.fit(random, mode, room);
        let factor = match (wild, round) {
            (true, _) => {
                let exponents = if random.one_in(2) { -3..=8 } else { -36..=29 };
                random.scale(exponents, round)
            }
            (false, true) => f32::from_bits(fitted.to_bits() & 0xff80_0000),
            (false, false) => fitted,
        };
        *scale = factor * output.scale() / input.scale();
        if mode != Bias::SomeDead || bias.unsigned_abs() < DEAD_BIAS {
            least_scale = least_scale.min(*scale);
        }
    }
    let shares_scale = random.one_in(3);
    if shares_scale && least_scale < f32::MAX {
        scales[0] = least_scale;
    }
    let scales = if shares_scale { &scales[..1] } else { scales };

    let weights = match kind {
        Kind::Conv => Weights::conv(Tensor::from_slice(filter, dims)?, scales, input, output),
        Kind::Depthwise => {
            Weights::depthwise(Tensor::from_slice(filter, [height, width, filters])?, scales, input, output)
        }
        Kind::FullyConnected => {
            Weights::fully_connected(Tensor::from_slice(filter, [filters, depth])?, scales, input, output)
        }
    };
    let has_dead_channel = bias.iter().any(|bias| bias.unsigned_abs() >= DEAD_BIAS);
    let weights = if mode == Bias::None { weights } else { weights.bias(bias) }.activation(activation);
    let op = Op::Conv { conv, weights: *weights.erased(), has_dead_channel };
    Ok(Case { op, operands, inputs, limits: Some(limits.map(i8::cast_unsigned)) })
}

fn fill_filter(random: &mut Random, filter: &mut [i8]) {
    match random.int(0..=15) {
        0 => filter.fill(127),
        1 => filter.fill(-127),
        2 => filter.fill_with(|| random.pick(&[-127, 127])),
        3 => filter.fill_with(|| random.pick(&[-128, -128, 127, 1])),
        4..=6 => filter.fill_with(|| random.int(-2..=2) as i8),
        // Scalar cores add up products in half a word, which these fill exactly or just overfill.
        7 => filter.fill(random.pick(&[-64, 64, -32, 32, -16, 16])),
        8 => {
            for pair in filter.chunks_mut(2) {
                let (small, large) = (random.int(-12..=12) as i8, random.pick(&[-128, 127]));
                pair.fill(if random.one_in(64) { large } else { small });
            }
        }
        _ => filter.fill_with(|| random.int(-127..=127) as i8),
    }
    if random.one_in(32) {
        filter[random.size(0..=filter.len() - 1)] = i8::MIN;
    }
}

/// How the input's codes lie around its zero point.
struct Spread {
    zero_point: i32,
    mean: i32,
    deviation: i32,
}

impl Spread {
    fn of(codes: &[u8], zero_point: i32) -> Self {
        let steps = codes.iter().map(|code| i32::from(code.cast_signed()) - zero_point);
        let mean = steps.clone().sum::<i32>() / codes.len() as i32;
        let variance = steps.map(|step| (step - mean).pow(2)).sum::<i32>() / codes.len() as i32;
        Self { zero_point, mean, deviation: variance.isqrt() }
    }
}

/// One channel's sums, without its bias.
struct Sums {
    mean: i32,
    deviation: i32,
    /// The least and the greatest over all inputs.
    bounds: [i32; 2],
}

impl Sums {
    fn of<'a>(weights: impl Iterator<Item = &'a i8>, input: &Spread) -> Self {
        let (mut positive, mut negative, mut squares) = (0, 0, 0);
        for weight in weights.map(|&weight| i32::from(weight)) {
            positive += weight.max(0);
            negative += weight.min(0);
            squares += weight * weight;
        }
        let (low, high) = (-128 - input.zero_point, 127 - input.zero_point);
        Self {
            mean: input.mean * (positive + negative),
            deviation: (input.deviation + input.mean.abs() / 4 + 1) * squares.isqrt() + 1,
            bounds: [low * positive + high * negative, high * positive + low * negative],
        }
    }

    /// A bias, and the factor that takes most sums to within `room` codes of the output's zero point.
    fn fit(&self, random: &mut Random, mode: Bias, [below, above]: [i32; 2]) -> (i32, f32) {
        let upwards = random.int(below..=above) >= 0 && above > 0;
        let sign = if upwards { 1 } else { -1 };
        let fill = random.int(300..=900) as f32 / 1000.0;
        let bias = match mode {
            Bias::None => 0,
            Bias::AtFusedLimit { limit, beyond } if upwards => limit - 1 + beyond - self.bounds[1],
            Bias::AtFusedLimit { limit, beyond } => -limit - beyond - self.bounds[0],
            Bias::Overflowing => {
                sign * (i32::MAX - random.pick(&[0, 1, 1000, 1 << 24])) - i32::from(!upwards)
            }
            Bias::SomeDead if random.one_in(3) => sign * random.int(DEAD_BIAS as i32..=1 << 30),
            Bias::Centring | Bias::SomeDead => {
                let factor = fill * (above - below).max(4) as f32 / (4.0 * self.deviation as f32);
                let centre = ((above + below) as f32 / 2.0 / factor) as i32;
                let jitter = random.int(-self.deviation..=self.deviation) / 2;
                return (centre - self.mean + jitter, factor);
            }
        };
        let centre = bias as f32 + self.mean as f32;
        let room = if centre >= 0.0 { above } else { -below };
        (bias, fill * room.max(16) as f32 / (centre.abs() + 2.0 * self.deviation as f32))
    }
}
