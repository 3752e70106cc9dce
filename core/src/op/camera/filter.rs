//! The one filter: the mean of the samples under a box, each by how much of it the box covers.
//!
//! A box one sample wide interpolates linearly, and one as wide as an output pixel averages its area. The weights are
//! integers with an exact total, and no sum is rounded before the last, so a kernel may sum in any order.

use super::NAME;
use super::fit::Fitted;
use crate::{Error, ErrorKind};

/// How pixels are combined when a frame shrinks. Enlarging is always bilinear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Resampling {
    /// The mean of all that a pixel covers, as OpenCV's `INTER_AREA`.
    Area,
    /// Between the four nearest pixels, as OpenCV's `INTER_LINEAR`. It is quicker, and aliases.
    Bilinear,
}

/// The fraction bits of a place, and of a column's weight.
const BITS: u32 = 16;
const ONE: u32 = 1 << BITS;
/// Those of a row's weight. They keep a weighted column of bytes within 16 bits.
const ROW_BITS: u32 = 8;
/// Those of a filtered component.
pub(super) const COMPONENT_BITS: u32 = 6;

/// Where the boxes are on one axis. Places count samples, from the outer edge of the first.
#[derive(Clone, Copy, Debug)]
pub struct Boxes {
    /// Where the first resized pixel's box begins, with 32 fraction bits.
    pub start: i64,
    /// From box to box, with 32 fraction bits.
    pub step: i64,
    /// The least and the greatest place at which a box may begin, with 16 fraction bits.
    pub limits: [i32; 2],
    /// A box's width, with 16 fraction bits.
    pub width: u32,
    /// The weight of a sample that is wholly covered.
    pub whole: u32,
}

/// How a component's samples lie among the pixels, on one axis.
#[derive(Clone, Copy)]
pub(super) enum Subsampling {
    None,
    /// One for every two of the frame's `pixels`, on the first of them or else between them.
    Halved {
        pixels: usize,
        is_cosited: bool,
    },
}

impl Boxes {
    pub(super) const fn new(
        &Fitted { start, len, resized, .. }: &Fitted,
        subsampling: Subsampling,
        resampling: Resampling,
    ) -> Result<Self, Error> {
        const SAMPLE: i64 = 1 << (2 * BITS);
        let (step, edge) = (len as i64 * SAMPLE / resized as i64, start as i64 * SAMPLE);
        // Chroma may come from just outside a crop, so that an odd crop has the colours of the whole frame.
        let (step, edge, first, end) = match subsampling {
            Subsampling::None => (step, edge, start, start + len),
            Subsampling::Halved { pixels, is_cosited } => {
                (step / 2, edge / 2 + if is_cosited { SAMPLE / 4 } else { 0 }, 0, pixels.div_ceil(2))
            }
        };
        let width = if matches!(resampling, Resampling::Area) && step > SAMPLE { step } else { SAMPLE };
        let rule = "be at most 256 for the area filter";
        let too_much = ErrorKind::parameter("the factor of shrinking", len.div_ceil(resized), rule);
        ensure!(width <= SAMPLE << ROW_BITS, NAME, too_much);
        let start = edge + (step - width) / 2 + (ONE / 2) as i64;
        let width = (width >> BITS) as u32;
        let limits = [(first as i32) << BITS, ((end as i32) << BITS) - width as i32];
        Ok(Self { start, step, limits, width, whole: (SAMPLE / width as i64) as u32 })
    }

    /// The samples under a resized pixel's box.
    #[inline(always)]
    pub(crate) fn taps(&self, pixel: usize) -> Taps {
        let begin = ((self.start + pixel as i64 * self.step) >> BITS) as i32;
        let begin = begin.min(self.limits[1]).max(self.limits[0]) as u32;
        let (first, last) = (begin >> BITS, (begin + self.width - 1) >> BITS);
        let head = self.whole - (((begin % ONE) * self.whole) >> BITS);
        let tail = ONE - head - (last - first).saturating_sub(1) * self.whole;
        Taps { first, last, head, tail }
    }

    /// The most pixels whose boxes are sure to lie within so many samples, or else 1.
    #[cfg(float_vectors)]
    pub(crate) fn pixels_within(&self, samples: usize) -> usize {
        let room = samples.saturating_sub((self.width >> BITS) as usize + 3) as i64;
        ((room << (2 * BITS)) / self.step.max(1)) as usize + 1
    }
}

/// The samples from `first` to `last`. Those two weigh `head` and `tail`, and any between them are whole.
#[derive(Clone, Copy)]
pub(crate) struct Taps {
    pub(crate) first: u32,
    pub(crate) last: u32,
    pub(crate) head: u32,
    pub(crate) tail: u32,
}

impl Taps {
    /// Each row, with its weight. Rounding the running total keeps the weights' sum exact.
    #[inline(always)]
    pub(crate) fn rows(self, boxes: &Boxes) -> impl Iterator<Item = (usize, u32)> {
        const DROPPED: u32 = BITS - ROW_BITS;
        let (whole, mut exact, mut given) = (boxes.whole, self.head + (1 << DROPPED >> 1), 0);
        (self.first..self.last + 1).map(move |row| {
            let total = if row == self.last { 1 << ROW_BITS } else { exact >> DROPPED };
            exact += whole;
            (row as usize, total - core::mem::replace(&mut given, total))
        })
    }

    /// The weight of a column, from the first on.
    #[cfg(float_vectors)]
    #[inline(always)]
    pub(crate) fn weight(self, column: u32, whole: u32) -> u32 {
        let at_the_end = if column == self.last { self.tail } else { 0 };
        let later = if (column as i32) < self.last as i32 { whole } else { at_the_end };
        if column == self.first { self.head } else { later }
    }

    /// The weighted sum of these columns, for each of `N` components.
    #[inline(always)]
    pub(super) fn across<const N: usize>(
        self,
        boxes: &Boxes,
        read: impl Fn(usize) -> Option<[u32; N]>,
    ) -> Option<[u32; N]> {
        let (first, last, mut sums) = (read(self.first as usize)?, read(self.last as usize)?, [0; N]);
        for column in self.first as usize + 1..self.last as usize {
            keep_rolled!();
            let samples = read(column)?;
            each!(i < N => { sums[i] += samples[i] });
        }
        each!(i < N => { sums[i] = sums[i] * boxes.whole + first[i] * self.head + last[i] * self.tail });
        Some(sums)
    }
}

/// What [`Taps::across`] gives for at most two columns, with one multiplication.
#[cfg(float_vectors)]
#[inline(always)]
pub(crate) fn between([first, second]: [u32; 2], tail: u32) -> u32 {
    (first << BITS).wrapping_add(second.wrapping_sub(first).wrapping_mul(tail))
}

/// A component, from its sum over rows and columns.
#[inline(always)]
pub(crate) fn component(sum: u32) -> i32 {
    const DROPPED: u32 = BITS + ROW_BITS - COMPONENT_BITS;
    ((sum + (1 << DROPPED >> 1)) >> DROPPED) as i32
}
