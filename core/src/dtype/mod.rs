//! Element types, at compile time and at run time.

mod cast;
mod float;
mod function;
mod minifloat;
mod number;

use core::fmt;

pub use cast::Cast;
pub use float::{Float, Real};
pub use function::{Binary, BinaryMath, Bitwise, Math, Unary};
pub use half::{bf16, f16};
pub use minifloat::{F4E2M1, F8E4M3, F8E5M2, I4, Nibble, U4};
pub use number::{Code, Integer, Number};

use crate::sealed::Closed;

/// A type that tensors can hold. Its default is zero.
pub trait Element:
    Closed
    + Cast
    + bytemuck::NoUninit
    + bytemuck::CheckedBitPattern
    + bytemuck::Zeroable
    + Default
    + PartialOrd
    + fmt::Debug
    + fmt::Display
    + Send
    + Sync
{
    /// This type's run-time tag.
    const DTYPE: DType;

    /// Zero, or `false`.
    // SAFETY: the type is `Zeroable`.
    const ZERO: Self = unsafe { core::mem::zeroed() };

    /// Reads an element from any bytes, as kernels must, since a plan's arena has no types.
    ///
    /// # Safety
    /// `from` is aligned, and may be read.
    #[doc(hidden)]
    unsafe fn load(from: *const Self) -> Self;
}

/// An element of which every bit pattern is a value: any but `bool`.
pub trait Plain: Element + bytemuck::Pod {}

macro_rules! dtypes {
    ($($variant:ident $type:ident $name:literal $bits:literal,)*) => {
        /// An element type known only at run time. It prints as NumPy names it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", stringify!($type), "`")] $variant,)*
        }

        impl DType {
            /// The bits that one element takes.
            #[inline]
            pub const fn bits(self) -> usize {
                match self {
                    $(Self::$variant => $bits,)*
                }
            }
        }

        impl fmt::Display for DType {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $name,)*
                })
            }
        }
    };
}

dtypes! {
    Bool bool "bool" 8,
    I4 I4 "int4" 4,
    U4 U4 "uint4" 4,
    I8 i8 "int8" 8,
    U8 u8 "uint8" 8,
    I16 i16 "int16" 16,
    I32 i32 "int32" 32,
    U32 u32 "uint32" 32,
    I64 i64 "int64" 64,
    F4E2M1 F4E2M1 "float4_e2m1fn" 4,
    F8E4M3 F8E4M3 "float8_e4m3fn" 8,
    F8E5M2 F8E5M2 "float8_e5m2" 8,
    F16 f16 "float16" 16,
    BF16 bf16 "bfloat16" 16,
    F32 f32 "float32" 32,
    F64 f64 "float64" 64,
}

impl DType {
    /// The bytes that one element takes, rounded up. It is also their alignment.
    #[inline]
    pub const fn size(self) -> usize {
        self.bits().div_ceil(8)
    }

    /// The bytes that `count` packed elements take, rounded up, unless that overflows.
    ///
    /// ```
    /// assert_eq!(tensorlet::DType::I4.bytes_for(5), Some(3));
    /// ```
    pub const fn bytes_for(self, count: usize) -> Option<usize> {
        if self.bits() < 8 { Some(count.div_ceil(8 / self.bits())) } else { count.checked_mul(self.size()) }
    }
}

macro_rules! plain_elements {
    ($($variant:ident $type:ident),*) => {$(
        impl Closed for $type {}

        impl Plain for $type {}

        impl Element for $type {
            const DTYPE: DType = DType::$variant;

            #[inline(always)]
            unsafe fn load(from: *const Self) -> Self {
                // SAFETY: the caller's promise, and any bits will do.
                unsafe { from.read() }
            }
        }
    )*};
}

plain_elements!(I8 i8, U8 u8, I16 i16, I32 i32, U32 u32, I64 i64);
plain_elements!(F8E4M3 F8E4M3, F8E5M2 F8E5M2, F16 f16, BF16 bf16, F32 f32, F64 f64);

impl Closed for bool {}

impl Element for bool {
    const DTYPE: DType = DType::Bool;

    #[inline(always)]
    unsafe fn load(from: *const Self) -> Self {
        // SAFETY: the caller's promise.
        unsafe { from.cast::<u8>().read() != 0 }
    }
}
