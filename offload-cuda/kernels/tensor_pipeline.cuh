// The main loop on tensor cores. Each warp loads one substep's fragments while it multiplies those of the one before.
#pragma once
#include "pipeline.cuh"
#include "tensor.cuh"

// A thread's share of a `b` whose rows are depths.
template <class T, u32 COLUMNS, u32 STEP> struct DepthRowFeed {
    static constexpr u32 CHUNKS = COLUMNS * sizeof(T) / CHUNK, APART = THREADS / CHUNKS, DEPTHS = STEP / sizeof(T);

    u64 pointer;
    bool is_within;

    INLINE void place_in_matrix(u64 start, i64, u32 first, u32 len) {
        u32 column = first + threadIdx.x % CHUNKS * WIDTH<T>;
        pointer = start + column * sizeof(T), is_within = column < len;
    }

    INLINE void fill_from_matrix(const Product& p, u32 tile, u32 byte) const {
        u32 row = threadIdx.x / CHUNKS, k = byte / sizeof(T) + row;
        u64 from = pointer + k * p.b.depth_strides[2];
        EACH(i, DEPTHS / APART) {
            u32 to = tile + DepthRows<T, COLUMNS>::swizzled(row + i * APART, threadIdx.x % CHUNKS);
            copy_chunks<0, 1>(to, {from}, {CHUNK}, i * APART * p.b.depth_strides[2], is_within && k + i * APART < p.depths.len ? CHUNK : 0);
        }
    }
};

template <class T, u32 ROWS, u32 COLUMNS, u32 STEP, u32 STAGES, bool B_HAS_DEPTH_ROWS = false>
INLINE void pipelined_product(const Product& p) {
    using Output = ProductOutput<T, ROWS, COLUMNS, THREADS>;
    using Multipliers = Warps<T, ROWS, COLUMNS, B_HAS_DEPTH_ROWS>;
    using FeedOfB = Choice<B_HAS_DEPTH_ROWS, DepthRowFeed<T, COLUMNS, STEP>, Feed<T, COLUMNS, STEP>>;
    constexpr u32 SUBSTEPS = STEP / SUBSTEP;
    constexpr bool HAS_REGISTERS_FOR_RECORDS = ROWS * COLUMNS <= (SAME<T, i8> ? 64 * 64 : 128 * 64);

    Pipeline<T, ROWS, COLUMNS, STEP, STAGES, FeedOfB> pipeline(p, B_HAS_DEPTH_ROWS || p.a_is_plain);
    Output output(p, pipeline.tile);
    if (HAS_REGISTERS_FOR_RECORDS) output.load_records();
    Multipliers warps;
    // If `b` has a zero point, a thread also sums a row of `a`.
    bool has_zero_point = SAME<T, i8> && !B_HAS_DEPTH_ROWS && p.zero_points[1] != 0;
    i32 row_sum = 0;

    auto load = [&](u32 substep) { return warps.template load<STEP>(shared_address(shared_bytes()) + pipeline.stage, substep); };
    pipeline.await();
    typename Multipliers::Operands operands[2];
    operands[0] = load(0);
    ROLLED do {
        if (has_zero_point && threadIdx.x < ROWS) {
            EACH(chunk, STEP / CHUNK) add_bytes<STEP>(row_sum, shared_bytes() + pipeline.stage, threadIdx.x, chunk);
        }
        EACH(substep, SUBSTEPS - 1) {
            operands[(substep + 1) % 2] = load(substep + 1);
            warps.multiply(operands[substep % 2]);
            // The tensor cores have work by now, which hides the cost of starting the copies.
            if (substep == 0) pipeline.refill();
        }
        // Every read of this stage is behind the barrier, and the last substep is still to multiply while the next one loads.
        pipeline.advance();
        if (pipeline.has_step()) operands[0] = load(0);
        warps.multiply(operands[1]);
    } while (pipeline.has_step());

    warps.template stage<Output>();
    if (!HAS_REGISTERS_FOR_RECORDS) output.load_records();
    if (has_zero_point && threadIdx.x < ROWS) Output::at(threadIdx.x, COLUMNS) = u32(row_sum) * -p.zero_points[1];
    __syncthreads();
    if (has_zero_point) output.template add_zero_point_terms<false>(output.rows);
    output.finish(pipeline.tile);
}

// The kernels for one type. src/ops/tiling.rs lists the same tiles, steps and stages.
#define PIPELINED_KERNELS(T)                                                                                        \
    KERNEL(THREADS, 2) mma_128x128_##T(Product p) { pipelined_product<T, 128, 128, 64, 4>(p); }                     \
    KERNEL(THREADS, 3) mma_128x64_##T(Product p) { pipelined_product<T, 128, 64, 64, 4>(p); }                       \
    KERNEL(THREADS, 3) mma_128x32_##T(Product p) { pipelined_product<T, 128, 32, 64, 4>(p); }                       \
    KERNEL(THREADS, 3) mma_64x64_##T(Product p) { pipelined_product<T, 64, 64, 128, 3>(p); }                        \
    KERNEL(THREADS, 3) mma_64x32_##T(Product p) { pipelined_product<T, 64, 32, 128, 4>(p); }                        \
    KERNEL(THREADS, 3) mma_32x32_##T(Product p) { pipelined_product<T, 32, 32, 128, 4>(p); }                        \
    KERNEL(THREADS, 2) mma_row_major_##T(Product p) { pipelined_product<T, 128, 128, 64, 4, true>(p); }
