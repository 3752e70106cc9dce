// What every module shares. Structs here have twins in src/launch/parameters.rs.
#pragma once

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
typedef float f32;

// Takes the threads of a block. A count of blocks after that lets ptxas use all the registers that it leaves.
#define KERNEL(...) extern "C" __global__ __launch_bounds__(__VA_ARGS__) void
#define INLINE __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

constexpr u32 WARP = 32, ALL_LANES = 0xffffffff;

struct f16 {
    u16 bits;
};

INLINE f32 to_f32(f16 x) {
    f32 y;
    asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x.bits));
    return y;
}

INLINE f16 to_f16(f32 x) {
    f16 y;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y.bits) : "f"(x));
    return y;
}

// An element type that is chosen at run time.
enum Type : u32 { BOOL, I8, U8, I16, I32, I64, F16, F32 };

// Divides numbers below 2^31 with a multiplication.
struct Divisor {
    u32 value, magic, shift;

    INLINE u32 divide(u32 x) const { return (__umulhi(x, magic) + x) >> shift; }

    // Takes the lowest digit, in this base, off `x`.
    INLINE u32 peel(u32& x) const {
        u32 whole = x;
        x = divide(x);
        return whole - x * value;
    }
};

// A window on one axis of an image.
struct Axis {
    i32 size, stride, dilation, before, len;
    Divisor positions;

    // Negative, or at least `len`, in the padding.
    INLINE i32 coordinate(u32 position, u32 tap) const { return position * stride + tap * dilation - before; }
    INLINE bool holds(i32 coordinate) const { return u32(coordinate) < u32(len); }
};

// The fixed-point arithmetic of the core's `quant` module, bit for bit.

INLINE i32 multiply(i32 a, i32 b) { return i32((i64(a) * b + (1 << 30)) >> 31); }

INLINE i32 shift_right(i32 value, u32 bits) {
    u32 magnitude = ((value < 0 ? 0 - u32(value) : u32(value)) + (1u << bits >> 1)) >> bits;
    return value < 0 ? 0 - magnitude : magnitude;
}

struct Multiplier {
    i32 mantissa, exponent;

    INLINE i32 apply(i32 value) const {
        return shift_right(multiply(u32(value) << (max(exponent, 0) & 31), mantissa), max(-exponent, 0) & 31);
    }
};

// From steps to the quantised values of an output.
struct OutputRange {
    i32 zero_point, lowest, highest;

    // Clamping comes first, so that the sum cannot overflow.
    INLINE i32 of(i32 steps) const { return min(max(steps, lowest - zero_point), highest - zero_point) + zero_point; }
};

// The core's `Activation` on a float. NaN stays NaN.
INLINE f32 limit(f32 x, f32 lowest, f32 highest) { return x < lowest ? lowest : x > highest ? highest : x; }

// `sum` plus the products of four pairs of signed bytes. Some releases of NVRTC lack `__dp4a`.
INLINE i32 dp4a(u32 a, u32 b, i32 sum) {
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}
