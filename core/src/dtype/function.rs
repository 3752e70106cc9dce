//! The functions that every number type defines.

/// A function of one [`Number`](crate::Number). Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Unary {
    /// `-x`
    Neg,
    /// `|x|`
    Abs,
    /// `x * x`
    Square,
    /// `max(x, 0)`
    Relu,
}

/// A function of one [`Float`](crate::Float). On the CPU they are libm's.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Math {
    /// `1 / x`
    Recip,
    /// The square root.
    Sqrt,
    /// One over the square root.
    Rsqrt,
    /// `e^x`
    Exp,
    /// The natural logarithm.
    Ln,
    /// The logarithm to base 2.
    Log2,
    /// The logarithm to base 10.
    Log10,
    /// The sine, of radians.
    Sin,
    /// The cosine, of radians.
    Cos,
    /// The tangent, of radians.
    Tan,
    /// The inverse tangent, in radians.
    Atan,
    /// The hyperbolic tangent.
    Tanh,
    /// The error function.
    Erf,
    /// `1 / (1 + e^-x)`
    Sigmoid,
    /// `x` times the normal distribution function of `x`.
    Gelu,
    /// The approximation of [`Gelu`](Self::Gelu) by a hyperbolic tangent.
    GeluTanh,
    /// `x`, or `e^x - 1` below zero.
    Elu,
    /// `x * clamp(x + 3, 0, 6) / 6`
    HardSwish,
    /// `x`, times this slope below zero.
    LeakyRelu(f64),
    /// `x`, but no less than the first and no greater than the second. NaN stays NaN.
    Clamp(f64, f64),
    /// Rounds down.
    Floor,
    /// Rounds up.
    Ceil,
    /// Rounds to the nearest, with ties to even as in NumPy.
    Round,
    /// `x` to this power.
    Pow(f64),
}

/// Arithmetic on two [`Number`](crate::Number)s, the same in debug and release builds.
///
/// Integers wrap, divide towards zero, and give 0 for a zero divisor. Floats follow IEEE 754, and any
/// NaN gives NaN, in `Min` and `Max` too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Binary {
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a * b`
    Mul,
    /// `a / b`
    Div,
    /// `a % b`, which has the sign of `a`.
    Rem,
    /// `a / b`, rounded down as by Python's `//`.
    FloorDiv,
    /// What [`FloorDiv`](Self::FloorDiv) leaves, which has the sign of `b`.
    FloorRem,
    /// `a`, times the slope `b` below zero.
    Prelu,
    /// The lesser.
    Min,
    /// The greater.
    Max,
}
