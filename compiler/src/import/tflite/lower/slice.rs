//! Operators that take parts of a tensor.

use super::Lowering;
use super::options::axis;
use crate::build::{Result, damaged, unsupported};
use crate::graph::Value;
use crate::import::tflite::decode::schema::{StridedSliceOptions, UnpackOptions};

pub(super) fn slice(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (input, starts, sizes) = (it.any_input(0)?, it.lengths(1)?, it.integers(2)?);
    let misfit = || unsupported!("its input, {input}, has no part of size {sizes:?} at {starts:?}");
    if starts.len() != input.rank() || sizes.len() != input.rank() {
        return Err(misfit());
    }
    let mut part = input.clone();
    for (axis, (&start, &size)) in starts.iter().zip(&sizes).enumerate() {
        let rest = input.shape()[axis].checked_sub(start).ok_or_else(misfit)?;
        let len = if size == -1 { Some(rest) } else { usize::try_from(size).ok().filter(|&len| len <= rest) };
        part = part.narrowed(axis, start, len.ok_or_else(misfit)?);
    }
    it.give(0, &part, part.shape())
}

pub(super) fn strided_slice(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (input, options) = (it.any_input(0)?, it.options::<StridedSliceOptions<'_>>()?);
    let (begins, ends, steps) = (it.integers(1)?, it.integers(2)?, it.integers(3)?);
    let entries = begins.len();
    if ends.len() != entries || steps.len() != entries || entries > i32::BITS as usize {
        return Err(damaged!("a STRIDED_SLICE has begin {begins:?}, end {ends:?} and strides {steps:?}"));
    }
    let has = |mask: i32, entry: usize| mask >> entry & 1 == 1;
    let (ellipses, new_axes) = (options.ellipsis_mask()?, options.new_axis_mask()?);
    let named_axes = (0..entries).filter(|&entry| !has(ellipses | new_axes, entry)).count();
    let unnamed_axes = input.rank().checked_sub(named_axes);
    let mut unnamed_axes =
        unnamed_axes.ok_or_else(|| unsupported!("it slices {named_axes} axes of {input}"))?;

    let (mut part, mut shape, mut axis) = (input.clone(), Vec::new(), 0);
    for entry in 0..entries {
        if has(ellipses, entry) {
            shape.extend(&input.shape()[axis..][..unnamed_axes]);
            axis += std::mem::take(&mut unnamed_axes);
        } else if has(new_axes, entry) {
            shape.push(1);
        } else {
            let walk = Walk::new(input.shape()[axis], steps[entry])?;
            let start =
                if has(options.begin_mask()?, entry) { walk.first() } else { walk.place(begins[entry]) };
            if has(options.shrink_axis_mask()?, entry) {
                if !(0..walk.len).contains(&start) {
                    return Err(unsupported!(
                        "axis {axis} of its input, {input}, has no index {}",
                        begins[entry]
                    ));
                }
                part = part.narrowed(axis, start as usize, 1);
            } else {
                let end = ends[entry].saturating_add(if options.offset()? { start } else { 0 });
                let end = if has(options.end_mask()?, entry) { walk.past_last() } else { walk.place(end) };
                part = walk.over(&part, axis, start, end);
                shape.push(part.shape()[axis]);
            }
            axis += 1;
        }
    }
    shape.extend(&input.shape()[axis..]);
    it.give(0, &part, &shape)
}

/// Steps along an axis, in either direction.
struct Walk {
    len: i64,
    step: i64,
}

impl Walk {
    fn new(len: usize, step: i64) -> Result<Self> {
        let (len, longest) = (len as i64, len as i64 + 1);
        if step == 0 {
            Err(unsupported!("it has a stride of 0"))
        } else {
            Ok(Self { len, step: step.clamp(-longest, longest) })
        }
    }

    fn first(&self) -> i64 {
        if self.step > 0 { 0 } else { self.len - 1 }
    }

    fn past_last(&self) -> i64 {
        if self.step > 0 { self.len } else { -1 }
    }

    /// An index may count from the end, and one outside the axis stops at its edge.
    fn place(&self, index: i64) -> i64 {
        let (a, b) = (self.first(), self.past_last());
        (if index < 0 { index + self.len } else { index }).clamp(a.min(b), a.max(b))
    }

    fn over(&self, value: &Value, axis: usize, start: i64, end: i64) -> Value {
        let distance = ((end - start) * self.step.signum()).max(0) as u64;
        value.stepped(
            axis,
            start.max(0) as usize,
            distance.div_ceil(self.step.unsigned_abs()) as usize,
            self.step as isize,
        )
    }
}

pub(super) fn split(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (input, parts) = (it.any_input(1)?, it.output_count()?);
    let axis = it.axis_input(0, input.rank())?;
    let len = input.shape()[axis].checked_div(parts).unwrap_or(0);
    give_parts(it, &input, axis, &vec![len; parts])
}

pub(super) fn split_v(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (input, sizes) = (it.any_input(0)?, it.integers(1)?);
    let axis = it.axis_input(2, input.rank())?;
    if sizes.iter().any(|&size| size < -1) || sizes.iter().filter(|&&size| size == -1).count() > 1 {
        return Err(unsupported!("{sizes:?} cannot be the sizes of its parts"));
    }
    let known = sizes.iter().filter_map(|&size| usize::try_from(size).ok());
    let rest = known.fold(input.shape()[axis], usize::saturating_sub);
    give_parts(
        it,
        &input,
        axis,
        &sizes.iter().map(|&size| size.try_into().unwrap_or(rest)).collect::<Vec<_>>(),
    )
}

fn give_parts(it: &mut Lowering<'_, '_>, input: &Value, axis: usize, lens: &[usize]) -> Result<()> {
    let (parts, total) = (it.output_count()?, lens.iter().copied().fold(0, usize::saturating_add));
    if lens.len() != parts || total != input.shape()[axis] {
        return Err(unsupported!(
            "axis {axis} of its input, {input}, does not split into {parts} parts of {lens:?}"
        ));
    }
    let mut start = 0;
    for (position, &len) in lens.iter().enumerate() {
        let part = input.narrowed(axis, start, len);
        it.give(position, &part, part.shape())?;
        start += len;
    }
    Ok(())
}

pub(super) fn unpack(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (input, parts) = (it.any_input(0)?, it.output_count()?);
    let axis = axis(it.options::<UnpackOptions<'_>>()?.axis()?.into(), input.rank())?;
    let mut shape = input.shape().to_vec();
    if shape.remove(axis) != parts {
        return Err(unsupported!("axis {axis} of its input, {input}, does not unpack into {parts} parts"));
    }
    (0..parts).try_for_each(|index| it.give(index, &input.narrowed(axis, index, 1), &shape))
}
