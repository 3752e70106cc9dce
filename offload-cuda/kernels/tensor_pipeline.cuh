// The main loop on tensor cores. Each warp loads one substep's fragments while it multiplies those of the one before.
#pragma once
#include "pipeline.cuh"
#include "tensor.cuh"

template <class T, u32 ROWS, u32 COLUMNS, u32 STEP, u32 STAGES, bool B_HAS_DEPTH_ROWS>
INLINE void pipelined_product(const Product& p) {
    using Output = ProductOutput<T, ROWS, COLUMNS, TILE_THREADS<ROWS, COLUMNS>>;
    using Multipliers = Warps<T, ROWS, COLUMNS, B_HAS_DEPTH_ROWS>;
    constexpr u32 SUBSTEPS = STEP / SUBSTEP;
    // The largest tile has many copies to start in a step, so it spreads them over two substeps.
    constexpr bool REFILLS_AT_ONCE = ROWS * COLUMNS <= 128 * 128;
    constexpr bool HAS_REGISTERS_FOR_RECORDS = ROWS * COLUMNS <= (SAME<T, i8> ? 64 * 64 : 128 * 64);

    Pipeline<T, ROWS, COLUMNS, STEP, STAGES, B_HAS_DEPTH_ROWS> pipeline(p);
    Output output(p, pipeline.tile);
    if (HAS_REGISTERS_FOR_RECORDS) output.load_records();
    Multipliers warps;
    // If `b` has a zero point, a thread also sums a row of `a`.
    bool has_zero_point = SAME<T, i8> && !B_HAS_DEPTH_ROWS && p.zero_points[1] != 0;
    i32 row_sum = 0;

    auto load = [&](u32 substep) { return warps.template load<STEP>(shared_address(shared_bytes()) + pipeline.stage, substep); };
    pipeline.start();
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
            if (substep == 0) pipeline.template refill<true, REFILLS_AT_ONCE>();
            if (substep == 1 && !REFILLS_AT_ONCE) pipeline.template refill<false, true>();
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

#define PIPELINED_KERNEL(name, T, ROWS, COLUMNS, STEP, STAGES, RESIDENT, B_HAS_DEPTH_ROWS) \
    KERNEL((TILE_THREADS<ROWS, COLUMNS>), RESIDENT) name##_##ROWS##x##COLUMNS##_##T(Product p) { \
        pipelined_product<T, ROWS, COLUMNS, STEP, STAGES, B_HAS_DEPTH_ROWS>(p);                  \
    }

// The kernels for one type. src/ops/tiling.rs lists the same tiles, steps and stages.
#define PIPELINED_KERNELS(T)                                      \
    PIPELINED_KERNEL(mma, T, 128, 256, 128, 3, 1, false)          \
    PIPELINED_KERNEL(mma, T, 128, 128, 64, 4, 2, false)           \
    PIPELINED_KERNEL(mma, T, 128, 64, 64, 4, 3, false)            \
    PIPELINED_KERNEL(mma, T, 128, 32, 64, 4, 3, false)            \
    PIPELINED_KERNEL(mma, T, 64, 64, 128, 3, 3, false)            \
    PIPELINED_KERNEL(mma, T, 64, 32, 128, 4, 3, false)            \
    PIPELINED_KERNEL(mma, T, 32, 32, 128, 4, 3, false)            \
    PIPELINED_KERNEL(mma_row_major, T, 128, 256, 128, 3, 1, true) \
    PIPELINED_KERNEL(mma_row_major, T, 128, 128, 64, 4, 2, true)
