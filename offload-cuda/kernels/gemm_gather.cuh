// The product kernel for any strides and windows: a block gathers 64 rows of each operand into shared
// memory, a step of depth at a time, and an engine multiplies them.
#pragma once
#include "gemm.cuh"

constexpr u32 SIDE = 64, STEP = 128, TILE_BYTES = SIDE * STEP;

// Where a row starts, or how far into a row a depth is: in memory, and in the window's coordinates.
struct alignas(16) Place {
    i64 offset;
    u32 y, x;
};

// What moves `BYTES` at once, and that many copies of a byte that fills a word.
template <u32 BYTES> struct UnitOf;
template <> struct UnitOf<16> { static INLINE uint4 repeat(u32 x) { return {x, x, x, x}; } };
template <> struct UnitOf<8> { static INLINE uint2 repeat(u32 x) { return {x, x}; } };
template <> struct UnitOf<4> { static INLINE u32 repeat(u32 x) { return x; } };
template <> struct UnitOf<2> { static INLINE u16 repeat(u32 x) { return x; } };
template <> struct UnitOf<1> { static INLINE u8 repeat(u32 x) { return x; } };

// Fills one operand's tiles. Only `a` has a window.
template <class T, class Engine, bool WINDOWED> struct Gatherer {
    const Product& p;
    const Matrix& matrix;
    Place* rows;
    // Of what this thread has rounded to f16.
    FinitePeak& peak;

    // Threads below `SIDE` each place a row.
    INLINE void place_row(const Tile<T, SIDE, SIDE, STEP>& tile, u32 thread) const {
        u32 row = (WINDOWED ? tile.row : tile.column) + thread;
        Digits at = WINDOWED ? p.rows.digits(row) : Digits{0, 0, row};
        Place place = {i64(p.start(matrix.pointer, matrix.batch_strides, tile.batch)) + at.offset(matrix.row_strides)};
        if (WINDOWED) place.y = p.window[0].coordinate(at.middle, 0), place.x = p.window[1].coordinate(at.inner, 0);
        if (row >= (WINDOWED ? p.rows.len : p.columns)) place.y = OUTSIDE;
        rows[thread] = place;
    }

    // Fills the first `width` bytes of each row, a power of two, from byte `start` of the depth on.
    INLINE void fill(u8* tile, u32 start, u32 width) const {
        if (matrix.unit == 16) fill_by<16>(tile, start, width);
        else if (matrix.unit == 8 && sizeof(T) == 1) fill_by<8>(tile, start, width);
        else if (matrix.unit >= 4 && sizeof(T) < 4) fill_by<4>(tile, start, width);
        else if (matrix.rows_are_adjacent) fill_across(tile, start, width);
        else fill_by<sizeof(T)>(tile, start, width);
    }

    // A thread keeps to one depth.
    template <u32 UNIT> INLINE void fill_by(u8* tile, u32 start, u32 width) const {
        u32 shift = 31 - __clz(width), first = threadIdx.x * UNIT, byte = first & (width - 1);
        u32 stride = Engine::THREADS * UNIT >> shift;
        Place depth = place_depth(start + byte);
        ROLLED for (u32 row = first >> shift; row < SIDE; row += BATCH * stride) {
            move<UNIT>(tile, [&](u32 i) { return Move{row + i * stride, byte, depth}; });
        }
    }

    // A thread keeps to one row.
    INLINE void fill_across(u8* tile, u32 start, u32 width) const {
        constexpr u32 STRIDE = Engine::THREADS / SIDE * sizeof(T);
        ROLLED for (u32 byte = threadIdx.x / SIDE * sizeof(T); byte < width; byte += BATCH * STRIDE) {
            move<sizeof(T)>(tile, [&](u32 i) {
                return Move{threadIdx.x % SIDE, byte + i * STRIDE, place_depth(start + byte + i * STRIDE)};
            });
        }
    }

    static constexpr u32 BATCH = 4;

    struct Move {
        u32 row, byte;
        Place depth;
    };

    // Every load of a batch starts before any is waited for.
    template <u32 UNIT, class F> INLINE void move(u8* tile, F nth) const {
        using Unit = decltype(UnitOf<UNIT>::repeat(0));
        constexpr bool DIRECT = Engine::COPIES_IN_BACKGROUND && UNIT >= 4;
        Unit units[BATCH], *targets[BATCH];
        UNROLL for (u32 i = 0; i < BATCH; i++) {
            Move move = nth(i);
            targets[i] = (Unit*)(tile + swizzled<STEP>(move.row, move.byte / CHUNK) + move.byte % CHUNK);
            units[i] = UnitOf<UNIT>::repeat(WINDOWED && move.depth.y != OUTSIDE ? p.padding : 0);
            if (move.row >= SIDE) continue;
            Place row = rows[move.row];
            u64 source = row.offset + move.depth.offset;
            if (!holds(row, move.depth)) {
                if (DIRECT) *targets[i] = units[i];
            } else if constexpr (DIRECT) Engine::template copy<UNIT>(targets[i], source);
            else if constexpr (WINDOWED && SAME<T, f16> && UNIT == sizeof(T)) units[i] = load_half(source);
            else units[i] = global<Unit>(source);
        }
        UNROLL for (u32 i = 0; i < BATCH; i++) {
            if (!DIRECT && nth(i).row < SIDE) *targets[i] = units[i];
        }
    }

    INLINE u16 load_half(u64 source) const {
        if (!p.a_is_f32) return global<u16>(source);
        f32 x = global<f32>(source);
        peak.note(x);
        return to_f16(x).bits;
    }

    INLINE Place place_depth(u32 byte) const {
        u32 k = byte / sizeof(T);
        Digits at = p.depths.digits(k);
        u32 y = k >= p.depths.len ? OUTSIDE : WINDOWED ? at.outer * p.window[0].dilation : 0;
        return {at.offset(matrix.depth_strides), y, at.middle * p.window[1].dilation};
    }

    INLINE bool holds(Place row, Place depth) const {
        if (row.y == OUTSIDE || depth.y == OUTSIDE) return false;
        return !WINDOWED || (p.window[0].holds(row.y + depth.y) && p.window[1].holds(row.x + depth.x));
    }
};

