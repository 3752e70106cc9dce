// Quantised ops on the rows of the last axis. Each gives the bits of the core's `Reference`, whose `quant`
// module explains the fixed point. `Qn` has `n` integer bits in an i32.
// An element is read and written by one thread only, so an output may be its input.
#include "fixed.cuh"
#include "fold.cuh"

// `e^x` for `x` in `-1/4..0`, both in Q0.
INLINE i32 exp_within_a_quarter(i32 x) {
    constexpr i32 EXP_OF_MINUS_EIGHTH = 1895147668, THIRD = 715827883;
    i32 d = x + (1 << 28), d2 = multiply(d, d), d3 = multiply(d2, d), d4 = multiply(d2, d2);
    i32 higher_terms = shift_right(multiply(shift_right(d4, 2) + d3, THIRD) + d2, 1);
    return u32(EXP_OF_MINUS_EIGHTH) + multiply(EXP_OF_MINUS_EIGHTH, d + higher_terms);
}

// `e^x` in Q0, for `x <= 0` in Q5.
INLINE i32 exp_of_negative(i32 x) {
    constexpr i32 QUARTER = 1 << 24, EXP_OF_BIT[] = {1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242};
    i32 remainder = (x & (QUARTER - 1)) - QUARTER, quarters = (remainder - x) >> 24;
    i32 result = exp_within_a_quarter(remainder * 32);
    UNROLL for (u32 bit = 0; bit < 7; bit++) {
        if (quarters >> bit & 1) result = multiply(result, EXP_OF_BIT[bit]);
    }
    return x == 0 ? I32_MAX : result;
}

// `ln(x)` in Q5, for `x >= 1` in Q12.
INLINE i32 logarithm(i32 x) {
    constexpr i32 LN_2 = 1488522236, FOURTH_ROOT_OF_HALF = 1805811301, ALPHA[] = {117049297, 127690142, 1057819769, 638450708};
    i32 zeros = __clz(x), scaled_zeros = __clz(multiply(x, ROOT_OF_HALF));
    i32 fraction = min(doubled(multiply(doubled(x, zeros - 1), ROOT_OF_HALF), 1), doubled(x, scaled_zeros - 1));
    i32 quarters = max(49 - 4 * zeros, 51 - 4 * scaled_zeros);

    i32 mean = (u32(fraction) + FOURTH_ROOT_OF_HALF + 1) / 2, distance = (fraction - FOURTH_ROOT_OF_HALF) * 2;
    i32 square = multiply(distance, distance);
    i32 numerator = multiply(distance, fraction) + multiply(multiply(distance, square), ALPHA[0]);
    i32 excess = multiply(mean, ALPHA[2] + distance + multiply(ALPHA[1], square)) + multiply(ALPHA[3], distance);
    i32 quotient = multiply(shift_right(numerator, 6), reciprocal_of_one_plus(excess));
    return doubled(multiply(quarters * (1 << 23), LN_2) + quotient, 1);
}

// Gives every member of a team the merger of `term` of each quantised value in its row.
template <class X, class Op, class Total, class Merge, class Term>
INLINE Total fold_row(const Share<2, Op>& share, Total identity, Merge merge, Term term) {
    return share.template fold<WIDTH<X>>(identity, merge, [&](Each<Run, 2> at) {
        return [&, x = at[1].load<X>()](u32 i) { return term(x[i]); };
    });
}

template <class X, class Op> INLINE i32 peak_of(const Share<2, Op>& share) {
    return fold_row<X>(share, -32768, Greater(), [](i32 q) { return q; });
}

// Writes `result` of each quantised value in this thread's share.
template <class X, class Y, class Op, class F> INLINE void map_row(const Share<2, Op>& share, F result) {
    share.for_each([&](Each<Run, 2> at) {
        auto x = at[1].load<X>();
        at[0].store(Packet<Y, WIDTH<X>>::of([&](u32 i) { return Y(result(x[i])); }));
    });
}

// The softmax of int8

struct Softmax {
    Multiplier to_exponent;
    i32 radius, unused;
};

using Softmaxes = Lines<2, Softmax>;

static_assert(sizeof(Softmaxes) == 424);

// The integer bits of the sum of exponentials.
constexpr u32 SUM_BITS = 12;

// Those of one row. The whole block must construct them. A sum that overflows is halved to fit if `HALVES`, and
// else saturates.
template <bool HALVES> struct Exponentials {
    // In Q0, by a quantised value's distance below the peak.
    const i32* table;
    i32 peak, sum, halvings = 0;

    INLINE Exponentials(const Share<2, Softmax>& share) {
        constexpr u32 VALUES = 256;
        __shared__ i32 exponentials[VALUES];
        Softmax op = share.lines.op;
        ROLLED for (i32 below = threadIdx.x; below < VALUES; below += blockDim.x) {
            exponentials[below] = below > op.radius ? 0 : exp_of_negative(op.to_exponent.apply(-below));
        }
        __syncthreads();
        table = exponentials;
        peak = peak_of<i8>(share);
        auto term = [&](i32 q) { return (u32(of(q)) + (1 << SUM_BITS >> 1)) >> SUM_BITS; };
        if constexpr (HALVES) {
            u64 whole = fold_row<i8>(share, u64(0), Plus(), [&](i32 q) { return u64(term(q)); });
            halvings = max(33 - __clzll(whole), 0);
            sum = whole >> halvings;
        } else {
            sum = fold_row<i8>(share, 0, SaturatingPlus(), [&](i32 q) { return i32(term(q)); });
        }
    }

    INLINE i32 of(i32 q) const { return table[u8(peak - q)]; }
};

