//! Where a frame lands in a model's input.

use core::ops::Range;

/// How a frame, or its crop, is fitted to a model's input of other proportions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Fit {
    /// All of it fills the input, and its proportions change.
    Stretch,
    /// Its largest centred part with the input's proportions fills the input.
    Cover,
    /// All of it is centred between two bars, with the sizes of Ultralytics' `LetterBox`.
    Letterbox {
        /// The bars' grey, which is 114 for YOLO.
        fill: u8,
    },
    /// As torchvision's `Resize(shorter_side)` and then `CenterCrop`, which pads with black.
    CenterCrop {
        /// What the shorter side is resized to, such as 256 before a crop of 224.
        shorter_side: usize,
    },
}

/// On one axis, `len` pixels of the frame from `start` on become `resized` pixels, of which the output shows some.
#[derive(Clone, Copy, Debug)]
pub struct Fitted {
    pub(super) start: usize,
    pub(super) len: usize,
    /// The pixels after resizing.
    pub resized: usize,
    /// The output's index of the first of them, which is negative if some are cut off.
    pub before: isize,
}

impl Fit {
    /// Each argument has rows, then columns.
    pub(super) const fn place(self, start: [usize; 2], from: [usize; 2], to: [usize; 2]) -> [Fitted; 2] {
        // In `f64`, so that near ties round as they do in Python.
        let ratios = [to[0] as f64 / from[0] as f64, to[1] as f64 / from[1] as f64];
        let shorter = if from[0] < from[1] { from[0] } else { from[1] };
        let mut axes = [Fitted { start: 0, len: 0, resized: 0, before: 0 }; 2];
        each!(axis < 2 => {
            let (len, shown) = (from[axis], to[axis]);
            let resized = match self {
                Self::Stretch => shown,
                Self::Cover => round_to_even(len as f64 * ratios[0].max(ratios[1])),
                Self::Letterbox { .. } => round_to_even((len as f64 * ratios[0].min(ratios[1])).max(1.0)),
                Self::CenterCrop { shorter_side } => shorter_side * len / shorter,
            };
            let before = if resized <= shown {
                ((shown - resized) / 2) as isize
            } else {
                -(round_to_even((resized - shown) as f64 / 2.0) as isize)
            };
            axes[axis] = Fitted { start: start[axis], len, resized, before };
        });
        axes
    }
}

const fn round_to_even(value: f64) -> usize {
    let whole = value as usize;
    let fraction = value - whole as f64;
    whole + (fraction > 0.5 || (fraction == 0.5 && whole % 2 == 1)) as usize
}

impl Fitted {
    /// The resized pixel at an index of the output. `None` in the padding.
    #[inline(always)]
    pub(crate) fn pixel(&self, index: usize) -> Option<usize> {
        Some(index.wrapping_sub(self.before as usize)).filter(|&pixel| pixel < self.resized)
    }

    /// Those of the output's `len` indices that are not padding.
    #[cfg_attr(not(float_vectors), expect(dead_code))]
    pub(crate) fn shown(&self, len: usize) -> Range<usize> {
        let within = |index: isize| (index.max(0) as usize).min(len);
        within(self.before)..within(self.before + self.resized as isize)
    }

    pub(crate) fn in_frame(&self, coordinate: f32) -> f32 {
        (coordinate - self.before as f32) * self.len as f32 / self.resized as f32 + self.start as f32
    }

    pub(crate) fn clipped(&self, coordinate: f32) -> f32 {
        crate::quant::limit(coordinate, self.start as f32, (self.start + self.len) as f32)
    }
}
