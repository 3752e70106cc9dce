//! Average and max pooling.

#[cfg(feature = "rayon")]
use super::window::CHANNELS;
use super::{Axis, Binary, Op, Window};
#[cfg(feature = "rayon")]
use crate::call::part::{Divisible, Part};
use crate::call::{Bound, Call, Operand, Operands, Overlap, completed};
use crate::layout::indices;
use crate::{Activation, Cast, Code, DType, Error, ErrorKind, Host, Number, Quantization, f16};

const NAME: &str = "pool";

const UNLIMITED: [i16; 2] = [i16::MIN, i16::MAX];

/// Reduces each window of an image, channel by channel.
///
/// A quantised output keeps the input's quantisation. Padding takes no part: a window of nothing else
/// averages to the value 0 or NaN, and its maximum is the lowest value or minus infinity.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Pool {
    reduction: Reduction,
    window: Window,
    limits: [i16; 2],
    interleaves: bool,
}

/// An element of an image that can be pooled or resized.
pub trait Pooled: crate::Number {}

impl Pooled for i8 {}
impl Pooled for u8 {}
impl Pooled for i16 {}
impl Pooled for f16 {}
impl Pooled for f32 {}

#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reduction {
    Average,
    Max,
}

impl Pool {
    /// The mean. Of quantised values, ties are rounded away from zero.
    pub const fn average(window: Window) -> Self {
        Self { reduction: Reduction::Average, window, limits: UNLIMITED, interleaves: false }
    }

    /// The greatest value.
    pub const fn max(window: Window) -> Self {
        Self { reduction: Reduction::Max, window, limits: UNLIMITED, interleaves: false }
    }

    /// Limits an output that has this `quantization`.
    pub const fn activation(self, activation: Activation, quantization: Quantization) -> Self {
        let (low, high) = activation.limits();
        let range = [quantization.quantize_unbounded(low), quantization.quantize_unbounded(high)];
        Self { limits: within(range, UNLIMITED), ..self }
    }

    /// Lets the output lie between the pixels of the input, as two parts of one concatenation do.
    #[doc(hidden)]
    pub const fn interleaving(self) -> Self {
        Self { interleaves: true, ..self }
    }

    /// The shape of the result for an input of `[batch, height, width, channels]`.
    ///
    /// # Errors
    /// If the window does not fit the input.
    pub const fn output_dims(&self, input: [usize; 4]) -> Result<[usize; 4], Error> {
        let [rows, columns] = attempt!(self.window.place(NAME, [input[1], input[2]]));
        Ok([input[0], rows.positions, columns.positions, input[3]])
    }

    /// Validates the operands.
    #[doc(hidden)]
    pub const fn bind(&self, input: &Operand, output: &Operand) -> Result<BoundPool, Error> {
        let (input, output) = (attempt!(input.with_rank(NAME)), attempt!(output.with_rank(NAME)));
        // No more cells than these always have a sum that fits in an `i32`.
        let (dtype, range, max_cells, rule) = match (input.dtype(), self.limits) {
            (dtype @ (DType::F16 | DType::F32), UNLIMITED) => (dtype, UNLIMITED, 1 << 23, "be at most 2^23"),
            (DType::I16, _) => (DType::I16, UNLIMITED, 1 << 16, "be at most 2^16 for int16"),
            (DType::U8, _) => (DType::U8, [0, 255], 1 << 23, "be at most 2^23"),
            _ => (DType::I8, [-128, 127], 1 << 23, "be at most 2^23"),
        };
        attempt!(input.expect_dtype(NAME, "input", dtype));
        attempt!(output.expect_dtype(NAME, "output", dtype));
        let dims @ [_, height, width, _] = input.layout.dims();
        attempt!(output.expect_dims(NAME, "output", attempt!(self.output_dims(dims))));

        let axes = attempt!(self.window.place(NAME, [height, width]));
        let cells = axes[0].size.saturating_mul(axes[1].size);
        ensure!(cells <= max_cells, NAME, ErrorKind::parameter("the window's area", cells, rule));
        let limits = within([self.limits[0] as i32, self.limits[1] as i32], range);
        let geometry = PoolGeometry { axes, reduction: self.reduction, limits };
        let bound = attempt!(Bound::new(NAME, geometry, [input], output));
        Ok(if self.interleaves { bound.with_workspace(bound.needs(), [Overlap::Interleaved]) } else { bound })
    }
}

