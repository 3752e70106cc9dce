// Convolution and matrix products without tensor cores.
#include "gemm_gather.cuh"
#include "plain.cuh"

template <class T> struct PlainEngine : PlainSums<T, SIDE, SIDE, STEP, 256> {
    static constexpr u32 THREADS = 256;
    static constexpr i32 STAGES = 2;
    static constexpr bool COPIES_IN_BACKGROUND = false;
    static INLINE void commit_copies() {}
    static INLINE void await_oldest_copies() {}
};

KERNEL(256, 2) gemm_i8(Product p) { gathered_product<i8, PlainEngine<i8>>(p); }
KERNEL(256, 2) gemm_f16(Product p) { gathered_product<f16, PlainEngine<f16>>(p); }
KERNEL(256, 2) gemm_f32(Product p) { gathered_product<f32, PlainEngine<f32>>(p); }
