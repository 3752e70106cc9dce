//! Types of 8 and 4 bits, for storage and casts. The floats follow the Open Compute Project's formats.

use core::cmp::Ordering;
use core::fmt;

use super::{Cast, DType};
use crate::sealed::Closed;

/// A 4-bit type. Two share a byte, so they are held by a [`Packed`](crate::Packed), not a tensor.
pub trait Nibble: Cast + fmt::Debug {
    /// This type's run-time tag.
    const DTYPE: DType;

    /// The value with the low four of these bits.
    fn from_nibble(bits: u8) -> Self;

    /// This value's four bits.
    fn to_nibble(self) -> u8;
}

struct Format {
    exponent_bits: u32,
    mantissa_bits: u32,
    /// The bits of the largest finite value. Those above it are infinity, if any, and then NaN.
    largest: u8,
    has_infinity: bool,
}

impl Format {
    const fn sign(&self) -> u8 {
        1 << (self.exponent_bits + self.mantissa_bits)
    }

    /// The `f32` exponent field of the smallest normal value.
    const fn lowest_exponent(&self) -> u32 {
        129 - (1 << (self.exponent_bits - 1))
    }

    const fn encode(&self, value: f32) -> u8 {
        let sign = if value.is_sign_negative() { self.sign() } else { 0 };
        if value.is_nan() {
            let nan = self.sign() - 1;
            return if nan > self.largest { sign | nan } else { 0 };
        }
        let bits = value.abs().to_bits();
        let (exponent, significand) = (bits >> 23, bits & 0x7F_FFFF | 1 << 23);
        // A subnormal result keeps fewer bits. A carry out of the mantissa raises the exponent.
        let shift = 23 - self.mantissa_bits + self.lowest_exponent().saturating_sub(exponent);
        let steps = if shift > 25 {
            0
        } else {
            (significand + (1 << (shift - 1)) - 1 + (significand >> shift & 1)) >> shift
        };
        let code = (exponent.saturating_sub(self.lowest_exponent()) << self.mantissa_bits) + steps;
        sign | if code > self.largest as u32 { self.largest + self.has_infinity as u8 } else { code as u8 }
    }

    const fn decode(&self, bits: u8) -> f32 {
        let code = bits & (self.sign() - 1);
        let (exponent, mantissa) =
            (code as u32 >> self.mantissa_bits, code as u32 % (1 << self.mantissa_bits));
        let magnitude = if code <= self.largest {
            let step = f32::from_bits(
                (self.lowest_exponent() + exponent.saturating_sub(1) - self.mantissa_bits) << 23,
            );
            (mantissa + (((exponent > 0) as u32) << self.mantissa_bits)) as f32 * step
        } else if self.has_infinity && code == self.largest + 1 {
            f32::INFINITY
        } else {
            f32::NAN
        };
        if bits & self.sign() == 0 { magnitude } else { -magnitude }
    }
}

macro_rules! minifloats {
    ($($(#[$doc:meta])* $name:ident($exponent_bits:literal, $mantissa_bits:literal, $largest:literal, $has_infinity:literal);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $name(u8);

        impl $name {
            const FORMAT: Format = Format {
                exponent_bits: $exponent_bits,
                mantissa_bits: $mantissa_bits,
                largest: $largest,
                has_infinity: $has_infinity,
            };

            /// The nearest value, with ties to even.
            pub const fn from_f32(value: f32) -> Self {
                Self(Self::FORMAT.encode(value))
            }

            /// The value, exactly.
            pub const fn to_f32(self) -> f32 {
                Self::FORMAT.decode(self.0)
            }

            /// The value with these bits. Any beyond its width are ignored.
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits & (Self::FORMAT.sign() | (Self::FORMAT.sign() - 1)))
            }

            /// This value's bits.
            pub const fn to_bits(self) -> u8 {
                self.0
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.to_f32(), f)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.to_f32(), f)
            }
        }
    )*};
}

minifloats! {
    /// FP8 with 4 exponent bits: up to ±448, where it saturates. It has NaN but no infinity.
    F8E4M3(4, 3, 0x7E, false);
    /// FP8 with 5 exponent bits: up to ±57344, with infinity and NaN.
    F8E5M2(5, 2, 0x7B, true);
    /// FP4: 0, 0.5, 1, 1.5, 2, 3, 4 and 6, where it saturates, with a sign. NaN becomes 0.
    F4E2M1(2, 1, 0x7, false);
}

macro_rules! whole_bytes {
    ($($name:ident),*) => {$(
        // SAFETY: it is a transparent `u8`, and every byte is a value.
        unsafe impl bytemuck::Zeroable for $name {}
        // SAFETY: as above.
        unsafe impl bytemuck::Pod for $name {}
    )*};
}

whole_bytes!(F8E4M3, F8E5M2);

macro_rules! small_integers {
    ($($(#[$doc:meta])* $name:ident($type:ty, $min:literal, $max:literal);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name($type);

        impl $name {
            /// The value nearest to `value`.
            pub fn saturating(value: $type) -> Self {
                Self(value.clamp($min, $max))
            }

            /// The value.
            pub const fn get(self) -> $type {
                self.0
            }

            /// The value with the low four of these bits.
            pub const fn from_bits(bits: u8) -> Self {
                Self((bits << 4) as $type >> 4)
            }

            /// This value's four bits.
            pub const fn to_bits(self) -> u8 {
                self.0 as u8 & 15
            }
        }
    )*};
}

small_integers! {
    /// An integer from -8 to 7.
    I4(i8, -8, 7);
    /// An integer from 0 to 15.
    U4(u8, 0, 15);
}

macro_rules! nibbles {
    ($($name:ident),*) => {$(
        impl Closed for $name {}

        impl Nibble for $name {
            const DTYPE: DType = DType::$name;

            fn from_nibble(bits: u8) -> Self {
                Self::from_bits(bits)
            }

            fn to_nibble(self) -> u8 {
                self.to_bits()
            }
        }
    )*};
}

nibbles!(I4, U4, F4E2M1);
