// Reductions, searches and contractions. Operands 1 and 2 are the inputs.
#include "finite_peak.cuh"
#include "fold_split.cuh"
#include "several.cuh"

constexpr i64 LOWEST_I64 = ~0x7fffffffffffffff;

enum Reduce : u32 { SUM, MEAN, MIN, MAX };

struct Fold {
    OverflowWatch watch;
    // The bytes between the results of a packet of columns.
    i64 column_step;
    Reduce reduce;
    Type output;
    u32 count, unused;

    template <class X> INLINE void write(u64 address, X result) const {
        store_as(output, address, result);
        if (output != F16) return;
        FinitePeak peak;
        peak.note(result);
        peak.report(watch);
    }
};

using Folds = SplitLines<3, Fold>;

static_assert(sizeof(Folds) == 592);

// The core's `Number::Wide`, and the type that sums it with wrapping.
template <class T> struct Sums { using Value = i64; using Total = u64; };
template <> struct Sums<i8> { using Value = i32; using Total = u32; };
template <> struct Sums<u8> : Sums<i8> {};
template <> struct Sums<f32> { using Value = f32; using Total = f32; };
template <> struct Sums<f16> : Sums<f32> {};

INLINE f32 mean(f32 sum, u32 count) { return sum / count; }
INLINE i32 mean(i32 sum, u32 count) { return count ? sum / i32(count) : 0; }
INLINE i64 mean(i64 sum, u32 count) { return count ? sum / count : 0; }

template <class T> INLINE void sum(const Folds& folds) {
    using Total = typename Sums<T>::Total;
    SplitShare share(folds);
    typename Sums<T>::Value sum = share.template fold<WIDTH<T>>(Total(0), Plus(), [](Each<Run, 3> at) {
        return [x = at[1].load<T>()](u32 i) { return Total(widen(x[i])); };
    });
    const Fold& op = folds.lines.op;
    if (share.leads()) op.write(share.start[0], op.reduce == MEAN ? mean(sum, op.count) : sum);
}

// For sums of floats across dense rows, such as a global average. A line's elements are whole, aligned packets of columns.
template <class T> INLINE void sum_columns(const Folds& folds) {
    using Columns = Several<f32, WIDTH<T>>;
    SplitShare share(folds);
    Columns sums = share.template fold<1>(Columns{}, Plus(), [](Each<Run, 3> at) {
        return [x = load_several<T, WIDTH<T>>(opaque(at[1].address))](u32) { return x; };
    });
    const Fold& op = folds.lines.op;
    if (!share.leads()) return;
    UNROLL for (u32 i = 0; i < WIDTH<T>; i++) {
        op.write(share.start[0] + i * op.column_step, op.reduce == MEAN ? mean(sums[i], op.count) : sums[i]);
    }
}

template <class T> INLINE void products(const Folds& folds) {
    using Total = typename Sums<T>::Total;
    SplitShare share(folds);
    typename Sums<T>::Value sum = share.template fold<WIDTH<T>>(Total(0), Plus(), [](Each<Run, 3> at) {
        Packet<T> a = at[1].load<T>(), b = at[2].load<T>();
        return [=](u32 i) { return Total(widen(a[i])) * Total(widen(b[i])); };
    });
    if (share.leads()) folds.lines.op.write(share.start[0], sum);
}

// Ranks values as integers, so that the wanted one ranks highest and NaN higher still.
struct Ranking {
    static constexpr i32 HIGHEST = 0x7fffffff, LOWEST = ~HIGHEST;
    i32 reversal;

    INLINE Ranking(Reduce reduce) : reversal(reduce == MIN ? -1 : 0) {}

    INLINE i32 rank(i32 x) const { return x ^ reversal; }
    INLINE i32 rank(f32 x) const { return x != x ? HIGHEST : rank(in_order(__float_as_int(x))); }

    template <class W> INLINE W value(i32 rank) const {
        return reinterpret<W>(SAME<W, f32> ? in_order(rank ^ reversal) : rank ^ reversal);
    }

    // Between a float's bits and an integer that sorts as it does, either way.
    static INLINE i32 in_order(i32 bits) { return bits ^ (bits >> 31 & HIGHEST); }
};

template <class T> INLINE void extreme(const Folds& folds) {
    SplitShare share(folds);
    Ranking ranking(folds.lines.op.reduce);
    i32 best = share.template fold<WIDTH<T>>(Ranking::LOWEST, Greater(), [&](Each<Run, 3> at) {
        return [&, x = at[1].load<T>()](u32 i) { return ranking.rank(widen(x[i])); };
    });
    if (share.leads()) folds.lines.op.write(share.start[0], ranking.value<Wide<T>>(best));
}

// Operand 2 is not in memory: its addresses are the elements' positions.
template <class T> INLINE void find(const Folds& folds) {
    SplitShare share(folds);
    Ranking ranking(folds.lines.op.reduce);
    i64 best = share.template fold<WIDTH<T>>(LOWEST_I64, Greater(), [&](Each<Run, 3> at) {
        return [&, x = at[1].load<T>(), positions = at[2]](u32 i) {
            // Adding zero makes the two zeros equal. Among equal ranks, the low word favours the first.
            u64 rank = ranking.rank(widen(x[i]) + 0);
            return i64(rank << 32 | ~u32(positions.address + i * positions.step));
        };
    });
    if (share.leads()) store_as(folds.lines.op.output, share.start[0], i32(~best));
}

// An i64 is its own rank, once it is complemented for a minimum.
template <> INLINE void extreme<i64>(const Folds& folds) {
    SplitShare share(folds);
    i64 reversal = Ranking(folds.lines.op.reduce).reversal;
    i64 best = share.fold<WIDTH<i64>>(LOWEST_I64, Greater(), [&](Each<Run, 3> at) {
        return [&, x = at[1].load<i64>()](u32 i) { return x[i] ^ reversal; };
    });
    if (share.leads()) folds.lines.op.write(share.start[0], best ^ reversal);
}

// Such a rank leaves no room for a position.
struct Candidate {
    i64 rank;
    u64 position;
};

template <> INLINE void find<i64>(const Folds& folds) {
    SplitShare share(folds);
    i64 reversal = Ranking(folds.lines.op.reduce).reversal;
    auto better = [](Candidate a, Candidate b) {
        bool is_first = a.rank == b.rank ? a.position < b.position : a.rank > b.rank;
        return Candidate{is_first ? a.rank : b.rank, is_first ? a.position : b.position};
    };
    Candidate best = share.fold<WIDTH<i64>>(Candidate{LOWEST_I64, ~0ull}, better, [&](Each<Run, 3> at) {
        return [&, x = at[1].load<i64>(), positions = at[2]](u32 i) {
            return Candidate{x[i] ^ reversal, positions.address + i * positions.step};
        };
    });
    if (share.leads()) store_as(folds.lines.op.output, share.start[0], i32(best.position));
}

#define FOLD(function, T) \
    KERNEL(SPLIT_THREADS) function##_##T(const Folds folds) { function<T>(folds); }
#define NUMBER(T) FOLD(sum, T) FOLD(products, T) FOLD(extreme, T) FOLD(find, T)

NUMBER(i8) NUMBER(u8) NUMBER(i16) NUMBER(i32) NUMBER(f16) NUMBER(f32)
FOLD(sum, i64) FOLD(extreme, i64) FOLD(find, i64) FOLD(find, boolean)
FOLD(sum_columns, f16) FOLD(sum_columns, f32)
