//! A vector with operators, so that formulas read as they do for one float.

use core::ops::{Add, Div, Mul, Sub};

use super::Vectors;

#[derive(Clone, Copy)]
pub(super) struct Lanes<I: Vectors> {
    pub(super) isa: I,
    pub(super) vector: I::Vector,
}

/// A vector, or a float that stands for itself in every lane.
pub(super) trait Operand<I: Vectors>: Copy {
    fn vector(self, isa: I) -> I::Vector;
}

impl<I: Vectors> Operand<I> for f32 {
    #[inline(always)]
    fn vector(self, isa: I) -> I::Vector {
        isa.splat(self)
    }
}

impl<I: Vectors> Operand<I> for Lanes<I> {
    #[inline(always)]
    fn vector(self, _: I) -> I::Vector {
        self.vector
    }
}

macro_rules! operators {
    ($($trait:ident::$function:ident => $method:ident),*) => {$(
        impl<I: Vectors, T: Operand<I>> $trait<T> for Lanes<I> {
            type Output = Self;

            #[inline(always)]
            fn $function(self, other: T) -> Self {
                self.with(self.isa.$method(self.vector, other.vector(self.isa)))
            }
        }
    )*};
}

operators!(Add::add => add, Sub::sub => subtract, Mul::mul => multiply, Div::div => divide);

impl<I: Vectors> Lanes<I> {
    #[inline(always)]
    pub(super) fn splat(isa: I, value: f32) -> Self {
        Self { isa, vector: isa.splat(value) }
    }

    #[inline(always)]
    pub(super) fn with(self, vector: I::Vector) -> Self {
        Self { isa: self.isa, vector }
    }

    #[inline(always)]
    pub(super) fn first(self) -> f32 {
        self.isa.merge_lanes(
            self.vector,
            #[inline(always)]
            |first, _| first,
        )
    }

    /// `self * factor + addend`, rounded once.
    #[inline(always)]
    pub(super) fn mul_add(self, factor: impl Operand<I>, addend: impl Operand<I>) -> Self {
        self.with(self.isa.multiply_add(addend.vector(self.isa), self.vector, factor.vector(self.isa)))
    }

    /// NaN stays NaN.
    #[inline(always)]
    pub(super) fn clamp(self, low: f32, high: f32) -> Self {
        self.with(self.isa.limit(self.vector, self.isa.splat(low), self.isa.splat(high)))
    }

    #[inline(always)]
    pub(super) fn if_below(
        self,
        bound: impl Operand<I>,
        then: impl Operand<I>,
        otherwise: impl Operand<I>,
    ) -> Self {
        let isa = self.isa;
        self.with(isa.if_less([self.vector, bound.vector(isa)], then.vector(isa), otherwise.vector(isa)))
    }

    /// It ignores a NaN in `other`.
    #[inline(always)]
    pub(super) fn max(self, other: Self) -> Self {
        self.if_below(other, other, self)
    }

    /// As `Binary::Max`: the first NaN wins, and of two equals the second.
    #[inline(always)]
    pub(super) fn max_or_nan(self, other: Self) -> Self {
        self.if_nan(self, other.if_below(self, self, other))
    }

    #[inline(always)]
    pub(super) fn if_nan(self, then: Self, otherwise: Self) -> Self {
        // Only NaN is not below infinity once it is negative.
        self.copysign(-1.0).if_below(f32::INFINITY, otherwise, then)
    }

    /// As [`clamp`](Self::clamp), with the bits of scalar code for a negative zero and for bounds in any order.
    #[inline(always)]
    pub(super) fn limited(self, low: f32, high: f32) -> Self {
        self.if_below(low, low, Self::splat(self.isa, high).if_below(self, high, self))
    }

    /// The sum of the lanes.
    #[inline(always)]
    pub(super) fn total(self) -> f32 {
        self.isa.merge_lanes(
            self.vector,
            #[inline(always)]
            |a, b| self.isa.add(a, b),
        )
    }

    #[inline(always)]
    pub(super) fn copysign(self, sign: impl Operand<I>) -> Self {
        self.with(self.isa.copy_sign(self.vector, sign.vector(self.isa)))
    }

    /// The polynomial with these coefficients, from the constant on.
    #[inline(always)]
    pub(super) fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut sum = Self::splat(self.isa, coefficients[N - 1]);
        each!(done < N - 1 => { sum = sum.mul_add(self, coefficients[N - 2 - done]) });
        sum
    }
}
