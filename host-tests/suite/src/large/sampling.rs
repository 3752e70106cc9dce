//! Gathers, repeats, resizes and pools, with rows that are longer than the kernels' strips and vectors.

use tensorlet::op::{Alignment, Padding, Pool, Pooled, Resize, Window};
use tensorlet::{Backend, Cpu, Plain, Reference};

use super::convolutions::IN_ORDER;
use super::{Owned, any_float};
use crate::failure::ensure;
use crate::{Failure, Random};

pub(super) fn check(cpu: Cpu, random: &mut Random) -> Result<(), Failure> {
    for _ in 0..60 {
        gather(cpu, random)?;
    }
    for times in [2, 3, 4, 5].repeat(3) {
        repeat(cpu, random, times)?;
    }
    for (from, to) in [
        ([2, 3, 400, 1], [5, 700]),
        ([1, 7, 300, 3], [3, 190]),
        ([1, 3, 9, 24], [7, 30]),
        ([1, 2, 2, 520], [3, 3]),
    ] {
        resize(cpu, random, from, to, any_float)?;
        resize(cpu, random, from, to, |random| random.bits() as i8)?;
    }
    [16, 37, 64, 91].into_iter().try_for_each(|channels| pool(cpu, random, channels))
}

fn gather(mut cpu: Cpu, random: &mut Random) -> Result<(), Failure> {
    let (axis, dims) = (random.size(0..=2), [(); 3].map(|()| random.pick(&[1, 3, 16, 19])));
    let mut picked = dims;
    picked[axis] = random.size(1..=20);
    let index_dims = [0, 1, 2].map(|it| if it == axis || random.one_in(4) { picked[it] } else { 1 });
    let [from, to] = [(); 2].map(|()| random.pick(&[[0, 1, 2], [0, 1, 2], [2, 0, 1]]));
    let (values, len) = (Owned::new(random, dims, from, any_float)?, dims[axis] as i32);
    let mut indices = Owned::new(random, index_dims, [0, 1, 2], |random| random.int(-len..=len - 1))?;
    let is_valid = !random.one_in(5);
    if !is_valid {
        indices.view_mut()?[index_dims.map(|len| len - 1)] = random.pick(&[len, -len - 1]);
    }
    let mut got = Owned::new(random, picked, to, any_float)?;
    let (mut expected, axis) = (got.clone(), axis as isize);
    let outcome = cpu.gather(axis, &values.view()?, &indices.view()?, &mut got.view_mut()?);
    let wanted = Reference.gather(axis, &values.view()?, &indices.view()?, &mut expected.view_mut()?);
    ensure!(outcome == wanted && outcome.is_ok() == is_valid, "a gather gives {outcome:?}, not {wanted:?}");
    got.expect(format_args!("a gather of {dims:?} by {index_dims:?} along {axis}"), &expected)
}

fn repeat(mut cpu: Cpu, random: &mut Random, times: usize) -> Result<(), Failure> {
    let (once, dims) = (Owned::new(random, [3, 1, 11, 1], IN_ORDER, any_float)?, [3, 2, 11, times]);
    let mut got = Owned::new(random, dims, IN_ORDER, any_float)?;
    let mut expected = got.clone();
    cpu.copy(&once.view()?, &mut got.view_mut()?)?;
    Reference.copy(&once.view()?, &mut expected.view_mut()?)?;
    got.expect(format_args!("each element {times} times"), &expected)
}

fn resize<T: Pooled + Plain>(
    mut cpu: Cpu,
    random: &mut Random,
    from: [usize; 4],
    [height, width]: [usize; 2],
    value: fn(&mut Random) -> T,
) -> Result<(), Failure> {
    for alignment in [Alignment::HalfPixel, Alignment::Corners, Alignment::Origin] {
        let [read, written] = [(); 2].map(|()| random.pick(&[IN_ORDER, IN_ORDER, [0, 3, 1, 2]]));
        let (input, resize) = (Owned::new(random, from, read, value)?, Resize::bilinear(alignment));
        let mut got = Owned::new(random, [from[0], height, width, from[3]], written, value)?;
        let mut expected = got.clone();
        cpu.resize(&resize, &input.view()?, &mut got.view_mut()?)?;
        Reference.resize(&resize, &input.view()?, &mut expected.view_mut()?)?;
        got.expect(format_args!("{resize:?} of {from:?}"), &expected)?;
    }
    Ok(())
}

fn pool(mut cpu: Cpu, random: &mut Random, channels: usize) -> Result<(), Failure> {
    let (window, dims) = (Window::new([3, 3]).stride([2, 2]).padding(Padding::Same), [1, 5, 7, channels]);
    let input =
        Owned::new(random, dims, IN_ORDER, |it| if it.one_in(50) { f32::NAN } else { any_float(it) })?;
    for pool in [Pool::max(window), Pool::average(window)] {
        let mut got = Owned::new(random, pool.output_dims(dims)?, IN_ORDER, any_float)?;
        let mut expected = got.clone();
        cpu.pool(&pool, &input.view()?, &mut got.view_mut()?)?;
        Reference.pool(&pool, &input.view()?, &mut expected.view_mut()?)?;
        got.settle_nans();
        expected.settle_nans();
        got.expect(format_args!("{pool:?} of {dims:?}"), &expected)?;
    }
    Ok(())
}
