// How the threads of a block share a tile's product without tensor cores.
#pragma once
#include "gemm.cuh"

// A thread's outputs are spread over the tile, so that a warp's loads share no bank. With 4 x 4 of them, each chunk of depth
// costs 8 loads for 64 `dp4a` or FMAs, and with 8 x 8 it costs 16 for 256.
template <class T, u32 ROWS, u32 COLUMNS, u32 STEP, u32 THREADS, bool B_HAS_DEPTH_ROWS = false> struct PlainSums {
    static constexpr u32 ROWS_APART = 16, COLUMNS_APART = THREADS / ROWS_APART;
    static constexpr u32 DOWN = ROWS / ROWS_APART, ACROSS = COLUMNS / COLUMNS_APART;
    // If the rows of `b` are depths, which is for f32 only, a thread's columns come in whole chunks.
    static constexpr u32 ADJACENT = B_HAS_DEPTH_ROWS ? WIDTH<f32> : 1;

    Wide<T> sums[DOWN][ACROSS] = {};

    static INLINE u32 row(u32 i) { return threadIdx.x / COLUMNS_APART + i * ROWS_APART; }
    static INLINE u32 past_first_column(u32 j) { return j / ADJACENT * ADJACENT * COLUMNS_APART + j % ADJACENT; }
    static INLINE u32 column(u32 j) { return threadIdx.x % COLUMNS_APART * ADJACENT + past_first_column(j); }

    // Adds the first `width` bytes of a stage, which is the tile of `a` and then that of `b`.
    INLINE void accumulate(const u8* stage, u32 width) {
        ROLLED for (u32 byte = 0; byte < width; byte += CHUNK) {
            // Rows that are a multiple of eight apart are swizzled alike.
            const u8* a = stage + (swizzled<STEP>(row(0), 0) ^ byte);
            Chunk<T> x[DOWN], y[ACROSS];
            EACH(i, DOWN) x[i] = *(const Chunk<T>*)(a + i * ROWS_APART * STEP);
            if constexpr (B_HAS_DEPTH_ROWS) {
                const f32* b = (const f32*)(stage + ROWS * STEP + byte * COLUMNS) + column(0);
                Packet<f32> depths[ADJACENT][ACROSS / ADJACENT];
                EACH(k, ADJACENT) EACH(n, ACROSS / ADJACENT) depths[k][n] = (const Packet<f32>&)b[k * COLUMNS + past_first_column(n * ADJACENT)];
                auto at = [&](u32 k, u32 j) { return depths[k][j / ADJACENT][j % ADJACENT]; };
                EACH(j, ACROSS) y[j] = {at(0, j), at(1, j), at(2, j), at(3, j)};
            } else {
                const u8* b = stage + (swizzled<STEP>(ROWS + column(0), 0) ^ byte);
                EACH(j, ACROSS) y[j] = *(const Chunk<T>*)(b + j * COLUMNS_APART * STEP);
            }
            EACH(i, DOWN) EACH(j, ACROSS) add_products(sums[i][j], x[i], y[j]);
        }
    }

    template <class Output> INLINE void stage() const {
        Wide<T>* corner = &Output::at(row(0), column(0));
        EACH(i, DOWN) EACH(j, ACROSS) corner[i * ROWS_APART * Output::PITCH + past_first_column(j)] = sums[i][j];
    }
};
