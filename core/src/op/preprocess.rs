//! From a camera's frame to a model's input.

use super::GenericOp;
use super::camera::color::Channels;
use super::camera::filter::Resampling;
use super::camera::fit::Fit;
use super::camera::frame::Frame;
use super::camera::geometry::{BoundPreprocess, FrameGeometry, PreprocessCall, Unpack};
use super::camera::{NAME, Settings};
use super::loops::Tunable;
use crate::call::{Bound, Operand, completed};
use crate::{DType, Element, Error, ErrorKind, Host, Quantization};

/// Crops a [`Frame`], resizes it, converts its colours, and normalises and quantises it, in one pass.
///
/// Every backend gives the same bits, floats too. Filtering, colour and quantising are in fixed point, so an op that
/// is built in a `const` and writes integers needs no floats as it runs. Bad settings are reported when it is used, or
/// by [`check`](Self::check).
///
/// ```
/// use tensorlet::op::{Channels, Fit, Frame, PixelFormat, Preprocess};
/// use tensorlet::{Array3, Backend, Cpu, Quantization, View};
///
/// const CAMERA: Frame = Frame::new(PixelFormat::Nv12, 8, 4);
/// const TO_MODEL: Preprocess = Preprocess::new(CAMERA, 4, 4)
///     .fit(Fit::Letterbox { fill: 114 })
///     .channels(Channels::Bgr)
///     .normalize([0.0; 3], [255.0; 3])
///     .quantize(Quantization::new(1.0 / 255.0, -128));
///
/// let (luma, chroma) = ([235; 32], [128; 16]); // white
/// let mut input = Array3::<i8, 4, 4, 3>::zeros();
/// Cpu::new().preprocess(&TO_MODEL, &[View::from(&luma[..]), View::from(&chroma[..])], &mut input)?;
/// assert_eq!([0, 1, 2, 3].map(|row| input[[row, 0, 0]]), [-14, 127, 127, -14]);
///
/// // A box that the model finds, in the frame's own pixels.
/// assert_eq!(TO_MODEL.box_in_frame([1.0, 0.5, 3.0, 2.0])?, [2.0, 0.0, 6.0, 2.0]);
/// # Ok::<(), tensorlet::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Preprocess {
    settings: Settings,
    /// Worked out at each change, so that firmware does it at compile time.
    geometry: Result<FrameGeometry, Error>,
}

impl Preprocess {
    /// Stretches the whole frame to `width` by `height` with the area filter, as RGB from 0 to 255.
    pub const fn new(frame: Frame, width: usize, height: usize) -> Self {
        Self::with(Settings {
            frame,
            corner: [0; 2],
            crop: frame.sides,
            sides: [height, width],
            fit: Fit::Stretch,
            resampling: Resampling::Area,
            channels: Channels::Rgb,
            mean: [0.0; 3],
            deviation: [1.0; 3],
            quantization: None,
        })
    }

    const fn with(settings: Settings) -> Self {
        Self { settings, geometry: FrameGeometry::new(&settings) }
    }

    /// Takes only this part of the frame, before it is fitted. Its edges may be odd in any format.
    #[must_use]
    pub const fn crop(self, left: usize, top: usize, width: usize, height: usize) -> Self {
        Self::with(Settings { corner: [top, left], crop: [height, width], ..self.settings })
    }

    /// Sets what happens where the frame's proportions are not the output's.
    #[must_use]
    pub const fn fit(self, fit: Fit) -> Self {
        Self::with(Settings { fit, ..self.settings })
    }

    /// Sets the filter for shrinking.
    #[must_use]
    pub const fn resampling(self, resampling: Resampling) -> Self {
        Self::with(Settings { resampling, ..self.settings })
    }

    /// Sets the output's channels.
    #[must_use]
    pub const fn channels(self, channels: Channels) -> Self {
        Self::with(Settings { channels, ..self.settings })
    }

    /// Gives `(pixel - mean) / deviation`, for pixels from 0 to 255. Both are in the order of the output's channels,
    /// and grey takes the first of each.
    #[must_use]
    pub const fn normalize(self, mean: [f32; 3], deviation: [f32; 3]) -> Self {
        Self::with(Settings { mean, deviation, ..self.settings })
    }

    /// Sets what an 8-bit output stands for. Int8 needs it, uint8 otherwise has a scale of 1, and floats need none.
    #[must_use]
    pub const fn quantize(self, quantization: Quantization) -> Self {
        Self::with(Settings { quantization: Some(quantization), ..self.settings })
    }

