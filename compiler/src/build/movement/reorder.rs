//! Operators that put the same elements in another order.

use std::num::NonZeroUsize;

use crate::build::shapes::{distinct_axes, image_dims, regrouped};
use crate::build::{Builder, Output, Result, unsupported};
use crate::graph::Value;

/// Permutes `[batch, rows, columns, block row, block column, channels]` to the image's order, and back.
const BLOCKS_AND_IMAGE: [usize; 6] = [0, 1, 3, 2, 4, 5];

impl Builder {
    /// Axis `i` of the result is axis `order[i]` of the input.
    pub(crate) fn transpose(&mut self, input: &Value, order: &[i64], output: &Output) -> Result<Value> {
        let order = distinct_axes(order, input.rank())?;
        if order.len() != input.rank() {
            return Err(unsupported!("{order:?} is no order of the axes of its input, {input}"));
        }
        let view = input.permuted(&order);
        self.materialize(&view, view.shape(), output)
    }

    pub(crate) fn reverse(&mut self, input: &Value, axes: &[i64], output: &Output) -> Result<Value> {
        let mut view = input.clone();
        for axis in distinct_axes(axes, input.rank())? {
            let len = view.shape()[axis];
            view = view.stepped(axis, len.saturating_sub(1), len, -1);
        }
        self.materialize(&view, view.shape(), output)
    }

    /// For an NHWC image, whose channels are in the order `[block row, block column, output channel]` (DCR).
    pub(crate) fn depth_to_space(
        &mut self,
        input: &Value,
        block: NonZeroUsize,
        output: &Output,
    ) -> Result<Value> {
        let ([batch, rows, columns, depth], block) = (image_dims(input)?, block.get());
        if !depth.is_multiple_of(block.saturating_mul(block)) {
            return Err(unsupported!(
                "the channels of its input, {input}, do not fill blocks of {block} by {block}"
            ));
        }
        let channels = depth / block / block;
        let blocks = regrouped(input, &[batch, rows, columns, block, block, channels]);
        let shape = [batch, rows.saturating_mul(block), columns.saturating_mul(block), channels];
        self.materialize(&blocks.permuted(&BLOCKS_AND_IMAGE), &shape, output)
    }

    /// The inverse of [`depth_to_space`](Self::depth_to_space).
    pub(crate) fn space_to_depth(
        &mut self,
        input: &Value,
        block: NonZeroUsize,
        output: &Output,
    ) -> Result<Value> {
        let ([batch, height, width, channels], block) = (image_dims(input)?, block.get());
        if !height.is_multiple_of(block) || !width.is_multiple_of(block) {
            return Err(unsupported!(
                "its input, {input}, does not divide into blocks of {block} by {block}"
            ));
        }
        let (rows, columns) = (height / block, width / block);
        let image = regrouped(input, &[batch, rows, block, columns, block, channels]);
        let shape = [batch, rows, columns, channels.saturating_mul(block).saturating_mul(block)];
        self.materialize(&image.permuted(&BLOCKS_AND_IMAGE), &shape, output)
    }
}
