//! How a sensor's bytes stand for numbers.

use core::array;
use core::iter::FusedIterator;
use core::ops::Range;

use super::check_shape;
use crate::{Error, ErrorKind, Host, StorageMut, Tensor};

/// How one sample is stored: signed or unsigned, its bits, and little-endian or big-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[expect(missing_docs, reason = "the type's line covers every variant")]
pub enum Encoding {
    I8,
    U8,
    I16Le,
    I16Be,
    U16Le,
    U16Be,
    I24Le,
    I24Be,
    U24Le,
    U24Be,
    I32Le,
    I32Be,
}

impl Encoding {
    const fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16Le | Self::I16Be | Self::U16Le | Self::U16Be => 2,
            Self::I24Le | Self::I24Be | Self::U24Le | Self::U24Be => 3,
            Self::I32Le | Self::I32Be => 4,
        }
    }

    const fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    const fn is_signed(self) -> bool {
        !matches!(self, Self::U8 | Self::U16Le | Self::U16Be | Self::U24Le | Self::U24Be)
    }

    /// The word at the start of `bytes`, or 0 if they are too few.
    fn decode(self, bytes: &[u8]) -> i32 {
        match (self, bytes) {
            (Self::I8, &[a, ..]) => a.cast_signed().into(),
            (Self::U8, &[a, ..]) => a.into(),
            (Self::I16Le, &[a, b, ..]) | (Self::I16Be, &[b, a, ..]) => i16::from_le_bytes([a, b]).into(),
            (Self::U16Le, &[a, b, ..]) | (Self::U16Be, &[b, a, ..]) => u16::from_le_bytes([a, b]).into(),
            (Self::I24Le, &[a, b, c, ..]) | (Self::I24Be, &[c, b, a, ..]) => {
                i32::from_le_bytes([0, a, b, c]) >> 8
            }
            (Self::U24Le, &[a, b, c, ..]) | (Self::U24Be, &[c, b, a, ..]) => i32::from_le_bytes([a, b, c, 0]),
            (Self::I32Le, &[a, b, c, d, ..]) | (Self::I32Be, &[d, c, b, a, ..]) => {
                i32::from_le_bytes([a, b, c, d])
            }
            _ => 0,
        }
    }
}

/// The bits of a word that hold its sample, from `low` up to but not including `high`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
struct BitField {
    low: u32,
    high: u32,
}

impl BitField {
    /// A signed sample takes its sign from the field's top bit.
    fn extract(self, word: i32, is_signed: bool) -> i32 {
        let above = i32::BITS.wrapping_sub(self.high);
        let (aligned, below) = (word.wrapping_shl(above), above.wrapping_add(self.low));
        if is_signed {
            aligned.wrapping_shr(below)
        } else {
            aligned.cast_unsigned().wrapping_shr(below).cast_signed()
        }
    }
}

/// The layout of one frame, and what its samples mean: `real = scale * (sample - zero)`, in `f32`.
///
/// ```
/// use tensorlet::sensor::{Encoding, Format};
///
/// // After a tag byte come z, then x.
/// const X_AND_Z: Format<2> = Format::new(Encoding::I16Be).positions(5, [3, 1]).scale(0.5);
///
/// let mut frames = X_AND_Z.decode(&[0x02, 0x01, 0x00, 0xFF, 0xFD])?;
/// assert_eq!(frames.next(), Some([-1.5, 128.0]));
/// # Ok::<(), tensorlet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use]
pub struct Format<const CHANNELS: usize> {
    encoding: Encoding,
    frame_bytes: usize,
    starts: [usize; CHANNELS],
    fields: [BitField; CHANNELS],
    scales: [f32; CHANNELS],
    zeros: [i32; CHANNELS],
}

impl<const CHANNELS: usize> Format<CHANNELS> {
    /// The channels follow one another with no gaps, and each is its sample's value.
    pub const fn new(encoding: Encoding) -> Self {
        const { assert!(CHANNELS > 0, "a frame needs a channel") };
        let mut starts = [0; CHANNELS];
        each!(channel < CHANNELS => { starts[channel] = channel * encoding.bytes() });
        let frame_bytes = CHANNELS * encoding.bytes();
        let fields = [BitField { low: 0, high: encoding.bits() }; CHANNELS];
        Self { encoding, frame_bytes, starts, fields, scales: [1.0; CHANNELS], zeros: [0; CHANNELS] }
    }

    /// A frame takes `frame_bytes`, and each channel starts at its byte of `starts`. This reorders
    /// channels, and leaves out tags, time stamps and channels that you do not want.
    pub const fn positions(self, frame_bytes: usize, starts: [usize; CHANNELS]) -> Self {
        Self { frame_bytes, starts, ..self }
    }