    /// The output's height, width and channels.
    pub const fn output_dims(&self) -> [usize; 3] {
        let Settings { sides: [height, width], channels, .. } = self.settings;
        [height, width, if matches!(channels, Channels::Gray) { 1 } else { 3 }]
    }

    /// Checks the settings. `const _: () = assert!(OP.check().is_ok());` does so at compile time.
    ///
    /// # Errors
    /// If a side, a pitch, a mean, a deviation or a scale is out of range, or the crop leaves the frame.
    pub const fn check(&self) -> Result<(), Error> {
        attempt!(self.geometry);
        Ok(())
    }

    /// Where the output's point `[x, y]` is in the frame. Pixel 0 spans 0 to 1 in both.
    ///
    /// # Errors
    /// As [`check`](Self::check).
    pub fn point_in_frame(&self, [x, y]: [f32; 2]) -> Result<[f32; 2], Error> {
        let [rows, columns] = self.geometry?.axes;
        Ok([columns.in_frame(x), rows.in_frame(y)])
    }

    /// Where the output's box `[left, top, right, bottom]` is in the frame, clipped to the frame or its crop.
    ///
    /// # Errors
    /// As [`check`](Self::check).
    pub fn box_in_frame(&self, [left, top, right, bottom]: [f32; 4]) -> Result<[f32; 4], Error> {
        let [rows, columns] = self.geometry?.axes;
        let edges = [(columns, left), (rows, top), (columns, right), (rows, bottom)];
        Ok(edges.map(|(axis, edge)| axis.clipped(axis.in_frame(edge))))
    }

    #[inline(always)]
    pub(crate) fn unpack(&self) -> Result<Unpack, Error> {
        Ok(self.geometry?.unpack)
    }

    /// Validates the operands: the first and the last of so many `buffers`. It is inlined, so that a constant op
    /// leaves only the checks of its operands.
    #[inline(always)]
    pub(crate) fn bind(
        &self,
        buffers: usize,
        [first, last]: [&Operand; 2],
        output: &Operand,
    ) -> Result<BoundPreprocess, Error> {
        let mut geometry = self.geometry?;
        let expected = if self.settings.frame.format.has_chroma_plane() { 2 } else { 1 };
        ensure!(buffers <= expected, NAME, ErrorKind::Count { what: PLANES, found: buffers, expected });
        let [first_bytes, last_bytes] = geometry.plane_bytes;
        let planes = if buffers == 1 {
            geometry.samples[1].offset += geometry.chroma_plane;
            [plane("the frame", first, geometry.chroma_plane + last_bytes)?; 2]
        } else {
            [plane("the plane of Y", first, first_bytes)?, plane("the plane of U and V", last, last_bytes)?]
        };

        let output = output.with_rank(NAME)?;
        output.expect_dims(NAME, "output", self.output_dims())?;
        match (output.dtype(), self.settings.quantization) {
            (dtype @ (DType::I8 | DType::U8), Some(given)) => given.check_zero_point(NAME, dtype)?,
            (DType::U8 | DType::F16 | DType::F32, _) => {}
            (found, _) => {
                let what = if found == DType::I8 { "without `quantize`, the output" } else { "output" };
                return Err(Error::new(NAME, ErrorKind::DType { what, found }));
            }
        }
        Bound::new(NAME, geometry, planes, output)
    }
}

const PLANES: &str = "the list of planes";

/// The error for an empty list of planes.
pub(crate) const NO_PLANES: Error =
    Error::new(NAME, ErrorKind::Count { what: PLANES, found: 0, expected: 1 });

fn plane(what: &'static str, bytes: &Operand, needed: usize) -> Result<Operand<3>, Error> {
    let bytes = bytes.with_rank::<3>(NAME)?;
    let ([.., len], [.., stride]) = (bytes.layout().dims(), bytes.layout().strides());
    ensure!(len >= needed, NAME, ErrorKind::TooShort { what, len, needed });
    ensure!(stride == 1 || len == 1, NAME, ErrorKind::NeedsCopy { dims: bytes.shape() });
    Ok(bytes)
}

impl<T: Element> GenericOp<T> for Unpack {
    const NAME: &str = NAME;
    const DTYPES: &[DType] = &[DType::U8, DType::U8, T::DTYPE];

    #[inline(always)]
    fn on_host<H: Tunable>(self, host: H, call: PreprocessCall<'_, Host>) -> Result<(), Error> {
        completed(NAME, host.preprocess::<T>(self, call))
    }
}
