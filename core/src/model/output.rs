//! The ways to read a model's output.

use core::ops::Deref;

use crate::{Code, Element, Quantization};

/// A model's output, in its arena: `N` values in row-major order, in rows of `CLASSES`.
///
/// A vector such as `[1, 10]` or `[1, 10, 1, 1]` is one row. Otherwise the rows lie along the last axis, so
/// `int8[1, 5, 4]` is `Output<i8, 20, 4>`.
#[derive(Clone, Copy, Debug)]
pub struct Output<'a, T, const N: usize, const CLASSES: usize = N> {
    pub(crate) values: &'a [T; N],
    pub(crate) quantization: Quantization,
}

impl<'a, T: Element, const N: usize, const CLASSES: usize> Output<'a, T, N, CLASSES> {
    /// The index of the greatest value, or of the first such. A NaN never wins over a number.
    ///
    /// It does not compile for an output with several rows, or for a lone score such as a sigmoid's.
    pub fn argmax(&self) -> usize {
        const {
            assert!(
                CLASSES > 1,
                "the argmax of a lone score is always 0: compare the score with a threshold"
            );
            assert!(CLASSES == N, "this output has several rows: use `argmax_rows`");
        }
        argmax(self.values)
    }

    /// The [`argmax`](Self::argmax) within each row, such as the class of each time step or pixel.
    pub fn argmax_rows(&self) -> impl ExactSizeIterator<Item = usize> + use<'a, T, N, CLASSES> {
        const { assert!(CLASSES > 1, "each row is a lone score: compare the scores with a threshold") };
        self.values.as_chunks::<CLASSES>().0.iter().map(argmax)
    }
}

fn argmax<T: Element, const N: usize>(values: &[T; N]) -> usize {
    let numbers = values.iter().enumerate().filter(|(_, value)| value.partial_cmp(value).is_some());
    numbers.reduce(|best, next| if next.1 > best.1 { next } else { best }).map_or(0, |best| best.0)
}

impl<T: Code, const N: usize, const CLASSES: usize> Output<'_, T, N, CLASSES> {
    /// The output's scale and zero point.
    pub fn quantization(&self) -> Quantization {
        self.quantization
    }

    /// The real numbers that the values stand for.
    pub fn dequantized(&self) -> impl ExactSizeIterator<Item = f32> {
        self.values.iter().map(|&value| self.quantization.dequantize(value))
    }
}

impl<T, const N: usize, const CLASSES: usize> Deref for Output<'_, T, N, CLASSES> {
    type Target = [T; N];

    fn deref(&self) -> &[T; N] {
        self.values
    }
}
