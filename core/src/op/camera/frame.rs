//! How a camera stores its pixels.

use super::NAME;
use crate::{Error, ErrorKind};

/// The bytes of a frame's pixels, in the order that they have in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum PixelFormat {
    /// A plane of Y, and a plane with U and V for every 2 x 2 pixels.
    Nv12,
    /// As `Nv12`, with V before U.
    Nv21,
    /// Y, U, Y and V for every two pixels. It is also called YUY2.
    Yuyv,
    /// U, Y, V and Y for every two pixels.
    Uyvy,
    /// Red, green and blue.
    Rgb,
    /// Blue, green and red.
    Bgr,
    /// As `Rgb`, and a byte that is skipped, such as alpha.
    Rgbx,
    /// As `Bgr`, and a byte that is skipped.
    Bgrx,
    /// One byte, from black at 0 to white at 255.
    Gray,
    /// A word with 5 bits of red at the top, 6 of green and 5 of blue, low byte first.
    Rgb565Le,
    /// As `Rgb565Le`, high byte first.
    Rgb565Be,
}

impl PixelFormat {
    /// The bytes from one pixel to the next, in the first plane.
    pub(super) const fn step(self) -> usize {
        match self {
            Self::Nv12 | Self::Nv21 | Self::Gray => 1,
            Self::Yuyv | Self::Uyvy | Self::Rgb565Le | Self::Rgb565Be => 2,
            Self::Rgb | Self::Bgr => 3,
            Self::Rgbx | Self::Bgrx => 4,
        }
    }

    pub(crate) const fn has_chroma_plane(self) -> bool {
        matches!(self, Self::Nv12 | Self::Nv21)
    }

    pub(super) const fn is_yuv(self) -> bool {
        matches!(self, Self::Nv12 | Self::Nv21 | Self::Yuyv | Self::Uyvy)
    }
}

/// What Y, U and V stand for. In limited range, black is 16 and white is 235.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ColorSpace {
    /// Limited-range BT.601, as in most USB cameras and in OpenCV's conversions.
    Bt601,
    /// Full-range BT.601, as in JPEG.
    Bt601Full,
    /// Limited-range BT.709, as in most HD video.
    Bt709,
    /// Full-range BT.709.
    Bt709Full,
}

/// Where a sample of U and V lies among the pixels that share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ChromaSiting {
    /// On the left column and between the rows, as in H.264 and most cameras.
    Left,
    /// In the middle, as in JPEG.
    Center,
    /// On the top left pixel.
    TopLeft,
}

/// The format, size and pitch of a camera's frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Frame {
    pub(crate) format: PixelFormat,
    /// Rows, then columns.
    pub(crate) sides: [usize; 2],
    pitch: Option<usize>,
    chroma_pitch: Option<usize>,
    pub(super) color_space: ColorSpace,
    pub(super) siting: ChromaSiting,
}

/// The rows of one plane.
#[derive(Clone, Copy)]
pub(super) struct Plane {
    pub(super) rows: usize,
    pub(super) pitch: usize,
    row_bytes: usize,
}

impl Plane {
    /// The last row needs no padding.
    pub(super) const fn least_bytes(&self) -> usize {
        (self.rows - 1) * self.pitch + self.row_bytes
    }
}

/// With the most that a pitch may be, two planes fit in 31 bits.
const MAX_SIDE: usize = 1 << 14;
const MAX_PITCH: usize = 1 << 16;

pub(super) const fn check_side(what: &'static str, side: usize) -> Result<(), Error> {
    ensure!(0 < side && side <= MAX_SIDE, NAME, ErrorKind::parameter(what, side, "be from 1 to 16384"));
    Ok(())
}

impl Frame {
    /// Frames with no padding between rows. YUV is taken as [`ColorSpace::Bt601`] and [`ChromaSiting::Left`].
    pub const fn new(format: PixelFormat, width: usize, height: usize) -> Self {
        let (color_space, siting) = (ColorSpace::Bt601, ChromaSiting::Left);
        Self { format, sides: [height, width], pitch: None, chroma_pitch: None, color_space, siting }
    }

    /// Sets the bytes from one row to the next, which V4L2 calls `bytesperline`.
    #[must_use]
    pub const fn pitch(self, bytes: usize) -> Self {
        Self { pitch: Some(bytes), ..self }
    }

    /// Sets the pitch of the plane of U and V, where it is not that of Y.
    #[must_use]
    pub const fn chroma_pitch(self, bytes: usize) -> Self {
        Self { chroma_pitch: Some(bytes), ..self }
    }

    /// Sets what Y, U and V stand for. Other formats ignore it.
    #[must_use]
    pub const fn color_space(self, color_space: ColorSpace) -> Self {
        Self { color_space, ..self }
    }

    /// Sets where U and V were sampled. Other formats ignore it.
    #[must_use]
    pub const fn chroma_siting(self, siting: ChromaSiting) -> Self {
        Self { siting, ..self }
    }

    /// The bytes of a frame in one buffer, with every row padded to its pitch.
    ///
    /// # Errors
    /// If a side or a pitch is out of range.
    pub const fn bytes(&self) -> Result<usize, Error> {
        let [first, chroma] = attempt!(self.planes());
        let chroma_bytes = if self.format.has_chroma_plane() { chroma.rows * chroma.pitch } else { 0 };
        Ok(first.rows * first.pitch + chroma_bytes)
    }

    /// The first plane, and the one that holds U and V. They are the same for a format with one plane.
    pub(super) const fn planes(&self) -> Result<[Plane; 2], Error> {
        let [height, width] = self.sides;
        attempt!(check_side("the frame's width", width));
        attempt!(check_side("the frame's height", height));
        let (even_width, has_chroma_plane) = (width.next_multiple_of(2), self.format.has_chroma_plane());
        let pixels = if self.format.is_yuv() && !has_chroma_plane { even_width } else { width };
        let first = attempt!(plane("the pitch", height, pixels * self.format.step(), self.pitch));
        if !has_chroma_plane {
            return Ok([first; 2]);
        }
        let pitch = if self.chroma_pitch.is_some() { self.chroma_pitch } else { self.pitch };
        Ok([first, attempt!(plane("the chroma's pitch", height.div_ceil(2), even_width, pitch))])
    }
}

const fn plane(
    what: &'static str,
    rows: usize,
    row_bytes: usize,
    pitch: Option<usize>,
) -> Result<Plane, Error> {
    let pitch = if let Some(pitch) = pitch { pitch } else { row_bytes };
    ensure!(pitch >= row_bytes, NAME, ErrorKind::TooShort { what, len: pitch, needed: row_bytes });
    ensure!(pitch <= MAX_PITCH, NAME, ErrorKind::parameter(what, pitch, "be at most 65536"));
    Ok(Plane { rows, pitch, row_bytes })
}
