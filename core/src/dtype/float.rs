//! Floats, and their functions.

use core::ops::{Add, Div, Mul, Neg, Sub};

use libm::Libm;

use super::number::have_opposite_signs;
use super::{BinaryMath, Math, Number, bf16, f16};

/// A float with arithmetic. `f16` and `bf16` compute in `f32`, and round once.
///
/// Its [`Wide`](Number::Wide) type is `f32` or `f64`, and has the operators `+`, `-`, `*` and `/` in generic code too.
pub trait Float: Number<Wide: Real> {}

impl Float for f16 {}
impl Float for bf16 {}
impl Float for f32 {}
impl Float for f64 {}

/// `f32` or `f64`: what floats compute in.
pub trait Real:
    Number
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    #[doc(hidden)]
    fn math(self, op: Math) -> Self;
    #[doc(hidden)]
    fn binary_math(self, op: BinaryMath, other: Self) -> Self;
    #[doc(hidden)]
    fn remainder(self, divisor: Self) -> Self;
    #[doc(hidden)]
    fn floor_quotient(self, divisor: Self) -> Self;

    #[doc(hidden)]
    #[inline(always)]
    fn leaky(self, slope: Self) -> Self {
        if self < Self::ZERO { self * slope } else { self }
    }

    #[doc(hidden)]
    #[inline(always)]
    fn limited(self, low: Self, high: Self) -> Self {
        if self < low {
            low
        } else if self > high {
            high
        } else {
            self
        }
    }
}

macro_rules! reals {
    ($($type:ident: $sqrt:path),*) => {$(
        impl Real for $type {
            #[inline(always)]
            fn math(self, op: Math) -> Self {
                type M = Libm<$type>;
                match op {
                    Math::Recip => 1.0 / self,
                    Math::Sqrt => $sqrt(self),
                    Math::Rsqrt => 1.0 / $sqrt(self),
                    Math::Exp => M::exp(self),
                    Math::Expm1 => M::expm1(self),
                    Math::Ln => M::log(self),
                    Math::Ln1p => M::log1p(self),
                    Math::Log2 => M::log2(self),
                    Math::Log10 => M::log10(self),
                    Math::Sin => M::sin(self),
                    Math::Cos => M::cos(self),
                    Math::Tan => M::tan(self),
                    Math::Asin => M::asin(self),
                    Math::Acos => M::acos(self),
                    Math::Atan => M::atan(self),
                    Math::Sinh => M::sinh(self),
                    Math::Cosh => M::cosh(self),
                    Math::Tanh => M::tanh(self),
                    Math::Asinh => M::asinh(self),
                    // Libm gives a number for some inputs below -1.
                    Math::Acosh => if self < 1.0 { Self::NAN } else { M::acosh(self) },
                    Math::Atanh => M::atanh(self),
                    Math::Erf => M::erf(self),
                    Math::Sigmoid => 1.0 / (1.0 + M::exp(-self)),
                    Math::Silu => self / (1.0 + M::exp(-self)),
                    Math::Softplus => self.max(0.0) + M::log1p(M::exp(-self.abs())),
                    Math::Gelu => 0.5 * self * M::erfc(-self * core::$type::consts::FRAC_1_SQRT_2),
                    Math::GeluTanh => {
                        use core::$type::consts::{FRAC_2_SQRT_PI, SQRT_2};
                        // Half of `1 + tanh(u)` is the sigmoid of `2u`, which does not cancel.
                        self / (1.0 + M::exp(-SQRT_2 * FRAC_2_SQRT_PI * self * (1.0 + 0.044715 * self * self)))
                    }
                    Math::Elu => if self < 0.0 { M::expm1(self) } else { self },
                    Math::HardSwish => self * (self + 3.0).clamp(0.0, 6.0) / 6.0,
                    Math::LeakyRelu(slope) => self.leaky(slope as Self),
                    Math::Clamp(low, high) => self.limited(low as Self, high as Self),
                    Math::Floor => M::floor(self),
                    Math::Ceil => M::ceil(self),
                    Math::Round => M::roundeven(self),
                    Math::Pow(exponent) => M::pow(self, exponent as Self),
                }
            }

            #[inline(always)]
            fn binary_math(self, op: BinaryMath, other: Self) -> Self {
                match op {
                    BinaryMath::Pow => Libm::<$type>::pow(self, other),
                    BinaryMath::Atan2 => Libm::<$type>::atan2(self, other),
                }
            }

            #[inline(always)]
            fn remainder(self, divisor: Self) -> Self {
                // Unlike `libm`'s, the compiler's own routine has no panic code.
                self % divisor
            }

            #[inline(always)]
            fn floor_quotient(self, divisor: Self) -> Self {
                // The division may have rounded up to a whole number. What that leaves has its exact sign.
                let whole = Libm::<$type>::floor(self / divisor);
                if have_opposite_signs(Libm::<$type>::fma(-whole, divisor, self), divisor) { whole - 1.0 } else { whole }
            }
        }
    )*};
}

reals!(f32: sqrt, f64: libm::sqrt);

/// On 32-bit Arm, libm takes the root in software even where the FPU has an instruction. Both round correctly.
#[inline(always)]
fn sqrt(value: f32) -> f32 {
    core::cfg_select! {
        all(target_arch = "arm", target_abi = "eabihf") => {
            let mut bits = value.to_bits();
            // SAFETY: a hard-float target has the instructions, and they touch only these registers. Rust lets an FPU
            // without doubles take no float as an operand.
            unsafe {
                core::arch::asm!(
                    "vmov s0, {0}",
                    "vsqrt.f32 s0, s0",
                    "vmov {0}, s0",
                    inout(reg) bits,
                    out("s0") _,
                    options(pure, nomem, nostack),
                );
            }
            f32::from_bits(bits)
        }
        _ => { libm::sqrtf(value) }
    }
}
