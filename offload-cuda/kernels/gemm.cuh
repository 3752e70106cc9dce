// What every product kernel shares: its parameters, and how a tile of sums becomes output.
//
// A product is `output[batch, row, column] = sum over k of a[batch, row, k] * b[batch, column, k]`. In a
// convolution, rows are output pixels, `k` runs over a window, and batches are groups.
#pragma once
#include "packet.cuh"

// The bytes of depth that a tile takes at a time, and that one `mma` takes.
constexpr u32 STEP = 128, SUBSTEP = 32;
// The bytes of one access to shared memory.
constexpr u32 CHUNK = 16;

extern __shared__ uint4 shared_chunks[];
INLINE u8* shared_bytes() { return (u8*)shared_chunks; }

// An index on three axes.
struct Digits {
    u32 outer, middle, inner;

    INLINE i64 offset(const i64 (&strides)[3]) const {
        return outer * strides[0] + middle * strides[1] + inner * strides[2];
    }
};

// Three axes that count as one.
struct Axes {
    Divisor middle, inner;
    u32 len;

    INLINE Digits digits(u32 index) const {
        u32 last = inner.peel(index), second = middle.peel(index);
        return {index, second, last};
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
    u64 output;
    i64 output_batch_strides[3], output_row_strides[3], output_column_stride;
    // Null, or for each channel: an f32 bias, or an i32 bias with its mantissa and exponent `record_pitch` apart.
    u64 records;
    i64 record_stride, record_pitch;
    Axes batches, rows, depths;
    Divisor row_tiles, column_tiles;
    // Where `a` has elements, by the last two digits of a row and the first two of a depth.
    Axis window[2];
    // What `a` holds elsewhere, in each byte.
    u32 padding;
    u32 columns;
    Type output_type;
    OutputRange range;
    f32 lowest, highest;
    u32 unused;
};
static_assert(sizeof(Product) == 472, "src/ops/gemm.rs has its twin");

// The part of the output that a block makes.
struct Tile {
    u32 batch, row, column;

    // Blocks that run together go down a band of rows, so that the cache holds what they share.
    template <u32 SIDE> static INLINE Tile of_block(const Product& p) {
        constexpr u32 BAND = 8;
        u32 batch = blockIdx.x, column = p.column_tiles.peel(batch), row = p.row_tiles.peel(batch);
        if ((row | (BAND - 1)) < p.row_tiles.value) {
            u32 in_band = row % BAND * p.column_tiles.value + column;
            row = row / BAND * BAND + in_band % BAND;
            column = in_band / BAND;
        }
        return {batch, row * SIDE, column * SIDE};
    }
};

// Where a chunk is in a tile whose rows are `STEP` bytes. Eight rows then share no bank.
INLINE u32 swizzled(u32 row, u32 chunk) { return row * STEP + (chunk ^ row % 8) * CHUNK; }

// Sums pass through shared memory, so that any kernel's leave as wide, coalesced stores.
template <class Sum, u32 SIDE, u32 THREADS> struct Epilogue {
    static constexpr u32 PITCH = SIDE + 8, WIDTH = 4, LANES = SIDE / WIDTH;

    Tile tile;
    u32 column, count;
    Sum biases[WIDTH] = {};
    Multiplier multipliers[WIDTH] = {};

    static INLINE Sum& staged(u32 row, u32 column) { return ((Sum*)shared_bytes())[row * PITCH + column]; }

    // Made before the main loop, its loads cost no time.
    INLINE Epilogue(const Product& p, Tile tile) : tile(tile), column(tile.column + threadIdx.x % LANES * WIDTH) {
        count = min(p.columns - min(column, p.columns), WIDTH);
        UNROLL for (u32 i = 0; i < WIDTH; i++) {
            if (!p.records || i >= count) continue;
            u64 record = p.records + (tile.batch * p.columns + column + i) * p.record_stride;
            biases[i] = global<Sum>(record);
            if constexpr (SAME<Sum, i32>) {
                multipliers[i] = {global<i32>(record + p.record_pitch), global<i32>(record + 2 * p.record_pitch)};
            }
        }
    }

    // `stage` writes every sum of the tile.
    template <class F> INLINE void finish(const Product& p, F stage) const {
        __syncthreads();
        stage();
        __syncthreads();
        if (count == 0) return;
        u64 start = p.output + p.batches.digits(tile.batch).offset(p.output_batch_strides) + column * p.output_column_stride;
        u32 rows = min(p.rows.len - tile.row, SIDE);
        ROLLED for (u32 row = threadIdx.x / LANES; row < rows; row += THREADS / LANES) {
            auto sums = (Packet<Sum>&)staged(row, column - tile.column);
            if (p.records) sums = Packet<Sum>::of([&](u32 i) { return activate(p, sums[i], i); });
            Run run = {start + p.rows.digits(tile.row + row).offset(p.output_row_strides), p.output_column_stride, count};
            WITH_TYPE(p.output_type, Y, run.store(Packet<Y, WIDTH>::of([&](u32 i) { return cast<Y>(sums[i]); })));
        }
    }

    INLINE i32 activate(const Product& p, i32 sum, u32 i) const { return p.range.of(multipliers[i].apply(u32(sum) + biases[i])); }
    INLINE f32 activate(const Product& p, f32 sum, u32 i) const { return limit(sum + biases[i], p.lowest, p.highest); }
};
