// What every product kernel shares: its parameters, its tiles, and how their sums are joined and finished.
//
// A product is `output[batch, row, column] = sum over k of a[batch, row, k] * b[batch, column, k]`. In a
// convolution, rows are output pixels, `k` runs over a window, and batches are groups.
#pragma once
#include "staging.cuh"
#include "ticket.cuh"

// The bytes of depth that one `mma` takes, and of one access to shared memory.
constexpr u32 SUBSTEP = 32, CHUNK = 16;

// Added to any coordinate, it gives one outside the image.
constexpr u32 OUTSIDE = 1u << 31;

// Three axes that count as one.
struct Axes {
    Divisor middle, inner;
    u32 len;

    INLINE Digits digits(u32 index) const {
        u32 last = inner.peel(index), second = middle.peel(index);
        return {index, second, last};
    }

    INLINE bool is_linear() const { return inner.value == len; }
    INLINE i64 offset(u32 index, const i64 (&strides)[3]) const {
        return is_linear() ? index * strides[2] : digits(index).offset(strides);
    }
};

// Strides are in bytes.
struct Matrix {
    u64 pointer;
    i64 batch_strides[3], row_strides[3], depth_strides[3];
    // The bytes of depth that are adjacent and aligned, and so move as one: up to 16.
    u32 unit;
    // Whether neighbouring threads should take neighbouring rows, and not neighbouring depths.
    u32 rows_are_adjacent;
};

struct Product {
    Matrix a, b;
    Epilogue epilogue;
    // For the blocks that share a tile's depth: a count of those that have ended, and where they leave their sums.
    u64 tickets, partial_sums;
    Axes batches, rows, depths;
    Divisor splits, row_tiles, column_tiles;
    // Where `a` has elements, by the last two digits of a row and the first two of a depth.
    Axis window[2];
    // What `a` holds elsewhere, in each byte.
    u32 padding;
    u32 columns, steps_per_split;
    // They are taken off each element of `a` and of `b`. The bias holds the product of the two.
    i32 zero_points[2];
    // Whether `a` is a matrix whose rows are whole, aligned chunks; and whether it is f32, and must be rounded to f16.
    u8 a_is_plain, a_is_f32;
    // Whether `b` is packed weights, which no kernel writes.
    u16 b_is_packed;

    INLINE u64 start(u64 pointer, const i64 (&batch_strides)[3], u32 batch) const {
        return batch == 0 ? pointer : pointer + batches.digits(batch).offset(batch_strides);
    }
};
static_assert(sizeof(Product) == 720, "src/ops/gemm.rs has its twin");

// The part of the output that a block makes, and its share of the depth.
template <class T, u32 ROWS, u32 COLUMNS, u32 STEP> struct Tile {
    u32 index, split, batch, row, column;
    // Where its depth starts, in bytes.
    u32 start, steps;

    // Blocks that run together go down a band of rows, so that the cache holds what they share.
    INLINE Tile(const Product& p) : index(blockIdx.x) {
        constexpr u32 BAND = 8;
        split = p.splits.peel(index), batch = index;
        column = p.column_tiles.peel(batch), row = p.row_tiles.peel(batch);
        if (p.column_tiles.value > BAND && (row | (BAND - 1)) < p.row_tiles.value) {
            u32 in_band = row % BAND * p.column_tiles.value + column;
            row = row / BAND * BAND + in_band % BAND;
            column = in_band / BAND;
        }
        row *= ROWS, column *= COLUMNS;
        start = split * p.steps_per_split * STEP;
        steps = min(p.steps_per_split, (p.depths.len * u32(sizeof(T)) - start + STEP - 1) / STEP);
    }
};

// Where a chunk is in a tile whose rows are `STEP` bytes. Eight rows then share no bank.
template <u32 STEP> INLINE u32 swizzled(u32 row, u32 chunk) {
    constexpr u32 CHUNKS = STEP / CHUNK;
    return row * STEP + (chunk ^ row / (8 / CHUNKS) % CHUNKS) * CHUNK;
}

// The same in a tile of `b` whose rows are depths, as a row-major matrix has them. The eight rows of a block of fragments
// then share no bank. A warp reads f32 from one row at a time.
template <class T, u32 COLUMNS> INLINE u32 swizzled_by_depth(u32 row, u32 chunk) {
    u32 key = SAME<T, i8> ? (row >> 1 & 6) | (row & 1) : SAME<T, f16> ? row % 8 : 0;
    return row * COLUMNS * sizeof(T) + (chunk ^ key) * CHUNK;
}

