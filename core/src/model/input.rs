//! The ways to fill a model's input.

use core::ops::{Deref, DerefMut};

use crate::{Cast, Code, Element, Quantization};

/// A model's input, in its arena: `N` values in row-major order.
///
/// If its shape has just two axes longer than 1, `COLUMNS` is the length of the second. So `int8[1, 128, 3]` is
/// `Input<i8, 384, 3>`, which tells a [`Span`](crate::sensor::Span) where the channels go.
#[derive(Debug)]
pub struct Input<'a, T, const N: usize, const COLUMNS: usize = N> {
    pub(crate) values: &'a mut [T; N],
    pub(crate) quantization: Quantization,
}

impl<T: Element, const N: usize, const COLUMNS: usize> Input<'_, T, N, COLUMNS> {
    /// Fills the input with values that are already of its type.
    pub fn copy_from(&mut self, values: &[T; N]) {
        self.values.copy_from_slice(values);
    }
}

impl<T: Code, const N: usize, const COLUMNS: usize> Input<'_, T, N, COLUMNS> {
    /// The input's scale and zero point.
    pub fn quantization(&self) -> Quantization {
        self.quantization
    }

    /// Fills the input with `reals`, quantised. Returns how many of them were NaN or had to be clipped.
    pub fn quantize_from(&mut self, reals: &[f32; N]) -> usize {
        let mut quantizer = self.quantizer();
        for (value, &real) in self.values.iter_mut().zip(reals) {
            *value = quantizer.quantize(real);
        }
        quantizer.lost
    }

    pub(crate) fn quantizer(&self) -> Quantizer {
        Quantizer { quantization: self.quantization, lost: 0 }
    }
}

impl<T, const N: usize, const COLUMNS: usize> Deref for Input<'_, T, N, COLUMNS> {
    type Target = [T; N];

    fn deref(&self) -> &[T; N] {
        self.values
    }
}

impl<T, const N: usize, const COLUMNS: usize> DerefMut for Input<'_, T, N, COLUMNS> {
    fn deref_mut(&mut self) -> &mut [T; N] {
        self.values
    }
}

/// Quantises as [`Quantization::quantize`] does, and counts the numbers that the type cannot hold.
pub(crate) struct Quantizer {
    quantization: Quantization,
    pub(crate) lost: usize,
}

impl Quantizer {
    #[inline]
    pub(crate) fn quantize<T: Code>(&mut self, real: f32) -> T {
        let unbounded = self.quantization.quantize_unbounded(real);
        let value = T::saturate(unbounded);
        self.lost += usize::from(real.is_nan() || value.cast_to::<i32>() != unbounded);
        value
    }
}

/// An input of a model that reuses its inputs' memory. Filling it is the only way to get `Next`, which has the
/// next input or else the run.
#[must_use = "the model can run only once this is filled"]
pub struct Unfilled<Next, T, const N: usize, const COLUMNS: usize = N> {
    pub(crate) next: Next,
    pub(crate) lend: fn(&mut Next) -> Input<'_, T, N, COLUMNS>,
}

impl<Next, T: Element, const N: usize, const COLUMNS: usize> Unfilled<Next, T, N, COLUMNS> {
    /// Fills the input with values that are already of its type.
    #[inline]
    pub fn copy_from(mut self, values: &[T; N]) -> Next {
        (self.lend)(&mut self.next).copy_from(values);
        self.next
    }

    /// Lends the input to `fill`, to write in place, and also returns its result. Any value that `fill` leaves alone
    /// stands for zero.
    #[inline]
    pub fn fill_with<R>(mut self, fill: impl FnOnce(Input<'_, T, N, COLUMNS>) -> R) -> (Next, R) {
        let input = (self.lend)(&mut self.next);
        input.values.fill(input.quantization.zero_point().cast_to());
        let result = fill(input);
        (self.next, result)
    }
}

impl<Next, T: Code, const N: usize, const COLUMNS: usize> Unfilled<Next, T, N, COLUMNS> {
    /// Fills the input with `reals`, quantised. Also returns how many of them were NaN or had to be clipped.
    #[inline]
    pub fn quantize_from(mut self, reals: &[f32; N]) -> (Next, usize) {
        let lost = (self.lend)(&mut self.next).quantize_from(reals);
        (self.next, lost)
    }
}