template <class Y> INLINE void softmax_of_int8(const Softmaxes& lines) {
    constexpr i32 BITS = 8 * sizeof(Y), HALF = 1 << BITS >> 1;
    Share share(lines);
    Exponentials<SAME<Y, i16>> row(share);
    if (!share.has_line) return;

    // The peak alone adds 1, so the sum is (1 + fraction) * 2^doublings.
    u32 zeros = __clz(row.sum), doublings = SUM_BITS - zeros + row.halvings, to_steps = doublings + 31 - BITS;
    i32 reciprocal = to_steps < 32 ? reciprocal_of_one_plus(u32(row.sum) << zeros & I32_MAX) : 0;
    map_row<i8, Y>(share, [&](i32 q) {
        return min(shift_right(multiply(reciprocal, row.of(q)), to_steps % 32) - HALF, HALF - 1);
    });
}

KERNEL(MAX_THREADS) softmax_i8(const Softmaxes lines) { softmax_of_int8<i8>(lines); }
KERNEL(MAX_THREADS) softmax_i8_to_i16(const Softmaxes lines) { softmax_of_int8<i16>(lines); }

KERNEL(MAX_THREADS) log_softmax_i8(const Softmaxes lines) {
    // From Q5 to the output's 16ths.
    constexpr u32 TO_STEPS = 22;
    // In Q5.
    constexpr i32 LN_2 = 46516320;
    Share share(lines);
    Exponentials<true> row(share);
    if (!share.has_line) return;

    Softmax op = lines.op;
    i32 log_of_sum = logarithm(row.sum) + LN_2 * row.halvings;
    map_row<i8, i8>(share, [&](i32 q) {
        i32 steps = shift_right(saturated(i64(op.to_exponent.apply(q - row.peak)) - log_of_sum), TO_STEPS);
        return row.peak - q > op.radius ? -128 : OutputRange{127, -128, 127}.of(steps);
    });
}

// The softmax of int16

// Each table has one element of padding.
struct TabledSoftmax {
    Multiplier to_exponent;
    i32 radius, unused;
    i16 exponential[514], reciprocal[514];
};

static_assert(sizeof(Lines<2, TabledSoftmax>) == 2480);

INLINE i32 interpolate(const i16* ends, i32 x) {
    u32 place = min(max(x, -32768), 32767) + 32768;
    i32 start = ends[place / 128], end = ends[place / 128 + 1];
    return start + (((end - start) * i32(place % 128) + 64) >> 7);
}

KERNEL(MAX_THREADS) softmax_i16(const Lines<2, TabledSoftmax> lines) {
    constexpr u32 ENDS = 513;
    // A warp reads shared memory at many places at once, and parameters at only one.
    __shared__ i16 exponentials[ENDS];
    ROLLED for (u32 i = threadIdx.x; i < ENDS; i += blockDim.x) exponentials[i] = lines.op.exponential[i];
    __syncthreads();

    Share share(lines);
    i32 peak = peak_of<i16>(share), radius = lines.op.radius;
    Multiplier to_exponent = lines.op.to_exponent;
    auto exponential = [&](i32 q) { return interpolate(exponentials, to_exponent.apply(max(q - peak, -radius)) + 32767); };
    i32 sum = fold_row<i16>(share, 0, SaturatingPlus(), exponential);
    if (!share.has_line) return;

    u32 bits = 31 - __clz(sum | 1);
    i32 reciprocal = interpolate(lines.op.reciprocal, shift_right(sum << (30 - bits), 14) - (3 << 15));
    map_row<i16, i16>(share, [&](i32 q) { return min(shift_right(exponential(q) * reciprocal, bits), 32767); });
}

// L2 normalisation

struct L2Normalize {
    i32 zero_point, unused;
};

template <class T> INLINE void l2_normalize(const Lines<2, L2Normalize>& lines) {
    constexpr i32 OUTPUT_BITS = 7;
    Share share(lines);
    i32 zero_point = lines.op.zero_point;
    Multiplier root = inverse_root(fold_row<T>(share, 0, SaturatingPlus(), [&](i32 q) {
        return (q - zero_point) * (q - zero_point);
    }));
    // Uint8 is scaled up before the product, and int8 within it.
    i32 lowest = SAME<T, u8> ? 0 : -128, early_bits = SAME<T, u8> ? OUTPUT_BITS : 0;
    OutputRange range = {lowest + 128, lowest, lowest + 255};
    root.exponent += OUTPUT_BITS - early_bits;
    map_row<T, T>(share, [&](i32 q) { return range.of(root.apply((q - zero_point) * (1 << early_bits))); });
}

KERNEL(MAX_THREADS) l2_normalize_i8(const Lines<2, L2Normalize> lines) { l2_normalize<i8>(lines); }
KERNEL(MAX_THREADS) l2_normalize_u8(const Lines<2, L2Normalize> lines) { l2_normalize<u8>(lines); }
