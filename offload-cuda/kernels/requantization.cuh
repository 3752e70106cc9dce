// How a convolution's integer sums become steps of its output. src/ops/requantization.rs has the twins.
#pragma once
#include "packet.cuh"

// `Multiplier::apply` and the addition of a zero point, in five instructions. The host has proved that nothing overflows.
struct Scaling {
    i32 bias, mantissa, offset, shift;

    // Doubling `value` puts the first rounding's result in the high word. `offset` holds the half for the second
    // rounding, whose ties go away from zero, and above that the zero point.
    INLINE i32 apply(i32 value, i32 gain = 2) const {
        i32 doubled, high;
        i64 addend, product;
        asm("mad.lo.s32 %0, %1, %2, %3;" : "=r"(doubled) : "r"(value), "r"(gain), "r"(bias));
        asm("mov.b64 %0, {%1, %2};" : "=l"(addend) : "r"(1u << 31), "r"(offset));
        asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(product) : "r"(doubled), "r"(mantissa), "l"(addend));
        asm("{\n\t.reg .b32 %%low;\n\tmov.b64 {%%low, %0}, %1;\n\t}" : "=r"(high) : "l"(product));
        return (high + (doubled >> 31)) >> shift;
    }
};

// A filter's parameters where a `Scaling` will not do.
struct alignas(16) Record {
    i32 bias;
    // Or the bits of an f64.
    Multiplier multiplier;
    // Only the direct kernels read it.
    i32 high_bias;

    INLINE u64 factor() const { return u64(u32(multiplier.exponent)) << 32 | u32(multiplier.mantissa); }
};

// The product as an f64, rounded with ties away from zero.
INLINE i32 round_as_f64(u64 factor, i64 sum) {
    u64 size = sum < 0 ? 0 - u64(sum) : u64(sum);
    double product = double(size >> 53 == 0 ? size : size & ~u64(0x7ff)) * __longlong_as_double(factor);
    u64 bits = __double_as_longlong(product), digits = (bits & ((u64(1) << 52) - 1)) | u64(1) << 52;
    i32 shift = 1075 - i32(bits >> 52 & 0x7ff);
    u64 magnitude = shift < 1 ? ~u64(0) : shift > 63 ? 0 : (digits + (u64(1) << (shift - 1))) >> shift;
    i32 steps = min(magnitude, u64(0x7fffffff));
    return sum < 0 ? -steps : steps;
}
