// Scaling where 32 bits overflow, as the core's `quant::overflow` has it.
#pragma once
#include "fixed.cuh"

constexpr i64 I64_MAX = 0x7fffffffffffffff;

INLINE i64 within(i64 value, i64 limit) { return min(max(value, -limit), limit); }

INLINE i64 apply_unbounded(Multiplier multiplier, i64 value) {
    u32 left = min(max(multiplier.exponent, 0), 62), right = max(-multiplier.exponent, 0) & 31;
    i64 shifted = u64(within(value, I64_MAX >> left)) << left;
    i64 product = (shifted >> 31) * multiplier.mantissa + (((shifted & I32_MAX) * multiplier.mantissa + (1 << 30)) >> 31);
    return (product + (1u << right >> 1) - (product < 0 && right > 0)) >> right;
}

INLINE i32 apply_saturating(Multiplier multiplier, i64 value) { return saturated(apply_unbounded(multiplier, value)); }

// The core's `Multiplier::apply_wide`, before it is cut to 32 bits.
INLINE i64 apply_wide(Multiplier multiplier, u64 value) {
    u32 mantissa = min((u32(multiplier.mantissa) + (1u << 15)) >> 16, 0x7fffu), bits = 15 - multiplier.exponent;
    return i64(value * mantissa + (u64(1) << ((bits - 1) & 63))) >> (bits & 63);
}

INLINE i32 apply_wide_saturating(Multiplier multiplier, i64 value) {
    if (multiplier.exponent > 14) return apply_saturating(multiplier, value);
    return saturated(apply_wide(multiplier, within(value, i64(1) << 48)));
}

// For an output of at most 16 bits, this saturates where `apply_saturating` does and else gives its result, at two
// instructions more than `apply`. A value that is clamped scales to at least 2^29.
INLINE i32 apply_clamped(Multiplier multiplier, i32 value) {
    multiplier.exponent = min(multiplier.exponent, 30);
    i32 limit = I32_MAX >> max(multiplier.exponent, 0);
    return multiplier.apply(min(max(value, ~limit), limit));
}
