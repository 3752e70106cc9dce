// Teams of threads that merge their values in an order that never varies. `Teams` has a twin in src/ops/teams.rs.
#pragma once
#include "packet.cuh"

constexpr u32 MAX_THREADS = 1024;

struct Plus {
    template <class T> INLINE T operator()(T a, T b) const { return a + b; }
};

// It passes over NaN.
struct Greater {
    template <class T> INLINE T operator()(T a, T b) const { return max(a, b); }
};

INLINE f32 minus_infinity() { return __uint_as_float(0xff800000); }

// `e^x` in two instructions, with a relative error of about `2 + |x|` epsilons.
INLINE f32 quick_exp(f32 x) {
    f32 y;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x * 1.44269504f));
    return y;
}

// What the lane `distance` away, by exclusive or, passes.
template <class T> INLINE T exchange(T value, u32 distance) {
    u32 words[sizeof(T) / 4];
    memcpy(words, &value, sizeof(T));
    UNROLL for (u32& word : words) word = __shfl_xor_sync(ALL_LANES, word, distance);
    memcpy(&value, words, sizeof(T));
    return value;
}

// Cut into words as above, these would go by way of the stack.
INLINE i64 exchange(i64 value, u32 distance) { return __shfl_xor_sync(ALL_LANES, value, distance); }
INLINE u64 exchange(u64 value, u32 distance) { return __shfl_xor_sync(ALL_LANES, value, distance); }

// Merges among the lanes whose numbers differ only in the bits from `nearest` up to, but not including, `end`.
template <class T, class Merge> INLINE T merge_lanes(T value, Merge merge, u32 nearest, u32 end) {
    UNROLL for (u32 distance = nearest; distance < (end < WARP ? end : WARP); distance *= 2) {
        value = merge(value, exchange(value, distance));
    }
    return value;
}

// A thread's number in its block is, from the low bits up: its team among adjacent ones, its place in the team, and
// the rest of its team's number. At most a warp of teams are adjacent.
struct Teams {
    u32 adjacent_bits, member_bits;

    INLINE u32 members() const { return 1 << member_bits; }
    INLINE u32 member() const { return (threadIdx.x >> adjacent_bits) % members(); }
    INLINE u32 per_block() const { return blockDim.x >> member_bits; }

    // This thread's team, counted through all blocks.
    INLINE u32 team(u32 block = blockIdx.x) const {
        u32 rest = threadIdx.x >> adjacent_bits >> member_bits;
        return block * per_block() + (rest << adjacent_bits) + threadIdx.x % (1 << adjacent_bits);
    }

    // Gives every member the merger of all their values. The whole block must call this, and `merge` must commute.
    template <u32 THREADS = MAX_THREADS, class T, class Merge> INLINE T merge(T value, T identity, Merge merge) const {
        __shared__ T values[THREADS];
        u32 adjacent = 1 << adjacent_bits, span = adjacent << member_bits;
        value = merge_lanes(value, merge, adjacent, span);
        if (span <= WARP) return value;

        __syncthreads();
        u32 first = threadIdx.x & -span, lane = threadIdx.x % WARP, warp = (threadIdx.x - first) / WARP;
        if (lane < adjacent) values[first + warp * adjacent + lane] = value;
        __syncthreads();
        value = identity;
        ROLLED for (u32 i = lane; i < span / WARP * adjacent; i += WARP) value = merge(value, values[first + i]);
        return merge_lanes(value, merge, adjacent, WARP);
    }
};
