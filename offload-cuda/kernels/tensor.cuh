// How the warps of a block share a tile's product on tensor cores.
#pragma once
#include "gemm.cuh"
#include "mma.cuh"

// A tile of `b` whose rows are depths, as a row-major matrix has them.
template <class T, u32 COLUMNS> struct DepthRows {
    // The fragments of 16 columns. Bytes cannot be transposed singly, so for them the first two blocks
    // come out as the even columns, and the other two as the odd.
    static INLINE Fragments load(u32 tile, u32 column, u32 substep) {
        u32 lane = threadIdx.x % WARP;
        tile += substep * SUBSTEP * COLUMNS;
        if (sizeof(T) == 2) return Fragments::load<true>(tile + swizzled_by_depth<T, COLUMNS>(lane % 16, column / 8 + lane / 16));
        u32 row = (lane & 16) | (lane & 6) << 1 | (lane & 8) >> 2 | (lane & 1);
        Fragments f = Fragments::load<true>(tile + swizzled_by_depth<T, COLUMNS>(row, column / 16));
        constexpr u32 EVEN = 0x6420, ODD = 0x7531;
        return {__byte_perm(f.block[0], f.block[1], EVEN), __byte_perm(f.block[2], f.block[3], EVEN),
                __byte_perm(f.block[0], f.block[1], ODD), __byte_perm(f.block[2], f.block[3], ODD)};
    }
};

// A block's warps, which each sum a part of a tile, in squares of 16 x 16.
template <class T, u32 ROWS, u32 COLUMNS, bool B_HAS_DEPTH_ROWS = false> struct Warps {
    static constexpr u32 THREADS = TILE_THREADS<ROWS, COLUMNS>, WARPS = THREADS / WARP, SIDE_BY_SIDE = ROWS >= 4 * COLUMNS ? 1 : WARPS / 2;
    static constexpr u32 DOWN = ROWS * SIDE_BY_SIDE / WARPS / 16, ACROSS = COLUMNS / SIDE_BY_SIDE / 16;

    // What a warp multiplies in one substep.
    struct Operands {
        Fragments a[DOWN], b[ACROSS];
    };

    Wide<T> sums[DOWN][ACROSS][2][4] = {};

    static INLINE u32 row(u32 i) { return (threadIdx.x / WARP / SIDE_BY_SIDE * DOWN + i) * 16; }
    static INLINE u32 column(u32 j) { return (threadIdx.x / WARP % SIDE_BY_SIDE * ACROSS + j) * 16; }

    // A stage is the tile of `a`, and then that of `b`.
    template <u32 STEP> static INLINE Operands load(u32 stage, u32 substep) {
        u32 lane = threadIdx.x % WARP;
        Operands it;
        Fragments::load_each<16 * STEP>(it.a, stage + (swizzled<STEP>(row(0) + lane % 16, lane / 16) ^ substep * SUBSTEP));
        if constexpr (B_HAS_DEPTH_ROWS) {
            EACH(j, ACROSS) it.b[j] = DepthRows<T, COLUMNS>::load(stage + ROWS * STEP, column(j), substep);
        } else {
            u32 place = swizzled<STEP>(ROWS + column(0) + lane / 16 * 8 + lane % 8, lane / 8 % 2);
            Fragments::load_each<16 * STEP>(it.b, stage + (place ^ substep * SUBSTEP));
        }
        return it;
    }

    INLINE void multiply(const Operands& it) {
        EACH(i, DOWN) EACH(j, ACROSS) EACH(half, 2) mma(sums[i][j][half], it.a[i], it.b[j].block[2 * half], it.b[j].block[2 * half + 1]);
    }

    template <class Output> INLINE void stage() const {
        constexpr bool IS_DEALT = B_HAS_DEPTH_ROWS && sizeof(T) == 1;
        u32 lane = threadIdx.x % WARP;
        Wide<T>* corner = &Output::at(row(0) + lane / 4, column(0) + lane % 4 * (IS_DEALT ? 4 : 2));
        EACH(i, DOWN) EACH(j, ACROSS) EACH(lower, 2) EACH(half, 2) {
            auto& square = sums[i][j];
            auto pair = Packet<Wide<T>, 2>::of([&](u32 n) { return IS_DEALT ? square[n][2 * lower + half] : square[half][2 * lower + n]; });
            (decltype(pair)&)corner[(16 * i + 8 * lower) * Output::PITCH + 16 * j + half * (IS_DEALT ? 2 : 8)] = pair;
        }
    }
};
