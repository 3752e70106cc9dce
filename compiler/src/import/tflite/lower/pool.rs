//! Pooling and bilinear resizing. Like TFLite, they work on the codes and ignore any change of quantisation.

use tensorlet::DType::{self, F32, I8, I16, U8};
use tensorlet::op::{Alignment, Binary, Pool, Resize};

use super::{Lowering, options};
use crate::build::{Result, damaged, unsupported};
use crate::graph::{MapOp, Op, spelled};
use crate::import::tflite::decode::schema::{Pool2dOptions, ResizeBilinearOptions};

/// Uint8 rounds in its own way, so it does not stand in for int8.
const PIXELS: &[DType] = &[I8, U8, I16, F32];

pub(super) fn pool(it: &mut Lowering<'_, '_>, is_max: bool) -> Result<()> {
    let o = it.options::<Pool2dOptions<'_>>()?;
    // A maximum is not rounded, and as int8 it needs no conversion beside a convolution.
    let input = it.input(0, if is_max { &[I8, I16, F32] } else { PIXELS })?;
    let size = options::positive("a window of", [o.filter_height()?, o.filter_width()?])?;
    let window = options::window(size, o.padding()?, [o.stride_h()?, o.stride_w()?], [1, 1])?;
    let output = it.output(&[input.dtype()], &Pool::max(window).output_dims(it.image_dims(&input)?)?)?;
    let activation = options::activation(o.activation()?)?;
    if input.dtype() != F32 {
        let pool = match is_max {
            true => spelled!(Pool::max(window).activation(activation, output.codes())),
            false => spelled!(Pool::average(window).activation(activation, output.codes())),
        };
        return it.push(Op::Pool(pool), &[&input], &output);
    }

    let pool = if is_max { spelled!(Pool::max(window)) } else { spelled!(Pool::average(window)) };
    let (mut op, mut inputs) = (Op::Pool(pool), vec![input]);
    let (low, high) = activation.limits();
    for (clamp, limit) in [(Binary::Max, low), (Binary::Min, high)] {
        if limit.is_finite() {
            let unlimited = it.temporary(F32, output.shape(), None);
            it.push(op, &Vec::from_iter(&inputs), &unlimited)?;
            (op, inputs) = (Op::Map(MapOp::Binary(clamp)), vec![unlimited, it.constant(&[], &[limit])]);
        }
    }
    it.push(op, &Vec::from_iter(&inputs), &output)
}

pub(super) fn resize_bilinear(it: &mut Lowering<'_, '_>) -> Result<()> {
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
    let [batch, _, _, channels] = it.image_dims(&input)?;
    let output = it.output(&[input.dtype()], &[batch, height, width, channels])?;
    it.push(Op::Resize(spelled!(Resize::bilinear(alignment))), &[&input], &output)
}
