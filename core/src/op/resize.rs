//! Resizing images.

use super::Op;
use crate::call::{Bound, Call, Operand, Operands, completed};
use crate::layout::indices;
use crate::quant::fixed::shift_right;
use crate::{Cast, DType, Element, Error, ErrorKind, Host, f16};

const NAME: &str = "resize";

/// The longest side whose positions fit in an `i32`, and exactly in an `f32`.
const MAX_SIDE: usize = 1 << 20;

/// Resizes an image to the output's height and width, channel by channel. Quantised values keep their quantisation.
///
/// As in TFLite, int8 and int16 pixels are placed to a 1024th and need no floats, and uint8 and `f16` are
/// interpolated in `f32`. Only four pixels go into each result, so shrinking a lot aliases.
///
/// ```
/// use tensorlet::op::{Alignment, Resize};
/// use tensorlet::{Array, Backend, Cpu};
///
/// let (narrow, mut wide) = (Array::new([[[0_u8], [90]]]), Array::new([[[0]; 4]]));
/// Cpu::new().resize(&Resize::bilinear(Alignment::Corners), &narrow, &mut wide)?;
/// assert_eq!(wide, Array::new([[[0], [30], [60], [90]]]));
/// # Ok::<(), tensorlet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resize {
    alignment: Alignment,
}

/// How a resized image lies over the original.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Alignment {
    /// Both cover the same area, as in OpenCV. TFLite calls this `half_pixel_centers`.
    HalfPixel,
    /// The centres of the corner pixels coincide. TFLite calls this `align_corners`.
    Corners,
    /// The centres of the first pixels coincide, and the scale is the ratio of the sizes.
    Origin,
}

impl Resize {
    /// Interpolates linearly along both axes.
    pub const fn bilinear(alignment: Alignment) -> Self {
        Self { alignment }
    }

    /// Validates the operands.
    #[doc(hidden)]
    pub const fn bind(&self, input: &Operand, output: &Operand) -> Result<BoundResize, Error> {
        let (input, output) = (attempt!(input.with_rank(NAME)), attempt!(output.with_rank(NAME)));
        let dtype = match input.dtype() {
            dtype @ (DType::U8 | DType::I16 | DType::F16 | DType::F32) => dtype,
            _ => DType::I8,
        };
        attempt!(input.expect_dtype(NAME, "input", dtype));
        attempt!(output.expect_dtype(NAME, "output", dtype));
        let ([batch, height, width, channels], [_, rows, columns, _]) =
            (input.layout.dims(), output.layout.dims());
        attempt!(output.expect_dims(NAME, "output", [batch, rows, columns, channels]));
        let axes = [attempt!(self.place(height, rows)), attempt!(self.place(width, columns))];
        Bound::new(NAME, ResizeGeometry { axes }, [input], output)
    }

    const fn place(&self, from: usize, to: usize) -> Result<Sampling, Error> {
        let sides = [from, to];
        each!(i < sides.len() => {
            ensure!(0 < sides[i] && sides[i] <= MAX_SIDE, NAME, ErrorKind::parameter("a side", sides[i], "be from 1 to 2^20"));
        });
        let fences = (matches!(self.alignment, Alignment::Corners) && to > 1) as usize;
        let (span, steps) = ((from - fences) as i32, (to - fences) as i32);
        let step = (span * Sampling::ONE + steps / 2) / steps;
        let is_centered = matches!(self.alignment, Alignment::HalfPixel);
        Ok(Sampling {
            last: from as i32 - 1,
            step,
            start: if is_centered { step / 2 - Sampling::ONE / 2 } else { 0 },
            scale: span as f32 / steps as f32,
            center: if is_centered { 0.5 } else { 0.0 },
        })
    }
}

/// A [`Resize`] between known sizes.
#[derive(Clone, Copy, Debug)]
pub struct ResizeGeometry {
    /// Rows, then columns.
    pub axes: [Sampling; 2],
}

/// Where an output's pixels are in the input, on one axis.
#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    /// The input's last coordinate.
    pub last: i32,
    /// From pixel to pixel, in 1024ths.
    pub step: i32,
    /// The first pixel's place, in 1024ths.
    pub start: i32,
    /// From pixel to pixel.
    pub scale: f32,
    /// The point within a pixel that is scaled.
    pub center: f32,
}

impl Sampling {
    pub(crate) const ONE: i32 = 1 << 10;

    /// The coordinates on each side of a pixel, and the second's share in 1024ths.
    #[inline(always)]
    pub(crate) fn fixed(&self, pixel: usize) -> ([usize; 2], i32) {
        // The rounded step may carry a pixel past the edge.
        let place = (self.start + pixel as i32 * self.step).min(self.last * Self::ONE).max(0);
        ([place / Self::ONE, (place + Self::ONE - 1) / Self::ONE].map(|it| it as usize), place % Self::ONE)
    }

