//! What an instruction set supplies: operations on [`LANES`] accumulators at once.

use bytemuck::{Pod, Zeroable};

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
    type Accumulators: Pod;
    /// A table's multipliers, in the form that [`scale`](Self::scale) reads.
    type Factors: Copy;
    /// An output's zero point and limits.
    type OutputRange: Copy;
    /// The type of a dense layer's input tile.
    type Value: Pod + From<i8> + Into<i32>;
    /// The adjacent values of one pixel that one step of a dense layer takes.
    type Step: Pod;
    /// A panel's weights for one step.
    type Weights: Pod;

    /// Whether there are the registers for tiles of twice the pixels and, in a dense layer, two panels.
    const HAS_WIDE_TILES: bool = false;
    /// Whether a dense step would wait for the one before, unless a pixel has four sets of accumulators under way.
    const NEEDS_FOUR_SUMS: bool = false;

    /// Runs `work` in a function that may use the instructions.
    fn enable<R>(self, work: impl FnOnce() -> R) -> R;

    fn load(self, accs: &[i32; LANES]) -> Self::Accumulators;
    /// `(values - zero_point) * factor`.
    fn widen(self, values: [i8; LANES], zero_point: i8, factor: i32) -> Self::Accumulators;
    fn add(self, a: Self::Accumulators, b: Self::Accumulators) -> Self::Accumulators;
    fn subtract(self, a: Self::Accumulators, b: Self::Accumulators) -> Self::Accumulators;
    fn multiply(self, a: Self::Accumulators, b: Self::Accumulators) -> Self::Accumulators;

    /// Shifts out the fractions, unless one of them is below `least`.
    fn whole_parts(
        self,
        sums: Self::Accumulators,
        fraction_bits: u32,
        least: i32,
    ) -> Option<Self::Accumulators>;

    /// Adds one step of a dense layer to the accumulators of `P` pixels.
    fn dense<const P: usize>(
        self,
        accs: &mut [Self::Accumulators; P],
        values: [Self::Step; P],
        weights: &Self::Weights,
    );
    /// Turns the accumulators of `P` pixels into the order that [`dense`](Self::dense) keeps them in, or back.
    #[inline(always)]
    fn reorder<const P: usize>(self, _accs: &mut [Self::Accumulators; P]) {}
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

    /// As [`narrow`](Self::narrow) of each, which some sets do in fewer instructions.
    #[inline(always)]
    fn narrow_four(
        self,
        [a, b, c, d]: [Self::Accumulators; 4],
        range: Self::OutputRange,
    ) -> [[i8; LANES]; 4] {
        [self.narrow(a, range), self.narrow(b, range), self.narrow(c, range), self.narrow(d, range)]
    }

    /// Writes as many of the values as there is room for.
    ///
    /// # Safety
    /// `room` outputs must be writable at `to`.
    #[inline(always)]
    unsafe fn store(self, values: [i8; LANES], to: *mut i8, room: usize) {
        // SAFETY: the pieces add up to no more than `room`.
        unsafe {
            if room >= LANES {
                return to.cast::<[i8; LANES]>().write(values);
            }
            // Pieces of fixed sizes, since calling `memcpy` would clobber the other pixels' accumulators.
            let ([mut piece, high], mut to) = (bytemuck::must_cast::<_, [u64; 2]>(values), to);
            if room & 8 != 0 {
                to.cast::<u64>().write_unaligned(piece);
                (piece, to) = (high, to.add(8));
            }
            if room & 4 != 0 {
                to.cast::<u32>().write_unaligned(piece as u32);
                (piece, to) = (piece >> 32, to.add(4));
            }
            if room & 2 != 0 {
                to.cast::<u16>().write_unaligned(piece as u16);
                (piece, to) = (piece >> 16, to.add(2));
            }
            if room & 1 != 0 {
                to.write(piece as i8);
            }
        }
    }
}

/// A set that multiplies a whole column of a 3x3 depthwise window at once.
#[allow(dead_code, reason = "only some sets have it")]
pub(crate) trait Stacking: Vectors {
    /// For each lane, three values with 128 added, and a byte that meets only zero weights.
    type Column: Copy;

    /// Reads as many values as there is room for. The other lanes may be anything.
    ///
    /// # Safety
    /// `room` values must be readable at `from`.
    unsafe fn load_values(self, from: *const i8, room: usize) -> [i8; LANES];
    fn stack(self, rows: [[i8; LANES]; 3]) -> Self::Column;
    fn add_column(
        self,
        accs: Self::Accumulators,
        column: Self::Column,
        weights: &[i32; LANES],
    ) -> Self::Accumulators;
}

/// A set that multiplies by rows of weights as they lie in a matrix.
pub(crate) trait DotProducts: Vectors {
    /// Adds each product to one of the lanes.
    fn add_products(
        self,
        accs: Self::Accumulators,
        values: &[i16; 2 * LANES],
        weights: [i8; 2 * LANES],
    ) -> Self::Accumulators;
    /// The sums of neighbouring lanes: those of `a`, and then those of `b`.
    fn add_neighbours(self, a: Self::Accumulators, b: Self::Accumulators) -> Self::Accumulators;
}

/// A value of an input tile, with 128 added.
#[derive(Clone, Copy)]
#[repr(transparent)]
#[allow(dead_code, reason = "only some sets have it")]
pub(crate) struct Unsigned(u8);

// SAFETY: it is a `u8`.
unsafe impl Zeroable for Unsigned {}
// SAFETY: it is a `u8`.
unsafe impl Pod for Unsigned {}

impl From<i8> for Unsigned {
    #[inline(always)]
    fn from(value: i8) -> Self {
        Self(value.cast_unsigned() ^ 128)
    }
}

impl From<Unsigned> for i32 {
    #[inline(always)]
    fn from(value: Unsigned) -> Self {
        value.0.into()
    }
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
