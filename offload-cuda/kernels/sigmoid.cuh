// The logistic function and tanh of int16 values: the core's `quant::sigmoid`, bit for bit.
// Arguments count steps of 1 / (3 * 4096), and results have 15 fraction bits.
#pragma once
#include "common.cuh"

struct SigmoidTable {
    u16 entries[256];
};

INLINE constexpr double sigmoid_fraction(double exponential) { return 65536 / (1 + exponential); }

// The core's table, for a kernel that is not handed it.
INLINE constexpr SigmoidTable sigmoid_table() {
    constexpr double DECAY = 0.9793821813312401;
    SigmoidTable table = {};
    double exponential = 1;
    for (u32 i = 0; i < 255; i++) {
        double here = sigmoid_fraction(exponential), midway = sigmoid_fraction(exponential * DECAY);
        exponential *= DECAY * DECAY;
        table.entries[i] = u16(here + (midway - (here + sigmoid_fraction(exponential)) / 2) / 2 + 0.5);
    }
    table.entries[255] = 0xffff;
    return table;
}

// The table at a position with `BITS` fraction bits, or `beyond` from its last entry on.
template <u32 BITS> INLINE i32 interpolate_sigmoid(const SigmoidTable& table, i32 x, i32 beyond) {
    u32 position = x < 0 ? 0 - u32(x) : u32(x), index = min(position >> BITS, 254u);
    i32 low = table.entries[index], high = table.entries[index + 1];
    return position >> BITS < 255 ? (low << BITS) + i32(position % (1 << BITS)) * (high - low) : beyond;
}

INLINE i32 logistic_i16(const SigmoidTable& table, i32 x) {
    i32 value = interpolate_sigmoid<9>(table, x, 0x7fff << 10);
    return ((x >= 0 ? value : (1 << 25) - 1 - value) + (1 << 9)) >> 10;
}

INLINE i32 tanh_i16(const SigmoidTable& table, i32 x) {
    i32 value = interpolate_sigmoid<8>(table, x, 0xffff << 8) - (1 << 23);
    return ((x >= 0 ? value : -1 - value) + (1 << 7)) >> 8;
}