    /// As [`fixed`](Self::fixed). Past an edge both coordinates are the same, and the share is any number.
    #[inline(always)]
    pub(crate) fn real(&self, pixel: usize) -> ([usize; 2], f32) {
        let place = (pixel as f32 + self.center) * self.scale - self.center;
        let before = (place as i32).min(self.last);
        let share = place - before as f32;
        ([before, self.last.min(before + i32::from(share > 0.0))].map(|it| it as usize), share)
    }
}

/// A validated [`Resize`].
pub type BoundResize = Bound<ResizeGeometry, 1, 4>;
/// A run of [`Resize`].
pub type ResizeCall<'a, M> = Call<'a, ResizeGeometry, 1, 4, M>;

impl Op for Resize {
    const NAME: &str = "resize";

    #[inline(always)]
    fn reference(call: ResizeCall<'_, Host>) -> Result<(), Error> {
        completed(NAME, run(EachPixel, call))
    }
}

const ONE: i32 = Sampling::ONE;
/// Those of a product of two shares.
const FRACTION_BITS: u32 = 2 * ONE.ilog2();

#[inline(always)]
pub(crate) fn run(loops: impl Resampler, call: ResizeCall<'_, Host>) -> Option<()> {
    match call.bound().output().dtype() {
        DType::F32 => loops.resize(call, Sampling::real, blend),
        DType::F16 => loops.resize(call, Sampling::real, |corners: [f16; 4], shares| {
            blend(corners.map(Cast::cast_to), shares).cast_to()
        }),
        DType::U8 => loops.resize(call, Sampling::real, |corners: [u8; 4], shares| {
            (blend(corners.map(f32::from), shares) + 0.5) as u8
        }),
        DType::I16 => loops.resize(call, Sampling::fixed, |corners: [i16; 4], [down, across]| {
            let [top, bottom] = blend_rows(corners.map(i32::from), across).map(i64::from);
            let total = top * i64::from(ONE - down) + bottom * i64::from(down);
            ((total + (1 << FRACTION_BITS >> 1) - i64::from(total < 0)) >> FRACTION_BITS) as i16
        }),
        _ => loops.resize(call, Sampling::fixed, |corners: [i8; 4], [down, across]| {
            let [top, bottom] = blend_rows(corners.map(i32::from), across);
            shift_right(top * (ONE - down) + bottom * down, FRACTION_BITS) as i8
        }),
    }
}

/// A way to visit the pixels of a resized image.
pub(crate) trait Resampler {
    /// `blend` takes the left corners from the top down, then the right ones, and the shares of the bottom
    /// and of the right.
    fn resize<T: Element, Share: Copy + Default>(
        self,
        call: ResizeCall<'_, Host>,
        locate: impl Fn(&Sampling, usize) -> ([usize; 2], Share),
        blend: impl Fn([T; 4], [Share; 2]) -> T,
    ) -> Option<()>;
}

struct EachPixel;

impl Resampler for EachPixel {
    #[inline(never)]
    fn resize<T: Element, Share: Copy + Default>(
        self,
        call: ResizeCall<'_, Host>,
        locate: impl Fn(&Sampling, usize) -> ([usize; 2], Share),
        blend: impl Fn([T; 4], [Share; 2]) -> T,
    ) -> Option<()> {
        let Operands { op: resize, inputs: [input], output, .. } = call.open::<T, T>()?;
        let [images, height, width, channels] = output.dims();
        for [image, y] in indices([images, height]) {
            let ([top, bottom], down) = locate(&resize.axes[0], y);
            let (top, bottom, results) =
                (input.at(image)?.at(top)?, input.at(image)?.at(bottom)?, output.at(image)?.at(y)?);
            for x in 0..width {
                let ([left, right], across) = locate(&resize.axes[1], x);
                for c in 0..channels {
                    let corners = [
                        top.get([left, c])?,
                        bottom.get([left, c])?,
                        top.get([right, c])?,
                        bottom.get([right, c])?,
                    ];
                    results.set([x, c], blend(corners, [down, across]))?;
                }
            }
        }
        Some(())
    }
}

/// In TFLite's order, on which the rounding of uint8 depends.
#[inline(always)]
fn blend([a, b, c, d]: [f32; 4], [down, across]: [f32; 2]) -> f32 {
    let (up, back) = (1.0 - down, 1.0 - across);
    a * up * back + b * down * back + c * up * across + d * down * across
}

/// The top row's value and the bottom's, in 1024ths.
#[inline(always)]
fn blend_rows([a, b, c, d]: [i32; 4], across: i32) -> [i32; 2] {
    [a * (ONE - across) + c * across, b * (ONE - across) + d * across]
}
