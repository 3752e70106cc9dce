// Average and max pooling. A team of threads shares the window of one piece of a pixel.
#include "combine.cuh"
#include "pixels.cuh"
#include "team.cuh"

constexpr u32 THREADS = 128;

struct Pool {
    Image input, output;
    Axis rows, columns;
    Divisor pieces_of_pixel;
    Teams teams;
    // The low bits of a member's number, which choose its columns of the window. The rest choose its rows.
    u32 column_bits;
    u32 pieces;
    i32 lowest, highest;
    u32 unused;
};

static_assert(sizeof(Pool) == 184);

// Ties round away from zero.
INLINE i32 mean(i32 total, u32 cells) {
    i32 magnitude = ((total < 0 ? 0 - u32(total) : u32(total)) + cells / 2) / max(cells, 1u);
    return total < 0 ? -magnitude : magnitude;
}

INLINE f32 mean(f32 total, u32 cells) { return total / cells; }

INLINE i32 limited(const Pool& op, i32 result) { return min(max(result, op.lowest), op.highest); }
INLINE f32 limited(const Pool&, f32 result) { return result; }

template <class T, u32 N, bool IS_MAX> INLINE void pool(const Pool& op) {
    using Totals = Several<Wide<T>, N>;
    auto merge = [](Totals a, Totals b) {
        return Totals::of([&](u32 i) { return Combine{IS_MAX ? Combine::MAX : Combine::ADD}(a[i], b[i]); });
    };
    Wide<T> least = SAME<Wide<T>, f32> ? reinterpret<Wide<T>>(minus_infinity()) : Wide<T>(op.lowest);
    Totals identity = Totals::of([&](u32) { return IS_MAX ? least : 0; });

    u32 piece = op.teams.team(), image = piece, channel = op.pieces_of_pixel.peel(image) * N;
    u32 x = op.columns.positions.peel(image), y = op.rows.positions.peel(image);
    u32 across = 1 << op.column_bits, down = op.teams.members() >> op.column_bits, left = op.teams.member() % across;
    u32 cells = 0, height = piece < op.pieces ? op.rows.size : 0;
    i32 first_column = op.columns.coordinate(x, left);
    u32 column_step = across * op.columns.dilation;
    u64 start = op.input.at(image, 0, 0, channel) + first_column * op.input.strides[2];
    Totals totals = identity;
    ROLLED for (u32 dy = op.teams.member() >> op.column_bits; dy < height; dy += down) {
        i32 row = op.rows.coordinate(y, dy);
        if (!op.rows.holds(row)) continue;
        u64 from = start + row * op.input.strides[1];
        ROLLED for (u32 dx = left, column = first_column; dx < op.columns.size; dx += across, column += column_step) {
            if (op.columns.holds(column)) totals = merge(totals, load_several<T, N>(from)), cells++;
            from += column_step * op.input.strides[2];
        }
    }
    totals = op.teams.merge<THREADS>(totals, identity, merge);
    if (!IS_MAX) cells = op.teams.merge<THREADS>(cells, 0u, Plus());
    if (piece >= op.pieces || op.teams.member() != 0) return;
    store_several<T, N>(op.output.at(image, y, x, channel), [&](u32 i) {
        return limited(op, IS_MAX ? totals[i] : mean(totals[i], cells));
    });
}

#define POOL(name, IS_MAX, T)                                              \
    KERNEL(THREADS) name##_##T(const Pool op) { pool<T, 1, IS_MAX>(op); } \
    KERNEL(THREADS) name##_packed_##T(const Pool op) { pool<T, PACKED_CHANNELS<T>, IS_MAX>(op); }
#define POOLS(T) POOL(pool_average, false, T) POOL(pool_max, true, T)

POOLS(i8) POOLS(u8) POOLS(i16) POOLS(f16) POOLS(f32)
