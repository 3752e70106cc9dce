//! What an instruction set supplies: operations on [`LANES`] accumulators at once.

use bytemuck::Pod;

use super::LANES;
pub(crate) use super::format::Table;
use crate::Element;
use crate::quant::Multiplier;
use crate::tensor::{Grid, GridMut};

/// A value of this type proves that the processor has the instructions. Accumulators wrap.
///
/// The methods are fast only where they are inlined into the work given to [`enable`](Self::enable).
pub(crate) trait Vectors: Copy {
    /// [`LANES`] accumulators, in the order of a [`Table`]'s lanes.
    type Accumulators: Copy;
    /// A table's multipliers, in the form that [`scale`](Self::scale) reads.
    type Factors;
    /// An output's zero point and limits.
    type OutputRange: Copy;
    /// The type of a dense layer's input tile.
    type Value: Pod + From<i8> + Into<i32>;
    /// The adjacent values of one pixel that one step of a dense layer takes.
    type Step: Pod;
    /// A panel's weights for one step.
    type Weights: Pod;

    /// Runs `work` in a function that may use the instructions.
    fn enable<R>(self, work: impl FnOnce() -> R) -> R;

    fn load(self, accs: &[i32; LANES]) -> Self::Accumulators;
    /// `(values - zero_point) * factor`, for a factor that is a multiple of `2^16`.
    fn widen(self, values: [i8; LANES], zero_point: i8, factor: i32) -> Self::Accumulators;
    fn add(self, a: Self::Accumulators, b: Self::Accumulators) -> Self::Accumulators;
    fn subtract(self, a: Self::Accumulators, b: Self::Accumulators) -> Self::Accumulators;

    /// Adds one step of a dense layer to the accumulators of `P` pixels.
    fn dense<const P: usize>(
        self,
        accs: &mut [Self::Accumulators; P],
        values: [Self::Step; P],
        weights: &Self::Weights,
    );
    /// Adds two taps of a depthwise layer to the accumulators of one pixel.
    fn depthwise(
        self,
        accs: Self::Accumulators,
        taps: [[i16; LANES]; 2],
        weights: &[i16; 2 * LANES],
    ) -> Self::Accumulators;
    /// Weights for [`depthwise`](Self::depthwise) that are the same in every lane.
    fn repeat_weights(self, pair: [i16; 2]) -> [i16; 2 * LANES];

    fn factors<const RELU: bool>(self, table: &Table) -> Self::Factors;
    /// As [`Multiplier::apply`]. With `RELU` every lane must shift
    /// right, and a negative accumulator gives any number that is not positive.
    fn scale<const RELU: bool>(self, accs: Self::Accumulators, factors: &Self::Factors)
    -> Self::Accumulators;

    fn range(self, zero_point_and_limits: [i8; 3]) -> Self::OutputRange;
    /// Adds the zero point and applies the limits.
    fn narrow(self, steps: Self::Accumulators, range: Self::OutputRange) -> [i8; LANES];
}

/// One multiplier in every lane.
#[inline(always)]
pub(super) fn uniform_table(Multiplier { mantissa, exponent }: Multiplier) -> Table {
    [[0; LANES], [mantissa; LANES], [exponent.max(0); LANES], [exponent.wrapping_neg().max(0); LANES]]
}

/// `N` adjacent elements of a line, from `first` on.
#[inline(always)]
pub(super) fn read<T: Element + Pod, const N: usize>(line: Grid<'_, T, 1>, first: usize) -> Option<[T; N]> {
    let chunk = line.contiguous()?.narrow(0, first, N)?;
    // SAFETY: the chunk is `N` adjacent elements that may be read, and any bytes make a `T`.
    Some(unsafe { chunk.as_ptr().cast::<[T; N]>().read() })
}

/// The inverse of [`read`].
#[inline(always)]
pub(super) fn write<T: Element, const N: usize>(
    line: GridMut<'_, T, 1>,
    first: usize,
    values: [T; N],
) -> Option<()> {
    let chunk = line.contiguous()?.narrow(0, first, N)?;
    // SAFETY: the chunk is `N` adjacent elements that may be written.
    unsafe { chunk.as_ptr().cast::<[T; N]>().write(values) };
    Some(())
}
