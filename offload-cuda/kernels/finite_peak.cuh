// Finds the results that are too large for f16, among those that may also be infinite or NaN. Those come from an
// operand, and not from rounding.
#pragma once
#include "half.cuh"

// The greatest finite magnitude among some floats.
struct FinitePeak {
    // Doubling drops the sign, and adding this wraps the greatest exponent round to the least.
    static constexpr u32 ZERO = 1 << 24;
    u32 rank = ZERO;

    INLINE void note(f32 x) { rank = max(rank, __float_as_uint(x) * 2 + ZERO); }

    INLINE void report(const OverflowWatch& watch) const {
        watch.check(__uint_as_float((rank - ZERO) / 2));
    }
};
