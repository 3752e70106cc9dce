//! From a pixel's filtered components to the values of a model's channels.

use super::NAME;
use super::filter::COMPONENT_BITS;
use super::frame::{ColorSpace, Frame, PixelFormat};
use crate::{Cast, DType, Element, Error, ErrorKind, Quantization};

/// The channels of a model's input, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Channels {
    /// Red, green and blue.
    Rgb,
    /// Blue, green and red.
    Bgr,
    /// One channel: a YUV frame's Y in full range, or else BT.601's mix of red, green and blue.
    Gray,
}

/// The fraction bits of a level, which is a brightness from 0 to 255.
const LEVEL_BITS: u32 = 8;
const WHITE: i32 = 255 << LEVEL_BITS;
/// Those of a colour matrix.
const MATRIX_BITS: u32 = 14;
const DROPPED: u32 = COMPONENT_BITS + MATRIX_BITS - LEVEL_BITS;

/// The shares of red, green and blue in luma.
const BT601: [f64; 3] = [0.299, 0.587, 0.114];
const BT709: [f64; 3] = [0.2126, 0.7152, 0.0722];

/// How one channel of the output is made.
#[derive(Clone, Copy, Debug)]
pub struct Channel {
    /// Its row of the colour matrix, for the components in the order of their bytes.
    pub weights: [i32; 3],
    /// What is added to that product, the half for rounding included.
    pub offset: i32,
    /// The level of the padding.
    pub fill: i32,
    /// A float is `(level - mean) / deviation`.
    pub mean: f32,
    /// See `mean`.
    pub deviation: f32,
    /// An integer is `(level * multiplier + bias) >> shift`, saturated.
    pub multiplier: i32,
    /// See `multiplier`.
    pub bias: i32,
    /// See `multiplier`.
    pub shift: u32,
}

impl Channel {
    pub(super) const fn new(
        frame: &Frame,
        (channels, index): (Channels, usize),
        fill: u8,
        [mean, deviation]: [f32; 2],
        quantization: Quantization,
    ) -> Result<Self, Error> {
        const LEVEL: f32 = (1 << LEVEL_BITS) as f32;
        let (real_weights, zeros) = matrix_row(frame, channels, index);
        let (mut weights, mut offset) = ([0; 3], 1 << DROPPED >> 1);
        each!(i < 3 => {
            weights[i] = rounded(real_weights[i] * (1 << MATRIX_BITS) as f64);
            offset -= weights[i] * (zeros[i] << COMPONENT_BITS);
        });

        let (what, rule) = ("a mean", "be finite");
        ensure!((mean * LEVEL).is_finite(), NAME, ErrorKind::Scale { what, found: mean, rule });
        let (what, found, rule) = ("a deviation", deviation, "be positive and finite");
        ensure!(found > 0.0 && (found * LEVEL).is_finite(), NAME, ErrorKind::Scale { what, found, rule });
        let gain = 1.0 / (deviation as f64 * quantization.scale() as f64);
        let black = quantization.zero_point() as f64 - mean as f64 * gain + 0.5;
        // As many fraction bits as leave every product and sum within 31.
        let bits = 32 - ((256.0 * gain + black.abs() + 1.0) as u32).leading_zeros();
        let rule = "keep normalised pixels within 2^16 quantised steps of zero";
        ensure!(bits <= 16, NAME, ErrorKind::Scale { what, found, rule });
        let shift = 31 - bits;
        Ok(Self {
            weights,
            offset,
            fill: (fill as i32) << LEVEL_BITS,
            mean: mean * LEVEL,
            deviation: deviation * LEVEL,
            multiplier: rounded(gain * (1 << (shift - LEVEL_BITS)) as f64),
            bias: rounded(black * (1 << shift) as f64),
            shift,
        })
    }

    /// The channel's level in a pixel with these components.
    #[inline(always)]
    pub(crate) fn level(&self, [a, b, c]: [i32; 3]) -> i32 {
        let [u, v, w] = self.weights;
        ((u * a + v * b + w * c + self.offset) >> DROPPED).clamp(0, WHITE)
    }

    /// A level, normalised, and quantised if `T` is an integer.
    #[inline(always)]
    pub(crate) fn value<T: Element>(&self, level: i32) -> T {
        let steps = || (level * self.multiplier + self.bias) >> self.shift;
        match T::DTYPE {
            DType::I8 => steps().clamp(i8::MIN.into(), i8::MAX.into()).cast_to(),
            DType::U8 => steps().clamp(0, u8::MAX.into()).cast_to(),
            _ => ((level as f32 - self.mean) / self.deviation).cast_to(),
        }
    }
}

/// The weight of each component in a channel, and each component's value for none of it.
const fn matrix_row(frame: &Frame, channels: Channels, index: usize) -> ([f64; 3], [i32; 3]) {
    let [red, green, blue] = match (channels, index) {
        (Channels::Gray, _) => BT601,
        (Channels::Rgb, 0) | (Channels::Bgr, 2) => [1.0, 0.0, 0.0],
        (_, 1) => [0.0, 1.0, 0.0],
        _ => [0.0, 0.0, 1.0],
    };
    let weights = match frame.format {
        PixelFormat::Gray => [1.0, 0.0, 0.0],
        PixelFormat::Rgb | PixelFormat::Rgbx => [red, green, blue],
        PixelFormat::Bgr | PixelFormat::Bgrx => [blue, green, red],
        // Each field is read into the top of a byte, and its greatest value is white.
        PixelFormat::Rgb565Le | PixelFormat::Rgb565Be => {
            [red * 255.0 / 248.0, green * 255.0 / 252.0, blue * 255.0 / 248.0]
        }
        PixelFormat::Nv12 | PixelFormat::Nv21 | PixelFormat::Yuyv | PixelFormat::Uyvy => {
            let ([in_red, in_green, in_blue], is_full) = match frame.color_space {
                ColorSpace::Bt601 => (BT601, false),
                ColorSpace::Bt601Full => (BT601, true),
                ColorSpace::Bt709 => (BT709, false),
                ColorSpace::Bt709Full => (BT709, true),
            };
            let (black, luma, chroma) =
                if is_full { (0, 1.0, 1.0) } else { (16, 255.0 / 219.0, 255.0 / 224.0) };
            let chroma = if matches!(channels, Channels::Gray) { 0.0 } else { 2.0 * chroma };
            let u = chroma * (1.0 - in_blue) * (blue - green * in_blue / in_green);
            let v = chroma * (1.0 - in_red) * (red - green * in_red / in_green);
            let is_swapped = matches!(frame.format, PixelFormat::Nv21);
            return (if is_swapped { [luma, v, u] } else { [luma, u, v] }, [black, 128, 128]);
        }
    };
    (weights, [0; 3])
}

const fn rounded(value: f64) -> i32 {
    (value + 0.5_f64.copysign(value)) as i32
}
