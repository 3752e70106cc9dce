// Convolutions and matrix products of f32, with the background copies of compute capability 8.0. Tensor cores would round them.
#include "pipeline.cuh"
#include "plain.cuh"

constexpr u32 THREADS = 4 * WARP;

template <u32 ROWS, u32 COLUMNS, bool B_HAS_DEPTH_ROWS = false> INLINE void pipelined_product(const Product& p) {
    constexpr u32 STEP = 64, STAGES = 4;
    using Output = ProductOutput<f32, ROWS, COLUMNS, THREADS>;
    Pipeline<f32, ROWS, COLUMNS, STEP, STAGES, B_HAS_DEPTH_ROWS> pipeline(p);
    PlainSums<f32, ROWS, COLUMNS, STEP, THREADS, B_HAS_DEPTH_ROWS> sums;
    pipeline.start();
    ROLLED do {
        pipeline.refill();
        sums.accumulate(shared_bytes() + pipeline.stage, STEP);
        pipeline.advance();
    } while (pipeline.has_step());

    Output output(p, pipeline.tile);
    output.load_records();
    sums.template stage<Output>();
    __syncthreads();
    output.finish(pipeline.tile);
}

// src/ops/tiling.rs lists the same tiles, steps and stages.
KERNEL(THREADS, 3) fma_128x64_f32(Product p) { pipelined_product<128, 64>(p); }
KERNEL(THREADS, 3) fma_128x32_f32(Product p) { pipelined_product<128, 32>(p); }
KERNEL(THREADS, 3) fma_64x32_f32(Product p) { pipelined_product<64, 32>(p); }
KERNEL(THREADS, 3) fma_row_major_128x64_f32(Product p) { pipelined_product<128, 64, true>(p); }
KERNEL(THREADS, 3) fma_row_major_64x32_f32(Product p) { pipelined_product<64, 32, true>(p); }
