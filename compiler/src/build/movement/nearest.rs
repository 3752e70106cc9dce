//! Nearest-neighbour resizing.

use super::gather::evenly_spaced;
use crate::build::shapes::{image_dims, regrouped};
use crate::build::{Builder, Output, Result, unsupported};
use crate::graph::{Op, Value};

/// The source of every row and column is computed during the import, so their number is bounded.
const MAX_SIDE: usize = 1 << 20;

impl Builder {
    /// Resizes an NHWC image to `size`, which is `[height, width]`.
    ///
    /// Runtimes map and round coordinates in many ways, so the caller does: `source(axis, old, new, index)` is
    /// the input index for `index` of the result, where image axis 1 or 2 goes from length `old` to `new`. An
    /// index past the input stops at its edge.
    pub(crate) fn resize_nearest(
        &mut self,
        image: &Value,
        size: &[usize],
        source: impl Fn(usize, usize, usize, usize) -> usize,
        output: &Output,
    ) -> Result<Value> {
        let [batch, old_height, old_width, channels] = image_dims(image)?;
        let fits = [old_height, old_width].iter().chain(size).all(|side| (1..=MAX_SIDE).contains(side));
        let (&[height, width], true) = (size, fits) else {
            return Err(unsupported!("its input, {image}, cannot be resized to {size:?}"));
        };
        let result = self.define_moved(output, image, &[batch, height, width, channels])?;

        // An axis that repeats each pixel equally often is a broadcast. Any other is a view or a gather.
        let (mut image, mut repeats) = (image.clone(), [1, 1]);
        for (axis, old, new) in [(1, old_height, height), (2, old_width, width)] {
            self.charge::<usize>(new)?;
            let sources: Vec<_> = (0..new).map(|index| source(axis, old, new, index).min(old - 1)).collect();
            if new.is_multiple_of(old)
                && sources.iter().enumerate().all(|(at, &from)| from == at / (new / old))
            {
                repeats[axis - 1] = new / old;
            } else {
                image = self.take(&image, axis, &sources)?;
            }
        }
        let (rows, columns) = (height / repeats[0], width / repeats[1]);
        self.copy(
            &regrouped(&image, &[batch, rows, 1, columns, 1, channels]),
            &regrouped(&result, &[batch, rows, repeats[0], columns, repeats[1], channels]),
        )?;
        Ok(result)
    }

    fn take(&mut self, image: &Value, axis: usize, indices: &[usize]) -> Result<Value> {
        if let Some(view) = evenly_spaced(image, axis, indices) {
            return Ok(view);
        }
        let mut shape = image.shape().to_vec();
        shape[axis] = indices.len();
        let indices =
            self.constant(&[indices.len()], &indices.iter().map(|&index| index as i32).collect::<Vec<_>>());
        let taken = self.temporary(image.dtype(), &shape, image.quantization());
        self.push(Op::Gather(axis as isize), &[image, &indices], &taken).map(|()| taken)
    }
}
