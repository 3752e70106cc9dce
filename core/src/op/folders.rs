//! What each reduction and contraction does with the elements that it is given.

use core::marker::PhantomData;

use crate::op::{Binary, Extreme};
use crate::tensor::Folder;
use crate::{Cast, Element, Integer, Number};

/// The sum of the first input's elements, or of their products with the second's.
pub(super) struct Sum<Y, const PRODUCTS: bool> {
    pub(super) mean: bool,
    pub(super) output: PhantomData<Y>,
}

impl<T: Number, Y: Number, const PRODUCTS: bool> Folder<T> for Sum<Y, PRODUCTS> {
    type Total = T::Wide;
    type Output = Y;
    const ORDERED: bool = false;

    #[inline(always)]
    fn start(&self) -> T::Wide {
        T::Wide::ZERO
    }

    #[inline(always)]
    fn step(&self, total: T::Wide, a: T, b: T) -> T::Wide {
        let a: T::Wide = a.cast_to();
        total.binary(Binary::Add, if PRODUCTS { a.binary(Binary::Mul, b.cast_to()) } else { a })
    }

    #[inline(always)]
    fn merge(&self, first: T::Wide, second: T::Wide) -> T::Wide {
        first.binary(Binary::Add, second)
    }

    #[inline(always)]
    fn finish(&self, total: T::Wide, count: usize) -> Y {
        if !PRODUCTS && self.mean { total.mean(count).cast_to() } else { total.cast_to() }
    }
}

/// The least or the greatest element.
pub(super) struct Extremum<Y, const GREATEST: bool>(pub(super) PhantomData<Y>);

impl<T: Number, Y: Number, const GREATEST: bool> Folder<T> for Extremum<Y, GREATEST> {
    type Total = T;
    type Output = Y;
    const ORDERED: bool = false;

    #[inline(always)]
    fn start(&self) -> T {
        if GREATEST { T::LOWEST } else { T::HIGHEST }
    }

    #[inline(always)]
    fn step(&self, total: T, a: T, _: T) -> T {
        self.merge(total, a)
    }

    #[inline(always)]
    fn merge(&self, first: T, second: T) -> T {
        first.binary(if GREATEST { Binary::Max } else { Binary::Min }, second)
    }

    #[inline(always)]
    fn finish(&self, total: T, _: usize) -> Y {
        total.cast_to()
    }
}

/// The index of the least or the greatest element.
pub(super) struct Find<I>(pub(super) Extreme, pub(super) PhantomData<I>);

#[derive(Clone, Copy)]
pub(super) struct Best<T> {
    value: T,
    index: usize,
    seen: usize,
}

impl<T: Element, I: Integer> Folder<T> for Find<I> {
    type Total = Best<T>;
    type Output = I;
    const ORDERED: bool = true;

    fn start(&self) -> Best<T> {
        Best { value: T::ZERO, index: 0, seen: 0 }
    }

    #[inline(always)]
    fn step(&self, best: Best<T>, value: T, _: T) -> Best<T> {
        let is_nan = |value: T| value.partial_cmp(&value).is_none();
        let beats = if self.0 == Extreme::Max { value > best.value } else { value < best.value };
        let wins = best.seen == 0 || beats || (is_nan(value) && !is_nan(best.value));
        Best { seen: best.seen + 1, ..if wins { Best { value, index: best.seen, seen: 0 } } else { best } }
    }

    fn finish(&self, best: Best<T>, _: usize) -> I {
        (best.index as i64).cast_to()
    }
}
