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
    /// -1, 0 or 1. NaN stays NaN.
    Sign,
}

/// A function of one [`Float`](crate::Float). On the CPU they are libm's, but for those that `docs/kernels.md` lists.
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
    /// `e^x - 1`, which is accurate near zero too.
    Expm1,
    /// The natural logarithm.
    Ln,
    /// `ln(1 + x)`, which is accurate near zero too.
    Ln1p,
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
    /// The inverse sine, in radians.
    Asin,
    /// The inverse cosine, in radians.
    Acos,
    /// The inverse tangent, in radians.
    Atan,
    /// The hyperbolic sine.
    Sinh,
    /// The hyperbolic cosine.
    Cosh,
    /// The hyperbolic tangent.
    Tanh,
    /// The inverse hyperbolic sine.
    Asinh,
    /// The inverse hyperbolic cosine.
    Acosh,
    /// The inverse hyperbolic tangent.
    Atanh,
    /// The error function.
    Erf,
    /// `1 / (1 + e^-x)`
    Sigmoid,
    /// `x` times its sigmoid, also called swish.
    Silu,
    /// `ln(1 + e^x)`, with no overflow.
    Softplus,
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

/// A function of two [`Float`](crate::Float)s. On the CPU they are libm's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum BinaryMath {
    /// `a` to the power `b`.
    Pow,
    /// The angle of the point `(b, a)`, in radians.
    Atan2,
}

/// An operation on the bits of two [`Integer`](crate::Integer)s.
///
/// A shift by a negative count, or by the type's width or more, shifts every bit out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Bitwise {
    /// `a & b`
    And,
    /// `a | b`
    Or,
    /// `a ^ b`
    Xor,
    /// `a << b`
    ShiftLeft,
    /// `a >> b`, which keeps the sign.
    ShiftRight,
}
