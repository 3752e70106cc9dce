// Convolution and matrix products without tensor cores.
#include "gemm_gather.cuh"

// A thread sums 4 x 4 outputs, which are 16 apart so that a warp's loads share no bank. Each 16 bytes of
// depth cost 8 loads for 64 `dp4a` or FMAs.
template <class T> struct PlainEngine {
    static constexpr u32 THREADS = 256, SHARE = 4, APART = SIDE / SHARE;
    static constexpr i32 STAGES = 2;
    static constexpr bool COPIES_IN_BACKGROUND = false;
    static INLINE void commit_copies() {}
    static INLINE void await_oldest_copies() {}

    Wide<T> sums[SHARE][SHARE] = {};

    static INLINE u32 row(u32 i) { return threadIdx.x / APART + i * APART; }
    static INLINE u32 column(u32 j) { return threadIdx.x % APART + j * APART; }

    INLINE void accumulate(const u8* a, const u8* b, u32 width) {
        ROLLED for (u32 chunk = 0; chunk < width / CHUNK; chunk++) {
            Packet<T> x[SHARE], y[SHARE];
            UNROLL for (u32 i = 0; i < SHARE; i++) {
                x[i] = *(const Packet<T>*)(a + swizzled<STEP>(row(i), chunk));
                y[i] = *(const Packet<T>*)(b + swizzled<STEP>(column(i), chunk));
            }
            UNROLL for (u32 i = 0; i < SHARE; i++) {
                UNROLL for (u32 j = 0; j < SHARE; j++) add_products(sums[i][j], x[i], y[j]);
            }
        }
    }

    template <class Output> INLINE void stage() const {
        UNROLL for (u32 i = 0; i < SHARE; i++) {
            UNROLL for (u32 j = 0; j < SHARE; j++) Output::at(row(i), column(j)) = sums[i][j];
        }
    }
};

KERNEL(256, 2) gemm_i8(Product p) { gathered_product<i8, PlainEngine<i8>>(p); }
KERNEL(256, 2) gemm_f16(Product p) { gathered_product<f16, PlainEngine<f16>>(p); }
KERNEL(256, 2) gemm_f32(Product p) { gathered_product<f32, PlainEngine<f32>>(p); }