    /// Each sample is only these bits of its word, where bit 0 is the least significant. That leaves out tags,
    /// flags and padding. With a signed encoding, the field's top bit is the sign.
    ///
    /// ```
    /// use tensorlet::sensor::{Encoding, Format};
    ///
    /// // The top two bits of a word in an ADXL362's FIFO name its axis.
    /// const FIFO: Format<3> = Format::new(Encoding::I16Le).bits(0..14);
    ///
    /// let mut frames = FIFO.decode(&[0xFF, 0x3F, 0x02, 0x40, 0xFD, 0xBF])?;
    /// assert_eq!(frames.next(), Some([-1.0, 2.0, -3.0]));
    /// # Ok::<(), tensorlet::Error>(())
    /// ```
    pub const fn bits(self, bits: Range<u32>) -> Self {
        Self { fields: [BitField { low: bits.start, high: bits.end }; CHANNELS], ..self }
    }

    /// As [`bits`](Self::bits), for each channel. Channels that share a word have one [position](Self::positions).
    pub const fn bit_fields(mut self, bits: [Range<u32>; CHANNELS]) -> Self {
        each!(channel < CHANNELS => {
            self.fields[channel] = BitField { low: bits[channel].start, high: bits[channel].end };
        });
        self
    }

    /// What one step of a sample is worth, in every channel.
    pub const fn scale(self, scale: f32) -> Self {
        self.scales([scale; CHANNELS])
    }

    /// What one step of a sample is worth, in each channel. A negative scale turns an axis round.
    pub const fn scales(self, scales: [f32; CHANNELS]) -> Self {
        Self { scales, ..self }
    }

    /// The sample that stands for zero, in each channel. The difference from it saturates at 32 bits.
    pub const fn zeros(self, zeros: [i32; CHANNELS]) -> Self {
        Self { zeros, ..self }
    }

    /// The bytes that one frame takes.
    pub const fn frame_bytes(&self) -> usize {
        self.frame_bytes
    }

    /// The frames in `bytes`, such as a DMA buffer.
    ///
    /// # Errors
    /// If the last frame is cut short, a channel's position is not within a frame, or its bits are not within a word.
    pub fn decode<'a>(&self, bytes: &'a [u8]) -> Result<Frames<'a, CHANNELS>, Error> {
        self.check("decode")?;
        let kind = ErrorKind::parameter("the count of bytes", bytes.len(), "be whole frames");
        ensure!(bytes.len().is_multiple_of(self.frame_bytes), "decode", kind);
        Ok(Frames { format: *self, bytes })
    }

    pub(super) fn check(&self, op: &'static str) -> Result<(), Error> {
        let last = self.starts.into_iter().max().unwrap_or(0);
        let (len, needed) = (self.frame_bytes, last.saturating_add(self.encoding.bytes()));
        ensure!(needed <= len, op, ErrorKind::TooShort { what: "a frame", len, needed });
        for BitField { low, high } in self.fields {
            let kind = ErrorKind::parameter(
                "the end of a bit field",
                high as usize,
                "be after its start, and within the encoding",
            );
            ensure!(low < high && high <= self.encoding.bits(), op, kind);
        }
        Ok(())
    }
}

/// Frames of real numbers, oldest first, decoded from bytes as they are asked for.
#[derive(Clone, Debug)]
#[must_use = "the frames are lost unless they are used"]
pub struct Frames<'a, const CHANNELS: usize> {
    /// It has passed its check, so a frame is not empty.
    format: Format<CHANNELS>,
    bytes: &'a [u8],
}

impl<const CHANNELS: usize> Frames<'_, CHANNELS> {
    /// Writes a frame to each row of `output`, which may have any strides.
    ///
    /// # Errors
    /// If its shape is not `[frames, CHANNELS]`.
    pub fn write_to<S>(&self, output: &mut Tensor<S, 2>) -> Result<(), Error>
    where
        S: StorageMut<Element = f32, Memory = Host>,
    {
        check_shape("decode", output.dims(), [self.len(), CHANNELS])?;
        output.iter_mut().zip(self.clone().flatten()).for_each(|(slot, real)| *slot = real);
        Ok(())
    }
}

impl<const CHANNELS: usize> Iterator for Frames<'_, CHANNELS> {
    type Item = [f32; CHANNELS];

    fn next(&mut self) -> Option<Self::Item> {
        let Format { encoding, frame_bytes, starts, fields, scales, zeros } = &self.format;
        let frame = self.bytes.split_off(..*frame_bytes)?;
        Some(array::from_fn(|channel| {
            let word = encoding.decode(frame.get(starts[channel]..).unwrap_or_default());
            let sample = fields[channel].extract(word, encoding.is_signed());
            scales[channel] * sample.saturating_sub(zeros[channel]) as f32
        }))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.bytes.len().checked_div(self.format.frame_bytes).unwrap_or(0);
        (left, Some(left))
    }
}

impl<const CHANNELS: usize> ExactSizeIterator for Frames<'_, CHANNELS> {}
impl<const CHANNELS: usize> FusedIterator for Frames<'_, CHANNELS> {}
