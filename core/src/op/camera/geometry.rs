//! What a backend needs to run a [`Preprocess`](crate::op::Preprocess): all of it worked out beforehand, in integers.

use super::color::{Channel, Channels};
use super::filter::{Boxes, Subsampling};
use super::fit::{Fit, Fitted};
use super::frame::{ChromaSiting, PixelFormat, check_side};
use super::{NAME, Settings};
#[cfg(feature = "rayon")]
use crate::call::part::{Divisible, Part};
use crate::call::{Bound, Call};
use crate::{Error, ErrorKind, Quantization};

/// Which components are read from a frame, and how. It is the op's value beside a call, so that an image links only
/// the loop for its own format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unpack {
    /// A byte.
    Luma,
    /// A byte, and two from the chroma's samples.
    LumaAndChroma,
    /// Three adjacent bytes.
    Triples,
    /// Three fields of a word.
    Rgb565 {
        /// Whether the high byte comes first.
        is_big_endian: bool,
    },
}

/// A grid of samples in one of the inputs, and the boxes that filter it.
#[derive(Clone, Copy, Debug)]
pub struct Samples {
    /// The first sample's byte.
    pub offset: usize,
    /// The bytes from one row to the next.
    pub pitch: usize,
    /// The bytes from one sample to the next. The two components of chroma are half of it apart.
    pub step: usize,
    /// Rows, then columns.
    pub boxes: [Boxes; 2],
}

/// A [`Preprocess`](crate::op::Preprocess) with valid settings. Once it is bound, every tap is within its input.
#[derive(Clone, Copy, Debug)]
pub struct FrameGeometry {
    /// What is read.
    pub unpack: Unpack,
    /// Rows, then columns.
    pub axes: [Fitted; 2],
    /// The pixels or their luma, in the first input, and the chroma, in the second.
    pub samples: [Samples; 2],
    /// Those of the output, and then some that mean nothing.
    pub channels: [Channel; 3],
    /// The least length of each plane.
    pub(in crate::op) plane_bytes: [usize; 2],
    /// Where a plane of chroma starts if the frame is in one buffer. Zero if there is none.
    pub(in crate::op) chroma_plane: usize,
}

/// A validated [`Preprocess`](crate::op::Preprocess).
pub type BoundPreprocess = Bound<FrameGeometry, 2, 3>;
/// A run of [`Preprocess`](crate::op::Preprocess).
pub type PreprocessCall<'a, M> = Call<'a, FrameGeometry, 2, 3, M>;

impl FrameGeometry {
    pub(in crate::op) const fn new(settings: &Settings) -> Result<Self, Error> {
        let (frame, format) = (&settings.frame, settings.frame.format);
        let planes = attempt!(frame.planes());
        let axes = attempt!(fitted(settings));

        let mut boxes = [[attempt!(Boxes::new(&axes[0], Subsampling::None, settings.resampling)); 2]; 2];
        boxes[0][1] = attempt!(Boxes::new(&axes[1], Subsampling::None, settings.resampling));
        let is_halved = [format.has_chroma_plane(), true];
        let is_cosited =
            [matches!(frame.siting, ChromaSiting::TopLeft), !matches!(frame.siting, ChromaSiting::Center)];
        each!(axis < 2 => {
            if is_halved[axis] {
                let halved = Subsampling::Halved { pixels: frame.sides[axis], is_cosited: is_cosited[axis] };
                boxes[1][axis] = attempt!(Boxes::new(&axes[axis], halved, settings.resampling));
            }
        });
        let offsets = match format {
            PixelFormat::Yuyv => [0, 1],
            PixelFormat::Uyvy => [1, 0],
            _ => [0, 0],
        };
        Ok(Self {
            unpack: match format {
                PixelFormat::Rgb565Le => Unpack::Rgb565 { is_big_endian: false },
                PixelFormat::Rgb565Be => Unpack::Rgb565 { is_big_endian: true },
                PixelFormat::Rgb | PixelFormat::Bgr | PixelFormat::Rgbx | PixelFormat::Bgrx => {
                    Unpack::Triples
                }
                _ if format.is_yuv() && !matches!(settings.channels, Channels::Gray) => Unpack::LumaAndChroma,
                _ => Unpack::Luma,
            },
            axes,
            samples: [
                Samples { offset: offsets[0], pitch: planes[0].pitch, step: format.step(), boxes: boxes[0] },
                Samples {
                    offset: offsets[1],
                    pitch: planes[1].pitch,
                    step: 2 * format.step(),
                    boxes: boxes[1],
                },
            ],
            channels: [
                attempt!(channel(settings, 0)),
                attempt!(channel(settings, 1)),
                attempt!(channel(settings, 2)),
            ],
            plane_bytes: [planes[0].least_bytes(), planes[1].least_bytes()],
            chroma_plane: if format.has_chroma_plane() { planes[0].rows * planes[0].pitch } else { 0 },
        })
    }
}

const fn fitted(&Settings { frame, corner, crop, sides, fit, .. }: &Settings) -> Result<[Fitted; 2], Error> {
    const NAMES: [[&str; 3]; 2] = [
        ["the output's height", "the crop's height", "the crop's bottom edge"],
        ["the output's width", "the crop's width", "the crop's right edge"],
    ];
    each!(axis < 2 => {
        let ([side, crop_side, edge], end) = (NAMES[axis], corner[axis].saturating_add(crop[axis]));
        attempt!(check_side(side, sides[axis]));
        attempt!(check_side(crop_side, crop[axis]));
        ensure!(end <= frame.sides[axis], NAME, ErrorKind::parameter(edge, end, "be within the frame"));
    });
    if let Fit::CenterCrop { shorter_side } = fit {
        attempt!(check_side("the shorter side", shorter_side));
    }
    Ok(fit.place(corner, crop, sides))
}

const fn channel(settings: &Settings, index: usize) -> Result<Channel, Error> {
    let index = if matches!(settings.channels, Channels::Gray) { 0 } else { index };
    let fill = if let Fit::Letterbox { fill } = settings.fit { fill } else { 0 };
    let quantization =
        if let Some(given) = settings.quantization { given } else { Quantization::new(1.0, 0) };
    attempt!(quantization.check_scale(NAME));
    let statistics = [settings.mean[index], settings.deviation[index]];
    Channel::new(&settings.frame, (settings.channels, index), fill, statistics, quantization)
}

#[cfg(feature = "rayon")]
impl Divisible<2, 3> for FrameGeometry {
    fn depth(bound: &BoundPreprocess) -> usize {
        // A tap is far slower than a multiply-add of a product.
        8 * bound.op().samples[0].boxes.iter().map(|boxes| (boxes.width >> 16) as usize + 1).sum::<usize>()
    }

    fn shortest(_: &BoundPreprocess, axis: usize) -> Option<usize> {
        (axis < 2).then_some(1)
    }

    fn narrow(part: &mut Part<Self, 2, 3>, axis: usize, indices: core::ops::Range<usize>) -> Option<()> {
        part.op.axes.get_mut(axis)?.before -= indices.start as isize;
        Some(())
    }
}