// A block has four warps, or eight if each would else have more than 64 x 64 sums.
template <u32 ROWS, u32 COLUMNS> constexpr u32 TILE_THREADS = (ROWS * COLUMNS > 128 * 128 ? 8 : 4) * WARP;

template <class T> using Chunk = Choice<SAME<T, f32>, float4, Packet<T>>;

// These add the products of two chunks' elements to `sum`.
INLINE void add_products(i32& sum, Chunk<i8> x, Chunk<i8> y) { EACH(k, 4) sum = dp4a(x.words[k], y.words[k], sum); }
INLINE void add_products(f32& sum, Chunk<f16> x, Chunk<f16> y) { EACH(k, 8) sum = fmaf(widen(x[k]), widen(y[k]), sum); }
INLINE void add_products(f32& sum, Chunk<f32> x, Chunk<f32> y) {
    sum = fmaf(x.w, y.w, fmaf(x.z, y.z, fmaf(x.y, y.y, fmaf(x.x, y.x, sum))));
}

constexpr u32 ONES = 0x01010101;

// Adds the bytes of a chunk of a tile's row. The other side's zero point multiplies such sums.
template <u32 STEP> INLINE void add_bytes(i32& sum, const u8* tile, u32 row, u32 chunk) {
    add_products(sum, *(const Chunk<i8>*)(tile + swizzled<STEP>(row, chunk)), {ONES, ONES, ONES, ONES});
}

// The staged sums of a product's tile.
template <class T, u32 ROWS, u32 COLUMNS, u32 THREADS> struct ProductOutput : StagedTile<T, ROWS, COLUMNS, THREADS> {
    using Base = StagedTile<T, ROWS, COLUMNS, THREADS>;
    using Sum = Wide<T>;

    const Product& p;
    u32 rows;

    template <class Tile> INLINE ProductOutput(const Product& p, const Tile& tile)
        : Base(p.epilogue, tile.batch * p.columns + tile.column, min(p.columns - tile.column, COLUMNS)), p(p),
          rows(min(p.rows.len - tile.row, ROWS)) {}

    template <class Tile> INLINE void finish(const Tile& tile) {
        if (p.splits.value > 1 && !join(tile.index, tile.split)) return;
        auto start = [&](const Image& image) {
            return p.start(image.pointer, image.batch_strides, tile.batch) + tile.column * image.column_stride;
        };
        auto offset = [&](const Image& image, u32 row) { return p.rows.offset(tile.row + row, image.row_strides); };
        Base::finish(rows, [](u32) { return true; }, start, offset);
    }

    // Each block of a tile leaves its sums in global memory. The last to arrive adds them all, always in the same order,
    // and alone goes on.
    INLINE bool join(u32 tile, u32 split) const {
        constexpr u32 TILE_BYTES = ROWS * COLUMNS * sizeof(Sum);
        u64 first = p.partial_sums + tile * p.splits.value * TILE_BYTES + this->column * sizeof(Sum);
        auto place = [&](u32 split, u32 row) { return first + (split * TILE_BYTES + row * COLUMNS * u32(sizeof(Sum))); };
        this->each_own_row(rows, [&](u32 row) { global<typename Base::Sums>(place(split, row)) = this->own(row); });
        if (!arrives_last(p.tickets + tile * sizeof(u32), p.splits.value, (u32&)Base::at(ROWS, COLUMNS))) return false;
        this->each_own_row(rows, [&](u32 row) {
            Sum totals[Base::WIDTH] = {};
            _Pragma("unroll 4") for (u32 other = 0; other < p.splits.value; other++) {
                EACH(half, 2) {
                    u32 words[4];
                    asm volatile("ld.global.cg.v4.u32 {%0, %1, %2, %3}, [%4];"
                                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                                 : "l"(place(other, row) + half * CHUNK) : "memory");
                    EACH(i, 4) {
                        Sum& total = totals[4 * half + i];
                        if constexpr (SAME<Sum, f32>) total += __uint_as_float(words[i]);
                        else total = total + words[i];
                    }
                }
            }
            this->own(row) = Base::Sums::of([&](u32 i) { return totals[i]; });
        });
        return true;
    }
};
