// The product of two matrices of quantised values. A team of threads shares each output's sum.
#include "fold.cuh"
#include "overflow.cuh"

struct Matmul {
    Multiplier multiplier;
    OutputRange range;
    i32 zero_points[2];
    u32 rounds_twice;
};

using Products = Lines<3, Matmul>;

static_assert(sizeof(Products) == 552);

template <bool SATURATES, class Total> INLINE i32 steps(const Matmul& op, Total total) {
    if (!SATURATES) return SAME<Total, u32> ? op.multiplier.apply(total) : i32(apply_wide(op.multiplier, total));
    return op.rounds_twice ? apply_saturating(op.multiplier, total) : apply_wide_saturating(op.multiplier, total);
}

template <class T, class Total, bool SATURATES = false> INLINE void matmul(const Products& products) {
    Share share(products);
    Matmul op = products.op;
    Total total = share.template fold<WIDTH<T>>(Total(0), Plus(), [&](Each<Run, 3> at) {
        return [&, a = at[1].load<T>(), b = at[2].load<T>()](u32 i) {
            return Total((a[i] - op.zero_points[0]) * (b[i] - op.zero_points[1]));
        };
    });
    if (share.leads()) global<T>(share.start[0]) = op.range.of(steps<SATURATES>(op, total));
}

KERNEL(MAX_THREADS) quantized_matmul_i8(const Products products) { matmul<i8, u32>(products); }
KERNEL(MAX_THREADS, 1) quantized_matmul_i16(const Products products) { matmul<i16, u64>(products); }
KERNEL(MAX_THREADS, 1) quantized_matmul_saturating_i8(const Products products) { matmul<i8, u64, true>(products); }
KERNEL(MAX_THREADS, 1) quantized_matmul_saturating_i16(const Products products) { matmul<i16, u64, true>(products); }
