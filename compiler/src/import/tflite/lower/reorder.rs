//! Operators that put the same elements in another order.

use super::Lowering;
use super::movement::regrouped;
use super::options::axis;
use crate::build::{Result, damaged, unsupported};
use crate::import::tflite::decode::schema::{DepthToSpaceOptions, SpaceToDepthOptions};

/// Between `[batch, rows, columns, block row, block column, channels]` and the order of the image.
const BLOCKS_AND_IMAGE: [usize; 6] = [0, 1, 3, 2, 4, 5];

pub(super) fn transpose(it: &mut Lowering<'_, '_>) -> Result<()> {
    let input = it.any_input(0)?;
    let order = distinct_axes(it, input.rank())?;
    if order.len() != input.rank() {
        return Err(unsupported!("{order:?} is no order of the axes of its input, {input}"));
    }
    let view = input.permuted(&order);
    it.give(0, &view, view.shape())
}

pub(super) fn reverse(it: &mut Lowering<'_, '_>) -> Result<()> {
    let mut view = it.any_input(0)?;
    for axis in distinct_axes(it, view.rank())? {
        let len = view.shape()[axis];
        view = view.stepped(axis, len.saturating_sub(1), len, -1);
    }
    it.give(0, &view, view.shape())
}

fn distinct_axes(it: &mut Lowering<'_, '_>, rank: usize) -> Result<Vec<usize>> {
    let axes = it.integers(1)?.into_iter().map(|index| axis(index, rank)).collect::<Result<Vec<_>>>()?;
    if (1..axes.len()).any(|index| axes[..index].contains(&axes[index])) {
        return Err(unsupported!("its axes, {axes:?}, name one twice"));
    }
    Ok(axes)
}

pub(super) fn depth_to_space(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (input, block) =
        (it.any_input(0)?, block_size(it.options::<DepthToSpaceOptions<'_>>()?.block_size()?)?);
    let [batch, rows, columns, depth] = it.image_dims(&input)?;
    if !depth.is_multiple_of(block.saturating_mul(block)) {
        return Err(unsupported!(
            "the channels of its input, {input}, do not fill blocks of {block} by {block}"
        ));
    }
    let channels = depth / block / block;
    let blocks = regrouped(&input, &[batch, rows, columns, block, block, channels]);
    let shape = [batch, rows.saturating_mul(block), columns.saturating_mul(block), channels];
    it.give(0, &blocks.permuted(&BLOCKS_AND_IMAGE), &shape)
}

pub(super) fn space_to_depth(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (input, block) =
        (it.any_input(0)?, block_size(it.options::<SpaceToDepthOptions<'_>>()?.block_size()?)?);
    let [batch, height, width, channels] = it.image_dims(&input)?;
    if !height.is_multiple_of(block) || !width.is_multiple_of(block) {
        return Err(unsupported!("its input, {input}, does not divide into blocks of {block} by {block}"));
    }
    let (rows, columns) = (height / block, width / block);
    let image = regrouped(&input, &[batch, rows, block, columns, block, channels]);
    let shape = [batch, rows, columns, channels.saturating_mul(block).saturating_mul(block)];
    it.give(0, &image.permuted(&BLOCKS_AND_IMAGE), &shape)
}

fn block_size(stored: i32) -> Result<usize> {
    usize::try_from(stored)
        .ok()
        .filter(|&size| size > 0)
        .ok_or_else(|| damaged!("an operator has block size {stored}"))
}