/// A [`Pool`] placed on an input of known size.
#[derive(Clone, Copy, Debug)]
pub struct PoolGeometry {
    /// The window on rows, then on columns.
    #[doc(hidden)]
    pub axes: [Axis; 2],
    #[doc(hidden)]
    pub reduction: Reduction,
    /// The least and the greatest value to write.
    #[doc(hidden)]
    pub limits: [i16; 2],
}

impl PoolGeometry {
    #[inline(always)]
    pub(crate) fn limited<T: Code>(&self, result: i32) -> T {
        T::of_i64(result.max(self.limits[0].into()).min(self.limits[1].into()).into())
    }
}

const fn within(range: [i32; 2], [low, high]: [i16; 2]) -> [i16; 2] {
    let mut limited = [low; 2];
    each!(i < range.len() => {
        if range[i] > low as i32 {
            limited[i] = if range[i] < high as i32 { range[i] as i16 } else { high };
        }
    });
    limited
}

/// `sum / cells` with ties rounded away from zero, or 0 for no cells.
#[inline]
pub(crate) fn average(sum: i32, cells: usize) -> i32 {
    let cells = cells as u32;
    let magnitude = (sum.unsigned_abs() + cells / 2).checked_div(cells).unwrap_or(0) as i32;
    if sum < 0 { -magnitude } else { magnitude }
}

/// A validated [`Pool`].
pub type BoundPool = Bound<PoolGeometry, 1, 4>;
/// A run of [`Pool`].
pub type PoolCall<'a, M> = Call<'a, PoolGeometry, 1, 4, M>;

impl Op for Pool {
    const NAME: &str = "pool";

    #[inline(always)]
    fn reference(call: PoolCall<'_, Host>) -> Result<(), Error> {
        let run = match call.bound().output().dtype() {
            DType::F16 => of_floats::<f16>,
            DType::F32 => of_floats::<f32>,
            DType::U8 => of_integers::<u8>,
            DType::I16 => of_integers::<i16>,
            _ => of_integers::<i8>,
        };
        completed(NAME, run(call))
    }
}

#[cfg(feature = "rayon")]
impl Divisible<1, 4> for PoolGeometry {
    fn depth(bound: &Bound<Self, 1, 4>) -> usize {
        bound.op().axes.iter().map(|axis| axis.size).product()
    }

    fn shortest(_: &Bound<Self, 1, 4>, _: usize) -> Option<usize> {
        Some(1)
    }

    fn narrow(part: &mut Part<Self, 1, 4>, axis: usize, indices: core::ops::Range<usize>) -> Option<()> {
        match axis {
            CHANNELS => part.inputs[0].narrow(axis, indices),
            _ => part.inputs[0].narrow_under(&mut part.op.axes, axis, indices),
        }
    }
}

fn of_integers<T: Code + Into<i32>>(call: PoolCall<'_, Host>) -> Option<()> {
    let Operands { op: pool, inputs: [input], output, .. } = call.open::<T, T>()?;
    let [rows, columns] = pool.axes;

    for index @ [image, y, x, channel] in indices(output.dims()) {
        let (mut sum, mut cells, mut max) = (0, 0, T::LOWEST);
        for [dy, dx] in indices([rows.size, columns.size]) {
            if let (Some(row), Some(column)) = (rows.coordinate(y, dy), columns.coordinate(x, dx)) {
                let value = input.get([image, row, column, channel])?;
                (sum, cells, max) = (sum + value.cast_to::<i32>(), cells + 1, max.max(value));
            }
        }
        let result = match pool.reduction {
            Reduction::Average => average(sum, cells),
            Reduction::Max => max.into(),
        };
        output.set(index, pool.limited(result))?;
    }
    Some(())
}

/// The sum is made in `f32`.
pub(crate) fn of_floats<T: Pooled>(call: PoolCall<'_, Host>) -> Option<()> {
    let Operands { op: pool, inputs: [input], output, .. } = call.open::<T, T>()?;
    let [rows, columns] = pool.axes;
    for index @ [image, y, x, channel] in indices(output.dims()) {
        let cells = indices([rows.size, columns.size]).filter_map(|[dy, dx]| {
            input.get([image, rows.coordinate(y, dy)?, columns.coordinate(x, dx)?, channel])
        });
        let (sum, count, max) =
            cells.map(T::cast_to::<f32>).fold((0.0, 0, f32::LOWEST), |(sum, count, max), value| {
                (sum + value, count + 1, max.binary(Binary::Max, value))
            });
        let result = if pool.reduction == Reduction::Max { max } else { sum.mean(count) };
        output.set(index, result.cast_to())?;
    }
    Some(())
}
