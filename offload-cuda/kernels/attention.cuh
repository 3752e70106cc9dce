// What the attention kernels share. `Attention` has a twin in src/ops/attention.rs.
//
// No kernel stores all the scores. Weights are relative to the greatest score so far, its peak, so what has been
// summed shrinks whenever that rises. A NaN that the peak misses still reaches every result through the total.
#pragma once
#include "team.cuh"
#include "walk.cuh"

constexpr u32 OUTPUT = 0, QUERY = 1, KEY = 2, VALUE = 3, MASK = 4, OPERANDS = 5;

// A finite first peak gives a score of minus infinity the weight 0, and not NaN.
constexpr f32 FIRST_PEAK = -3.40282347e38f;

enum Mask : u32 { NO_MASK, ANY_MASK, MASK_IN_ALIGNED_PAIRS };

struct Attention {
    Walk<OPERANDS> heads;
    Each<u64, OPERANDS> addresses;
    // The bytes between the rows, and between the columns, of each operand's matrix.
    i64 strides[OPERANDS][2];
    // Where the blocks that share a query's keys meet.
    u64 tickets, totals;
    // A head's output is cut into bands of queries, and those into strips: of columns, or in decoding of keys. A block
    // has one strip.
    Divisor bands, strips;
    u32 queries, keys, depth, width, first_visible;
    Mask mask;
    f32 scale;
    Type type;

    // How many keys a query sees.
    INLINE u32 visible(u32 query) const { return min(first_visible + query, keys); }
};

static_assert(sizeof(Attention) == 512);

// A block's share of the work.
struct Head {
    const Attention& op;
    Each<u64, OPERANDS> start;
    u32 band, strip;

    INLINE Head(const Attention& op) : op(op) {
        u32 index = blockIdx.x;
        strip = op.strips.peel(index);
        // Later queries of a causal head see more keys, so they start first.
        band = op.bands.value - 1 - op.bands.peel(index);
        start = op.heads.advance(op.addresses, index);
    }

    INLINE u64 at(u32 operand, u32 row, u32 column = 0) const {
        return start[operand] + row * op.strides[operand][0] + column * op.strides[operand][1];
    }

    INLINE f32 score(f32 product, u32 query, u32 key) const {
        return product * op.scale + (op.mask != NO_MASK ? global<f32>(at(MASK, query, key)) : 0);
    }
};

// The peak comes off first, since the least float, a common mask, would overflow if it were scaled.
INLINE f32 weight(f32 score, f32 peak) { return quick_exp(score - peak); }

// What makes weights with this total into probabilities.
INLINE f32 normalizer(f32 total) { return total == 0 ? 0 : 1 / total; }
