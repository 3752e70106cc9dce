//! The kernels' names for functions of elements.

use bytemuck::{Pod, Zeroable};
use tensorlet::DType;
use tensorlet::op::{Binary, Math, Unary};

use crate::Result;
use crate::launch::code_of;

/// The twin of `Math` in `kernels/math.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct MathFunction {
    function: u32,
    parameters: [f32; 2],
    unused: u32,
}

impl MathFunction {
    pub(super) fn new(op: Math, dtype: DType) -> Result<Self> {
        use Math::*;
        const KNOWN: &[Math] = &[
            Recip, Sqrt, Rsqrt, Exp, Ln, Log2, Log10, Sin, Cos, Tan, Atan, Tanh, Erf, Sigmoid, Gelu, Floor,
            Ceil, Round, GeluTanh, Elu, HardSwish, Expm1, Ln1p, Asin, Acos, Sinh, Cosh, Asinh, Acosh, Atanh,
            Silu, Softplus,
        ];
        let after_known = KNOWN.len() as u32;
        let (function, parameters) = match op {
            Pow(exponent) => (after_known, [exponent, 0.0]),
            LeakyRelu(slope) => (after_known + 1, [slope, 0.0]),
            Clamp(low, high) => (after_known + 2, [low, high]),
            _ => (code_of("math", dtype, KNOWN, op)?, [0.0; 2]),
        };
        Ok(Self { function, parameters: parameters.map(|parameter| parameter as f32), unused: 0 })
    }
}

pub(super) fn unary_code(op: Unary, dtype: DType) -> Result<u32> {
    use Unary::{Abs, Neg, Relu, Sign, Square};
    code_of("unary", dtype, &[Neg, Abs, Square, Relu, Sign], op)
}

pub(super) fn binary_code(op: Binary, dtype: DType) -> Result<u32> {
    use Binary::{Add, Div, FloorDiv, FloorRem, Max, Min, Mul, Prelu, Rem, Sub};
    code_of("binary", dtype, &[Add, Sub, Mul, Div, Rem, Min, Max, FloorDiv, FloorRem, Prelu], op)
}
