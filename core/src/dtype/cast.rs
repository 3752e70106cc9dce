//! Conversions between element types.

use super::{F4E2M1, F8E4M3, F8E5M2, I4, U4, bf16, f16};
use crate::sealed::Closed;

/// A value that converts to every other element type, as Rust's `as` does.
///
/// - To a float: the nearest value, with ties to even. Past its range that is infinity, or the
///   largest value for a type that has none.
/// - From a float to an integer: towards zero, saturating. NaN gives 0.
/// - Between integers: the low bits.
/// - To `bool`: whether it differs from zero. From `bool`: 0 or 1.
///
/// ```
/// use tensorlet::{Cast, F8E4M3};
///
/// assert_eq!(300.7_f32.cast_to::<u8>(), 255);
/// assert_eq!(0.3_f32.cast_to::<F8E4M3>().cast_to::<f32>(), 0.3125);
/// ```
pub trait Cast: Closed + Copy + 'static {
    /// This value as a `T`.
    // Not `cast`, which Rust is giving to `f32` and `f64` themselves.
    fn cast_to<T: Cast>(self) -> T;

    #[doc(hidden)]
    fn of_i64(value: i64) -> Self;
    #[doc(hidden)]
    fn of_f32(value: f32) -> Self;
    #[doc(hidden)]
    fn of_f64(value: f64) -> Self;
}

/// Each type gives its exact value as one of the three hubs, and makes itself from each.
macro_rules! cast {
    ($type:ty, |$this:ident| $hub:ident($exact:expr), |$value:ident| $of_i64:expr, $of_f32:expr, $of_f64:expr) => {
        impl Cast for $type {
            #[inline(always)]
            fn cast_to<T: Cast>(self) -> T {
                let $this = self;
                T::$hub($exact)
            }

            #[inline(always)]
            fn of_i64($value: i64) -> Self {
                $of_i64
            }

            #[inline(always)]
            fn of_f32($value: f32) -> Self {
                $of_f32
            }

            #[inline(always)]
            fn of_f64($value: f64) -> Self {
                $of_f64
            }
        }
    };
}

macro_rules! primitives {
    ($hub:ident: $($type:ty),*) => {$(
        cast!($type, |this| $hub(this.into()), |value| value as Self, value as Self, value as Self);
    )*};
}

macro_rules! short_integers {
    ($($type:ty),*) => {$(
        cast!(
            $type,
            |this| of_i64(this.into()),
            |value| value as Self,
            if cfg!(target_arch = "x86_64") { truncated(value, [Self::MIN.into(), Self::MAX.into()]) as Self } else { value as Self },
            value as Self
        );
    )*};
}

macro_rules! small_floats {
    ($($type:ty),*) => {$(
        cast!(
            $type,
            |this| of_f32(this.to_f32()),
            |value| Self::from_f32(i64_to_odd(value)), Self::from_f32(value), Self::from_f32(f64_to_odd(value))
        );
    )*};
}

macro_rules! nibbles {
    ($($type:ty),*) => {$(
        cast!(
            $type,
            |this| of_i64(this.get().into()),
            |value| Self::from_bits(value as u8), Self::saturating(value as _), Self::saturating(value as _)
        );
    )*};
}

short_integers!(i8, u8, i16);
primitives!(of_i64: i32, u32, i64);
primitives!(of_f32: f32);
primitives!(of_f64: f64);
small_floats!(f16, bf16, F8E4M3, F8E5M2, F4E2M1);
nibbles!(I4, U4);
cast!(bool, |this| of_i64(this.into()), |value| value != 0, value != 0.0, value != 0.0);

/// As `as`, for limits of up to 16 bits. On x86-64 a loop of these gets vectors, and a loop of `as` does not.
#[inline(always)]
fn truncated(value: f32, [min, max]: [f32; 2]) -> i32 {
    /// Adding this rounds to an integer, and leaves that in the lowest bits.
    const ROUNDER: f32 = (1 << 23) as f32;
    let size = if value.is_nan() { 0.0 } else { value.max(min).min(max).abs() };
    let shifted = size + ROUNDER;
    let whole = i32::from(shifted.to_bits() as u16) - i32::from(shifted - ROUNDER > size);
    if value < 0.0 { -whole } else { whole }
}

// Rounding to the nearest twice can land on the wrong side of a tie. Rounding to odd first cannot:
// the last bit then records that something was lost.

fn f64_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let (kept, wanted) = (f64::from(nearest).abs(), value.abs());
    to_odd(nearest, kept > wanted, kept < wanted)
}

fn i64_to_odd(value: i64) -> f32 {
    let nearest = value as f32;
    let (kept, wanted) = (nearest.abs() as u64, value.unsigned_abs());
    to_odd(nearest, kept > wanted, kept < wanted)
}

fn to_odd(nearest: f32, too_large: bool, too_small: bool) -> f32 {
    f32::from_bits((nearest.to_bits() - u32::from(too_large)) | u32::from(too_large || too_small))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_become_short_integers_as_they_do_with_as() {
        let halves = (-66_000..=66_000)
            .map(|twice| twice as f32 / 2.0)
            .flat_map(|it| [it.next_down(), it, it.next_up()]);
        for value in
            halves.chain([f32::NAN, f32::INFINITY, f32::MAX, 0.0].into_iter().flat_map(|it| [it, -it]))
        {
            let got = (value.cast_to(), value.cast_to(), value.cast_to());
            assert_eq!(got, (value as i8, value as u8, value as i16), "{value}");
        }
    }
}
