// Quantised sums and means. Each gives the bits of the core's `Reference`.
#include "fold_split.cuh"
#include "overflow.cuh"

struct Sum {
    i64 start;
    Multiplier multiplier;
    OutputRange range;
    u32 unused;
};

using Sums = SplitLines<2, Sum>;

static_assert(sizeof(Sums) == 472);

INLINE i32 scaled(Multiplier multiplier, u32 total) { return multiplier.apply(total); }
INLINE i32 scaled(Multiplier multiplier, u64 total) { return apply_saturating(multiplier, total); }

template <class T, class Total> INLINE void quantized_sum(const Sums& sums) {
    SplitShare share(sums);
    Total total = share.template fold<WIDTH<T>>(Total(0), Plus(), [](Each<Run, 2> at) {
        return [x = at[1].load<T>()](u32 i) { return Total(x[i]); };
    });
    Sum op = sums.lines.op;
    if (share.leads()) global<T>(share.start[0]) = op.range.of(scaled(op.multiplier, Total(op.start) + total));
}

KERNEL(SPLIT_THREADS) quantized_sum_i8(const Sums sums) { quantized_sum<i8, u32>(sums); }
KERNEL(SPLIT_THREADS) quantized_sum_i16(const Sums sums) { quantized_sum<i16, u32>(sums); }
KERNEL(SPLIT_THREADS) quantized_sum_saturating_i8(const Sums sums) { quantized_sum<i8, u64>(sums); }
KERNEL(SPLIT_THREADS) quantized_sum_saturating_i16(const Sums sums) { quantized_sum<i16, u64>(sums); }
