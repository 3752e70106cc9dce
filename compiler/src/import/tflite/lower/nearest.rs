//! Resizing an image by taking the nearest pixel.

use super::Lowering;
use super::gather::evenly_spaced;
use super::movement::regrouped;
use crate::build::{Result, unsupported};
use crate::graph::{Op, Value};
use crate::import::tflite::decode::schema::ResizeNearestNeighborOptions;

/// The place that each row and column comes from is worked out ahead.
const MAX_SIDE: usize = 1 << 20;

pub(super) fn resize(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (mut image, size) = (it.any_input(0)?, it.lengths(1)?);
    let [batch, old_height, old_width, channels] = it.image_dims(&image)?;
    let fits = [old_height, old_width].iter().chain(&size).all(|side| (1..=MAX_SIDE).contains(side));
    let (&[height, width], true) = (&size[..], fits) else {
        return Err(unsupported!("its input, {image}, cannot be resized to {size:?}"));
    };
    let output = it.moved_output(0, &image, &[batch, height, width, channels])?;

    let (options, mut repeats) = (it.options::<ResizeNearestNeighborOptions<'_>>()?, [1, 1]);
    for (axis, old, new) in [(1, old_height, height), (2, old_width, width)] {
        it.make::<usize>(new)?;
        let places = sources(old, new, options.align_corners()?, options.half_pixel_centers()?);
        if new.is_multiple_of(old) && places.iter().enumerate().all(|(at, &place)| place == at / (new / old))
        {
            repeats[axis - 1] = new / old;
        } else {
            image = taken(it, &image, axis, &places)?;
        }
    }
    let (rows, columns) = (height / repeats[0], width / repeats[1]);
    it.copy(
        &regrouped(&image, &[batch, rows, 1, columns, 1, channels]),
        &regrouped(&output, &[batch, rows, repeats[0], columns, repeats[1], channels]),
    )
}

/// The old index for each new one. The runtimes compute it in f32, and its rounding shows.
fn sources(old: usize, new: usize, align_corners: bool, half_pixel_centers: bool) -> Vec<usize> {
    let ends = usize::from(align_corners && new > 1);
    let ratio = (old - ends) as f32 / (new - ends) as f32;
    let source = |index: usize| {
        let exact = (index as f32 + if half_pixel_centers { 0.5 } else { 0.0 }) * ratio;
        (if align_corners { exact.round() } else { exact.floor() } as usize).min(old - 1)
    };
    (0..new).map(source).collect()
}

fn taken(it: &mut Lowering<'_, '_>, image: &Value, axis: usize, places: &[usize]) -> Result<Value> {
    if let Some(view) = evenly_spaced(image, axis, places) {
        return Ok(view);
    }
    let mut shape = image.shape().to_vec();
    shape[axis] = places.len();
    let indices = it.constant(&[places.len()], &places.iter().map(|&place| place as i32).collect::<Vec<_>>());
    let output = it.temporary(image.dtype(), &shape, image.quantization());
    it.push(Op::Gather(axis as isize), &[image, &indices], &output)?;
    Ok(output)
}