// Shared memory holds the places of both operands' rows, and then a pair of tiles for each stage in use.
template <class T, class Engine> INLINE void gathered_product(const Product& p) {
    Tile<T, SIDE, SIDE, STEP> tile(p);
    using Output = ProductOutput<T, SIDE, SIDE, Engine::THREADS>;
    Output output(p, tile);
    Place* places = (Place*)shared_bytes();
    FinitePeak peak;
    Gatherer<T, Engine, true> a = {p, p.a, places, peak};
    Gatherer<T, Engine, false> b = {p, p.b, places + SIDE, peak};
    if (threadIdx.x < SIDE) a.place_row(tile, threadIdx.x);
    else if (threadIdx.x < 2 * SIDE) b.place_row(tile, threadIdx.x - SIDE);
    auto stage = [&](u32 step) { return (u8*)(places + 2 * SIDE) + step % Engine::STAGES * 2 * TILE_BYTES; };

    Engine engine;
    // With zero points, a thread also sums a row of `a` or of `b`.
    bool has_zero_points = SAME<T, i8> && (p.zero_points[0] | p.zero_points[1]) != 0;
    i32 steps = tile.steps, row_sum = 0;
    auto width = [&](u32 step) {
        u32 left = p.depths.len * sizeof(T) - tile.start - step * STEP;
        return left > STEP / 2 ? STEP : left > SUBSTEP ? STEP / 2 : SUBSTEP;
    };
    ROLLED for (i32 step = 1 - Engine::STAGES; step < steps; step++) {
        Engine::await_oldest_copies();
        __syncthreads();
        i32 ahead = step + Engine::STAGES - 1;
        if (ahead < steps) {
            a.fill(stage(ahead), tile.start + ahead * STEP, width(ahead));
            b.fill(stage(ahead) + TILE_BYTES, tile.start + ahead * STEP, width(ahead));
        }
        Engine::commit_copies();
        if (step < 0) continue;
        engine.accumulate(stage(step), width(step));
        if (has_zero_points && threadIdx.x < 2 * SIDE) {
            ROLLED for (u32 chunk = 0; chunk < width(step) / CHUNK; chunk++) add_bytes<STEP>(row_sum, stage(step), threadIdx.x, chunk);
        }
    }
    if constexpr (SAME<T, f16>) peak.report(p.epilogue.watch);

    __syncthreads();
    engine.template stage<Output>();
    output.load_records();
    if (has_zero_points && threadIdx.x < 2 * SIDE) {
        if (threadIdx.x < SIDE) Output::at(threadIdx.x, SIDE) = u32(row_sum) * -p.zero_points[1];
        else Output::at(SIDE, threadIdx.x - SIDE) = u32(row_sum) * -p.zero_points[0];
    }
    __syncthreads();
    if (has_zero_points) output.template add_zero_point_terms<true>(output.rows);
    output.finish(tile);
}
