//! The frames, filters and colours of [`Preprocess`](super::Preprocess).

pub(crate) mod color;
pub(crate) mod filter;
pub(crate) mod fit;
pub(crate) mod frame;
pub(crate) mod geometry;
pub(crate) mod reference;

use self::color::Channels;
use self::filter::Resampling;
use self::fit::Fit;
use self::frame::Frame;
use crate::Quantization;

pub(super) const NAME: &str = "preprocess";

/// Pairs have rows, then columns.
#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub(super) frame: Frame,
    pub(super) corner: [usize; 2],
    pub(super) crop: [usize; 2],
    pub(super) sides: [usize; 2],
    pub(super) fit: Fit,
    pub(super) resampling: Resampling,
    pub(super) channels: Channels,
    pub(super) mean: [f32; 3],
    pub(super) deviation: [f32; 3],
    pub(super) quantization: Option<Quantization>,
}
