//! What firmware sees of a compiled model.

use core::ops::{Deref, DerefMut};

use crate::{Code, Element, Quantization};

/// Includes the model that `tensorlet_compiler::build` compiled from `NAME.tflite`.
///
/// ```ignore
/// mod digits {
///     tensorlet::include_model!("digits");
/// }
///
/// let mut model = digits::Model::new(arena); // arena: &mut digits::Arena
/// model.input().quantize_from(&pixels);
/// let digit = model.run().argmax();
/// ```
#[macro_export]
macro_rules! include_model {
    ($name:literal) => {
        include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"));
    };
}

/// A model's input, in its arena: `N` values in row-major order.
///
/// Running the model overwrites them, so fill all of them before each run.
#[derive(Debug)]
pub struct Input<'a, T, const N: usize> {
    pub(crate) values: &'a mut [T; N],
    pub(crate) quantization: Quantization,
}

/// A model's output, in its arena: `N` values in row-major order.
#[derive(Clone, Copy, Debug)]
pub struct Output<'a, T, const N: usize> {
    pub(crate) values: &'a [T; N],
    pub(crate) quantization: Quantization,
}

impl<T: Element, const N: usize> Input<'_, T, N> {
    /// Fills the input with values that are already of its type.
    pub fn copy_from(&mut self, values: &[T; N]) {
        self.values.copy_from_slice(values);
    }
}

impl<T: Code, const N: usize> Input<'_, T, N> {
    /// What the input's codes stand for.
    pub fn quantization(&self) -> Quantization {
        self.quantization
    }

    /// Fills the input with the codes nearest to `reals`.
    pub fn quantize_from(&mut self, reals: &[f32; N]) {
        for (code, &real) in self.values.iter_mut().zip(reals) {
            *code = self.quantization.quantize(real);
        }
    }
}

impl<T: Element, const N: usize> Output<'_, T, N> {
    /// The index of the greatest value, or of the first such. A NaN never wins over a number.
    pub fn argmax(&self) -> usize {
        let numbers = self.values.iter().enumerate().filter(|(_, value)| value.partial_cmp(value).is_some());
        numbers.reduce(|best, next| if next.1 > best.1 { next } else { best }).map_or(0, |best| best.0)
    }
}

impl<T: Code, const N: usize> Output<'_, T, N> {
    /// What the output's codes stand for.
    pub fn quantization(&self) -> Quantization {
        self.quantization
    }

    /// The numbers that the codes stand for.
    pub fn dequantized(&self) -> impl ExactSizeIterator<Item = f32> {
        self.values.iter().map(|&code| self.quantization.dequantize(code))
    }
}

impl<T, const N: usize> Deref for Input<'_, T, N> {
    type Target = [T; N];

    fn deref(&self) -> &[T; N] {
        self.values
    }
}

impl<T, const N: usize> DerefMut for Input<'_, T, N> {
    fn deref_mut(&mut self) -> &mut [T; N] {
        self.values
    }
}

impl<T, const N: usize> Deref for Output<'_, T, N> {
    type Target = [T; N];

    fn deref(&self) -> &[T; N] {
        self.values
    }
}
