//! Arithmetic on [`LANES`] integers, in plain code that the compiler vectorises within [`Vectors::enable`].

use bytemuck::{Pod, Zeroable, must_cast as cast};

use super::LANES;
use super::vectors::{Vectors, read, write};
use crate::Element;
use crate::tensor::{Grid, GridMut};

pub(super) type Lanes = [i32; LANES];

/// As `array::from_fn`, but sure to be inlined.
#[inline(always)]
pub(super) fn lanewise<T: Zeroable + Copy>(lane_of: impl Fn(usize) -> T) -> [T; LANES] {
    let mut lanes = [T::zeroed(); LANES];
    each!(lane < LANES => { lanes[lane] = lane_of(lane) });
    lanes
}

/// As [`Multiplier::apply`](crate::quant::Multiplier::apply).
#[inline(always)]
pub(super) fn scaled<V: Vectors>(vectors: V, values: Lanes, factors: &V::Factors) -> Lanes {
    cast(vectors.scale::<false>(vectors.load(&values), factors))
}

/// The elements from `first` on, of a line with any stride. Lanes past its end may be anything.
#[inline(always)]
pub(super) fn load<T: Element + Pod + Into<i32>>(line: Grid<'_, T, 1>, first: usize) -> Option<Lanes> {
    let values = match read::<T, LANES>(line, first) {
        Some(values) => values,
        None if line.strides() == [0] => [line.get([0])?; LANES],
        None => load_singly(line.narrow(0, first, line.len().checked_sub(first)?)?),
    };
    Some(lanewise(|lane| values[lane].into()))
}

#[inline(always)]
fn load_singly<T: Element + Pod>(line: Grid<'_, T, 1>) -> [T; LANES] {
    let mut values = [T::zeroed(); LANES];
    values.iter_mut().zip(line.values()).for_each(|(slot, value)| *slot = value);
    values
}

/// Writes those of the values that the line has room for, from `first` on.
#[inline(always)]
pub(super) fn store<T: Element>(line: GridMut<'_, T, 1>, first: usize, values: [T; LANES]) -> Option<()> {
    if write(line, first, values).is_none() {
        line.narrow(0, first, line.len().checked_sub(first)?)?.fill_from(values.iter().copied());
    }
    Some(())
}
