//! The constants of a convolution, as the caller has them.

use core::marker::PhantomData;

use super::filter::{Filter, ShapedFilter};
use crate::{Activation, Quantization};

/// A filter with its bias, for a convolution from elements `X` to elements `Y`.
///
/// An integer weight stands for `scale * weight`, with one scale for all filters or one for each.
/// [`Cpu`](crate::Cpu) keeps weights at the width that they come in, but on x86-64 and 64-bit Arm, where it
/// widens those that several pixels share: int4 to int8, and any of an `f32` layer to `f32`.
///
/// | `X`, `Y` | Made by | Filter |
/// |---|---|---|
/// | `i8`, `i8` | [`conv`](Self::conv), [`depthwise`](Self::depthwise), [`fully_connected`](Self::fully_connected) | int8, int4 |
/// | `i8`, `i16` | then [`int16_output`](Self::int16_output) | int8, int4 |
/// | `i16`, `i16` | then [`int16`](Self::int16) | int8, int4 |
/// | `f32`, `f32` | [`float`](Self::float) | `f32`, `f16` |
/// | `f32`, `f32` | [`hybrid`](Self::hybrid) | int8, int4 |
///
/// Integer results saturate. If some input could overflow TFLite's accumulator, the layer gets a slower kernel.
///
/// ```
/// use tensorlet::op::{Conv, Weights};
/// use tensorlet::{Arena, Array, Backend, Cpu, I4, Packed};
///
/// // The rows [1, -2] and [7, 0], in two bytes.
/// let filter = Packed::<I4, 4>::new(&[0xE1, 0x07], [2, 1, 1, 2])?;
/// let weights = Weights::hybrid(filter, &[0.5, 2.0]).bias(&[0.25, 0.0]);
/// let (x, mut y) = (Array::new([3.0, 1.0]), Array::new([0.0; 2]));
/// let (mut cpu, mut packed, mut scratch) = (Cpu::new(), Arena::<64>::new(), Arena::<0>::new());
///
/// let layer = Conv::fully_connected(2);
/// let layer = cpu.prepare_conv(&layer, &weights, x.layout(), y.layout(), packed.view_mut())?;
/// cpu.conv(&layer, &x, &mut y, &mut scratch.view_mut())?;
/// assert_eq!(y.into_inner(), [0.75, 42.0]);
/// # Ok::<(), tensorlet::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Weights<'a, X = i8, Y = X> {
    any: AnyWeights<'a>,
    elements: PhantomData<(X, Y)>,
}

/// [`Weights`] whose element types are left to the convolution that they are checked against.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct AnyWeights<'a> {
    pub filter: ShapedFilter<'a>,
    pub scales: &'a [f32],
    pub zero_point: i8,
    pub bias: Bias<'a>,
    /// Floats ignore it, and `output` too.
    pub input: Quantization,
    pub output: Quantization,
    pub activation: Activation,
    pub scaling: Scaling,
}

/// How the three scales make the factor for an integer sum. The bits depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Scaling {
    /// It is derived in `f64`, and applied in fixed point.
    Fixed,
    /// It stays an `f64`, as in those fully connected layers that only LiteRT runs.
    F64,
}

/// One value for each filter.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub enum Bias<'a> {
    None,
    I32(&'a [i32]),
    I64(&'a [i64]),
    F32(&'a [f32]),
}

impl<'a> Weights<'a> {
    /// A filter of `[filters, height, width, input channels of one group]`.
    pub fn conv(
        filter: impl Into<Filter<'a, 4>>,
        scales: &'a [f32],
        input: Quantization,
        output: Quantization,
    ) -> Self {
        Self::new(ShapedFilter::Conv(filter.into()), scales, input, output)
    }

    /// A filter of `[height, width, filters]`.
    pub fn depthwise(
        filter: impl Into<Filter<'a, 3>>,
        scales: &'a [f32],
        input: Quantization,
        output: Quantization,
    ) -> Self {
        Self::new(ShapedFilter::Depthwise(filter.into()), scales, input, output)
    }

    /// A matrix of `[units, inputs]`.
    pub fn fully_connected(
        matrix: impl Into<Filter<'a, 2>>,
        scales: &'a [f32],
        input: Quantization,
        output: Quantization,
    ) -> Self {
        Self::new(ShapedFilter::FullyConnected(matrix.into()), scales, input, output)
    }

    /// Reads and writes int16. The input's zero point must be 0.
    pub const fn int16(self) -> Weights<'a, i16> {
        Weights::of(self.any)
    }

    /// Reads int8 and writes int16.
    pub const fn int16_output(self) -> Weights<'a, i8, i16> {
        Weights::of(self.any)
    }
}

impl<'a, Y> Weights<'a, i8, Y> {
    /// Adds one value to each filter's sum, in units of the input's scale times the filter's.
    pub const fn bias(self, bias: &'a [i32]) -> Self {
        self.with_bias(Bias::I32(bias))
    }

    /// Takes `zero_point` off every weight, and rounds as LiteRT does for uint8 models.
    /// Their values and zero points are those here plus 128.
    pub const fn zero_point(self, zero_point: i8) -> Self {
        let is_matrix = matches!(self.any.filter, ShapedFilter::FullyConnected(_));
        let scaling = if is_matrix { Scaling::F64 } else { Scaling::Fixed };
        Self::of(AnyWeights { zero_point, scaling, ..self.any })
    }
}

impl<'a> Weights<'a, i16> {
    /// Adds one value to each filter's sum, in units of the input's scale times the filter's.
    pub const fn bias(self, bias: &'a [i64]) -> Self {
        self.with_bias(Bias::I64(bias))
    }

    /// As [`bias`](Self::bias), but sums are then rounded as int8's are.
    pub const fn narrow_bias(self, bias: &'a [i32]) -> Self {
        self.with_bias(Bias::I32(bias))
    }
}

impl<'a> Weights<'a, f32> {
    /// A filter of `[filters, height, width, input channels of one group]`, for any kind of layer.
    pub fn float(filter: impl Into<Filter<'a, 4>>) -> Self {
        Self::hybrid(filter, &[1.0])
    }

    /// As [`float`](Self::float), for integer weights. Each filter's sum is multiplied by its scale.
    pub fn hybrid(filter: impl Into<Filter<'a, 4>>, scales: &'a [f32]) -> Self {
        let unused = Quantization::new(1.0, 0);
        Self::new(ShapedFilter::Conv(filter.into()), scales, unused, unused)
    }

    /// Adds one value to each filter's output.
    pub const fn bias(self, bias: &'a [f32]) -> Self {
        self.with_bias(Bias::F32(bias))
    }
}

impl<'a, X, Y> Weights<'a, X, Y> {
    const fn new(
        filter: ShapedFilter<'a>,
        scales: &'a [f32],
        input: Quantization,
        output: Quantization,
    ) -> Self {
        let (bias, activation, scaling) = (Bias::None, Activation::None, Scaling::Fixed);
        Self::of(AnyWeights { filter, scales, zero_point: 0, bias, input, output, activation, scaling })
    }

    const fn of(any: AnyWeights<'a>) -> Self {
        Self { any, elements: PhantomData }
    }

    const fn with_bias(self, bias: Bias<'a>) -> Self {
        Self::of(AnyWeights { bias, ..self.any })
    }

    /// Limits the output.
    pub const fn activation(self, activation: Activation) -> Self {
        Self::of(AnyWeights { activation, ..self.any })
    }

    #[doc(hidden)]
    pub const fn erased(&self) -> &AnyWeights<'a> {
        &self.any
    }
}
