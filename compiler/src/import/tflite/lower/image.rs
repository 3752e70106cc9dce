//! Pooling and resizing.

use std::num::NonZeroUsize;

use tensorlet::DType::{self, F32, I8, I16, U8};
use tensorlet::op::Alignment;

use super::enums;
use crate::build::{Pooling, Result, damaged, unsupported};
use crate::graph::Value;
use crate::import::tflite::decode::Lower::{self, Single};
use crate::import::tflite::decode::{Lowering, options};

pub(super) const OPERATORS: &[(&str, Lower)] = &[
    ("AVERAGE_POOL_2D", Single(|it| pool(it, Pooling::Average, PIXELS))),
    // A maximum is not rounded, and as int8 it needs no conversion beside a convolution.
    ("MAX_POOL_2D", Single(|it| pool(it, Pooling::Max, &[I8, I16, F32]))),
    ("RESIZE_BILINEAR", Single(resize_bilinear)),
    ("RESIZE_NEAREST_NEIGHBOR", Single(resize_nearest)),
];

options! {
    Pool2dOptions = 5 {
        0 padding: u8 = 0,
        1 stride_w: i32 = 0,
        2 stride_h: i32 = 0,
        3 filter_width: i32 = 0,
        4 filter_height: i32 = 0,
        5 activation: u8 = 0,
    }
    ResizeBilinearOptions = 15 {
        2 align_corners: bool = false,
        3 half_pixel_centers: bool = false,
    }
    ResizeNearestNeighborOptions = 74 {
        0 align_corners: bool = false,
        1 half_pixel_centers: bool = false,
    }
}

/// Uint8 rounds in its own way, so int8 cannot stand in for it.
const PIXELS: &[DType] = &[I8, U8, I16, F32];

fn pool(it: &mut Lowering<'_, '_>, pooling: Pooling, dtypes: &[DType]) -> Result<Value> {
    let (input, o) = (it.input(0, dtypes)?, it.options::<Pool2dOptions<'_>>()?);
    let size =
        enums::positive("a window of", [o.filter_height()?, o.filter_width()?])?.map(NonZeroUsize::get);
    let window = enums::window(size, o.padding()?, [o.stride_h()?, o.stride_w()?], [1, 1])?;
    let (output, activation) = (it.output(&[input.dtype()])?, enums::activation(o.activation()?)?);
    it.builder().pool(pooling, &input, window, activation, &output)
}

fn resize_bilinear(it: &mut Lowering<'_, '_>) -> Result<Value> {
    let (input, o) = (it.input(0, PIXELS)?, it.options::<ResizeBilinearOptions<'_>>()?);
    let alignment = match (o.align_corners()?, o.half_pixel_centers()?) {
        (false, false) => Alignment::Origin,
        (false, true) => Alignment::HalfPixel,
        (true, false) => Alignment::Corners,
        (true, true) => {
            return Err(unsupported!("it may have `align_corners` or `half_pixel_centers`, but not both"));
        }
    };
    let size = it.integers(1)?;
    let [Ok(height @ 1..), Ok(width @ 1..)] =
        size.iter().map(|&side| usize::try_from(side)).collect::<Vec<_>>()[..]
    else {
        return Err(damaged!("an image is resized to {size:?}"));
    };
    let output = it.output(&[input.dtype()])?;
    it.builder().resize_bilinear(&input, [height, width], alignment, &output)
}

fn resize_nearest(it: &mut Lowering<'_, '_>) -> Result<Value> {
    let (image, size, output) = (it.any_input(0)?, it.lengths(1)?, it.any_output()?);
    let o = it.options::<ResizeNearestNeighborOptions<'_>>()?;
    let (align_corners, offset) = (o.align_corners()?, if o.half_pixel_centers()? { 0.5 } else { 0.0 });
    // Both runtimes compute this in `f32`, and its rounding shows.
    let source = |_axis, old: usize, new: usize, index: usize| {
        let ends = usize::from(align_corners && new > 1);
        let exact = (index as f32 + offset) * ((old - ends) as f32 / (new - ends) as f32);
        (if align_corners { exact.round() } else { exact.floor() }) as usize
    };
    it.builder().resize_nearest(&image, &size, source, &output)
}
