//! Space-to-batch and its inverse, which converters put around a dilated convolution.
//!
//! The *plain* side is `[batch, spatial axes.., the rest..]`. On the *batched* side, each position within a block
//! has a batch of its own.

use std::ops::Range;

use crate::build::shapes::regrouped;
use crate::build::{Builder, Output, Result, unsupported};
use crate::graph::{Value, element_count};

/// A block's size along each spatial axis, with the padding or cropping before and after that axis.
pub(crate) struct Blocks {
    sizes: Vec<usize>,
    margins: Vec<[usize; 2]>,
}

impl Blocks {
    /// Blocks that suit `input`. `margins` is asked for the margins of that many axes.
    pub(crate) fn new(
        input: &Value,
        sizes: Vec<usize>,
        margins: impl FnOnce(usize) -> Result<Vec<[usize; 2]>>,
    ) -> Result<Self> {
        if sizes.len() >= input.rank() || sizes.contains(&0) {
            return Err(unsupported!("its input, {input}, cannot have blocks of {sizes:?}"));
        }
        Ok(Self { margins: margins(sizes.len())?, sizes })
    }
}

impl Builder {
    /// The margins are padded with zeros: for a quantised output, its zero point.
    pub(crate) fn space_to_batch(
        &mut self,
        plain: &Value,
        blocks: &Blocks,
        output: &Output,
    ) -> Result<Value> {
        let Blocks { sizes: block, margins } = blocks;
        let mut shape = plain.shape().to_vec();
        shape[0] = shape[0].saturating_mul(element_count(block));
        for ((len, &size), &[before, after]) in shape[1..].iter_mut().zip(block).zip(margins) {
            let padded = len.saturating_add(before + after);
            if !padded.is_multiple_of(size) {
                return Err(unsupported!(
                    "its input, {plain}, padded by {margins:?}, does not divide into blocks of {block:?}"
                ));
            }
            *len = padded / size;
        }
        let batched = self.define_moved(output, plain, &shape)?;
        let (padding, parts) = (self.zero_like(&batched), Parts::new(plain, &batched, block, margins));
        parts.outside.iter().try_for_each(|part| self.copy(&padding, part))?;
        parts.inside.iter().try_for_each(|(plain, batched)| self.copy(plain, batched))?;
        Ok(batched)
    }

    /// The margins are cropped.
    pub(crate) fn batch_to_space(
        &mut self,
        batched: &Value,
        blocks: &Blocks,
        output: &Output,
    ) -> Result<Value> {
        let Blocks { sizes: block, margins } = blocks;
        let misfit =
            || unsupported!("its input, {batched}, does not make blocks of {block:?} cropped by {margins:?}");
        let mut shape = batched.shape().to_vec();
        if !shape[0].is_multiple_of(element_count(block)) {
            return Err(misfit());
        }
        shape[0] /= element_count(block);
        for ((len, &size), &[before, after]) in shape[1..].iter_mut().zip(block).zip(margins) {
            *len = len.saturating_mul(size).checked_sub(before + after).ok_or_else(misfit)?;
        }
        let plain = self.define_moved(output, batched, &shape)?;
        let parts = Parts::new(&plain, batched, block, margins);
        parts.inside.iter().try_for_each(|(plain, batched)| self.copy(batched, plain))?;
        Ok(plain)
    }
}

/// Views that cover the batched side once. Their number does not grow with the block.
#[derive(Default)]
struct Parts {
    /// The same elements on the plain side and on the batched one.
    inside: Vec<(Value, Value)>,
    /// The margins, which only the batched side has.
    outside: Vec<Value>,
}

impl Parts {
    fn new(plain: &Value, batched: &Value, block: &[usize], margins: &[[usize; 2]]) -> Self {
        if batched.elements() == 0 {
            return Self::default();
        }
        // `[batch, blocks, position in block, blocks, position in block.., the rest..]`
        let spatial = block.len();
        let split = regrouped(batched, &[block, &plain.shape()[..1], &batched.shape()[1..]].concat());
        let pairs = (0..spatial).flat_map(|axis| [spatial + 1 + axis, axis]);
        let order: Vec<_> = [spatial].into_iter().chain(pairs).chain(2 * spatial + 1..split.rank()).collect();

        let (mut inside, mut outside) = (vec![(plain.clone(), split.permuted(&order))], Vec::new());
        for (axis, &[before, after]) in margins.iter().enumerate() {
            let end = before + plain.shape()[1 + axis];
            for (plain, batched) in std::mem::take(&mut inside) {
                let cut = |range| rectangles(&batched, 1 + 2 * axis, range);
                outside.extend([0..before, end..end + after].into_iter().flat_map(cut).map(|(_, part)| part));
                for (range, part) in cut(before..end) {
                    inside.push((plain.narrowed(1 + axis, range.start - before, range.len()), part));
                }
            }
        }
        let alike = |(plain, batched): (Value, Value)| (regrouped(&plain, batched.shape()), batched);
        Self { inside: inside.into_iter().map(alike).collect(), outside }
    }
}

/// Cuts a range that runs through `axis` and the next into the end of a block, whole blocks, and the start of one.
fn rectangles(value: &Value, axis: usize, range: Range<usize>) -> Vec<(Range<usize>, Value)> {
    let size = value.shape()[axis + 1];
    let first_whole = range.start.next_multiple_of(size).min(range.end);
    let past_whole = (range.end / size * size).max(first_whole);
    let runs = [range.start..first_whole, first_whole..past_whole, past_whole..range.end];
    let rectangle = |run: Range<usize>| {
        let blocks = value.narrowed(axis, run.start / size, run.len().div_ceil(size));
        let part = blocks.narrowed(axis + 1, run.start % size, run.len().min(size));
        (run, part)
    };
    runs.into_iter().filter(|run| !run.is_empty()).map(rectangle).collect()
}
